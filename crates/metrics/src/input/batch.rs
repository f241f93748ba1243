//! Predictions beside their labels, and the checks on their shapes.

use std::borrow::Cow;
use std::iter::repeat_n;

use ndarray::Dimension;

use super::{Domain, Domains, Rows, Values, Width};
use crate::Error;
use crate::error::require;

/// Some rows' predictions and labels. Shapes and values are checked when a metric takes it in.
///
/// ```
/// # use boskage_metrics::Batch;
/// let batch = Batch::new(&[0.2f32, 0.9, 0.6], &[false, true, true]).weights(&[1.0, 1.0, 2.0]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Batch<'a> {
    predictions: Values<'a>,
    labels: Values<'a>,
    weights: Option<Values<'a>>,
    group_sizes: Option<&'a [usize]>,
    class_axis: Option<usize>,
    /// Whether each label is a row, whatever their shape.
    is_flat: bool,
    ignored: Option<i64>,
    may_be_swapped: bool,
}

/// The first half of a [`Batch`], from [`Batch::predictions`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Predictions<'a>(Values<'a>);

impl<'a> Predictions<'a> {
    /// The batch of these predictions and their labels.
    pub fn labels(self, labels: impl Into<Values<'a>>) -> Batch<'a> {
        Batch { may_be_swapped: false, ..Batch::new(self.0, labels) }
    }
}

impl<'a> Batch<'a> {
    /// Either each prediction has its label, or a row holds a score for each class and its label
    /// is a class number from 0.
    ///
    /// Predictions come first, as in torch and unlike in scikit-learn. A metric returns
    /// [`Error::Swapped`] if the labels have fractions while the predictions have an integer type.
    /// Metrics that accept soft labels also do so if the predictions are a mix of exact 0s and 1s.
    /// Symmetric metrics, such as RMSE and the correlations, make neither check.
    pub fn new(predictions: impl Into<Values<'a>>, labels: impl Into<Values<'a>>) -> Self {
        let predictions = predictions.into();
        let labels = labels.into();
        Self {
            predictions,
            labels,
            weights: None,
            group_sizes: None,
            class_axis: None,
            is_flat: false,
            ignored: None,
            may_be_swapped: true,
        }
    }

    /// As [`new`](Self::new), in a form that cannot be swapped by mistake, and so is not checked
    /// for that: `Batch::predictions(&scores).labels(&truth)`.
    pub fn predictions(predictions: impl Into<Values<'a>>) -> Predictions<'a> {
        Predictions(predictions.into())
    }

    /// Says which axis of the predictions runs over the classes: 1 for N x C x H x W, and 2 for
    /// batch x time x vocabulary. The labels have the same shape without that axis, or with a
    /// length of 1 there. Each label is then a row, counted in C order. Nothing is copied.
    pub fn class_axis(self, axis: usize) -> Self {
        let predictions = self.predictions.with_columns_on(Some(axis));
        let labels = self.labels.with_columns_on(None);
        Self { predictions, labels, class_axis: Some(axis), is_flat: true, ..self }
    }

    /// Makes a row of each label and its one prediction, as for masks or sequences of class numbers.
    pub fn flatten(self) -> Self {
        let predictions = self.predictions.with_columns_on(None);
        let labels = self.labels.with_columns_on(None);
        Self { predictions, labels, class_axis: None, is_flat: true, ..self }
    }

    /// Leaves out the rows with this label, such as -100 for padding, whatever the metric. Their
    /// predictions are not looked at. A row must have one label, and belong to no query.
    pub fn ignoring(self, label: i64) -> Self {
        Self { ignored: Some(label), ..self }
    }

    /// One weight for each row or, with [`groups`](Self::groups), for each query.
    pub fn weights(self, weights: impl Into<Values<'a>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Divides the rows into queries of these sizes. A query never spans batches.
    pub fn groups(self, sizes: &'a [usize]) -> Self {
        Self { group_sizes: Some(sizes), ..self }
    }

    /// Calls `visit` with each row's predictions, labels and weight, in order, for a metric of your
    /// own. Ignored rows are skipped.
    ///
    /// # Errors
    /// When the shapes disagree, a value is NaN, or a weight is negative. Earlier rows may have
    /// been visited.
    pub fn for_each_row(&self, mut visit: impl FnMut(&[f64], &[f64], f64)) -> Result<(), Error> {
        let Some(rows) = self.rows()? else { return Ok(()) };
        let domains = Domains { predictions: Domain::ANY, labels: Domain::ANY };
        rows.walk(&mut (0..rows.blocks()).map(|block| rows.span(block)), domains, &mut |block| {
            let predictions = block.predictions.chunks(rows.width.predictions);
            let pairs = predictions.zip(block.labels.chunks(rows.width.labels));
            pairs.enumerate().for_each(|(row, (p, y))| visit(p, y, block.weight(row)));
            Ok(())
        })
    }

    /// The rows, once their counts agree; `None` if there are none, whatever their columns.
    pub(crate) fn rows(&self) -> Result<Option<Rows<'_>>, Error> {
        self.rows_for(false)
    }

    /// As [`rows`](Self::rows). A symmetric metric has the same value whichever side is which.
    pub(crate) fn rows_for(&self, is_symmetric: bool) -> Result<Option<Rows<'_>>, Error> {
        let Self { predictions, labels, group_sizes, .. } = self;
        self.check_class_axis()?;
        let count = predictions.rows;
        let group_sizes = *group_sizes;
        if labels.rows != count {
            return Err(Error::Rows { predictions: count, labels: labels.rows });
        }
        let add = |sum: usize, &size: &usize| sum.checked_add(size).filter(|_| size > 0);
        if group_sizes.is_some_and(|sizes| sizes.iter().try_fold(0, add) != Some(count)) {
            return Err(Error::Groups { rows: count });
        }
        let weights = self.weights.as_ref().map(|all| self.weights_by_row(all)).transpose()?;
        let width = Width { predictions: predictions.columns, labels: labels.columns };
        width.require(count == 0 || width.predictions.min(width.labels) > 0, "some of each")?;
        let ignored = self.ignored.map(|label| label as f64);
        if count == 0 || !self.has_rows_to_keep(width)? {
            return Ok(None);
        }
        self.check_pairing(width)?;
        let may_be_swapped = self.may_be_swapped && !is_symmetric;
        let rows = Rows {
            predictions,
            labels,
            weights,
            group_sizes,
            width,
            count,
            ignored,
            may_be_swapped,
        };
        rows.refuse_swapped_if(|| !predictions.has_float_type())?;
        Ok(Some(rows))
    }

    fn check_class_axis(&self) -> Result<(), Error> {
        let Some(axis) = self.class_axis else { return Ok(()) };
        let [predictions, labels] = [&self.predictions, &self.labels].map(|side| side.axes.slice());
        let fits = |class: &[usize]| {
            predictions[..axis].iter().chain(class).chain(&predictions[axis + 1..]).eq(labels)
        };
        if axis < predictions.len() && (fits(&[]) || fits(&[1])) {
            return Ok(());
        }
        Err(Error::ClassAxis { axis, predictions: predictions.to_vec(), labels: labels.to_vec() })
    }

    /// Cells are paired in C order, which would pair H x W with W x H and give a wrong number.
    fn check_pairing(&self, width: Width) -> Result<(), Error> {
        let sides = [&self.predictions, &self.labels].map(|side| side.axes.slice());
        let [ours, theirs] = sides.map(|axes| axes.iter().filter(|&&len| len != 1));
        if width.is_paired() && ours.clone().count() == theirs.clone().count() && ours.ne(theirs) {
            let [predictions, labels] = sides.map(<[usize]>::to_vec);
            return Err(Error::Shapes { predictions, labels });
        }
        Ok(())
    }

    fn has_rows_to_keep(&self, width: Width) -> Result<bool, Error> {
        let Some(ignored) = self.ignored else { return Ok(true) };
        let expected = "one label, if any is to be ignored; call `class_axis` or `flatten`, or for \
                        a multi-label task use `Task::ignoring`";
        width.require(width.labels == 1, expected)?;
        require(self.group_sizes.is_none(), "the ignored label", ignored, "unset for queries")?;
        Ok(self.labels.any(|label| label != ignored as f64))
    }

    fn weights_by_row<'s>(&self, weights: &'s Values<'s>) -> Result<Cow<'s, Values<'s>>, Error> {
        let rows = self.predictions.rows;
        match self.group_sizes {
            _ if weights.shape() == (rows, 1) => Ok(Cow::Borrowed(weights)),
            _ if self.is_flat && weights.axes == self.labels.axes => {
                Ok(Cow::Owned(weights.clone().with_columns_on(None)))
            }
            Some(sizes) if weights.shape() == (sizes.len(), 1) => {
                let mut buffer = Vec::new();
                let by_query = weights.read(0..sizes.len(), &mut buffer).iter().zip(sizes);
                let by_row = by_query.flat_map(|(&weight, &size)| repeat_n(weight, size));
                Ok(Cow::Owned(Values::new(by_row.collect(), &[rows])))
            }
            _ => Err(Error::Weights { weights: weights.rows * weights.columns, rows }),
        }
    }
}
