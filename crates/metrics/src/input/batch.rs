//! Predictions beside their labels, and the checks on their shapes.

use std::borrow::Cow;
use std::iter::repeat_n;

use serde::{Deserialize, Serialize};

use super::{Rows, Values};
use crate::Error;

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
}

impl<'a> Batch<'a> {
    /// Either each prediction has its label, or a row holds a score for each class and its label
    /// is a class number from 0.
    pub fn new(predictions: impl Into<Values<'a>>, labels: impl Into<Values<'a>>) -> Self {
        let predictions = predictions.into();
        let labels = labels.into();
        Self { predictions, labels, weights: None, group_sizes: None }
    }

    /// One weight for each row or, with [`groups`](Self::groups), for each query.
    pub fn weights(self, weights: impl Into<Values<'a>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Divides the rows into queries of these sizes. A query never spans batches.
    pub fn groups(self, sizes: &'a [usize]) -> Self {
        Self { group_sizes: Some(sizes), ..self }
    }

    /// The rows, once their counts agree; `None` if there are none, whatever their columns.
    pub(crate) fn rows(&self) -> Result<Option<Rows<'_>>, Error> {
        let Self { predictions, labels, group_sizes, .. } = self;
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
        Ok((count > 0).then_some(Rows { predictions, labels, weights, group_sizes, width, count }))
    }

    fn weights_by_row<'s>(&self, weights: &'s Values<'s>) -> Result<Cow<'s, Values<'s>>, Error> {
        let rows = self.predictions.rows;
        match self.group_sizes {
            _ if weights.shape() == (rows, 1) => Ok(Cow::Borrowed(weights)),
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

/// How many predictions and labels a row has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Width {
    pub(crate) predictions: usize,
    pub(crate) labels: usize,
}

impl Width {
    pub(crate) const SINGLE: Self = Self { predictions: 1, labels: 1 };

    /// Whether each prediction has its own label.
    pub(crate) fn is_paired(self) -> bool {
        self.predictions == self.labels
    }

    /// Whether a row is a score for each class, and one class number.
    pub(crate) fn is_per_class(self) -> bool {
        self.labels == 1 && self.predictions > 1
    }

    pub(crate) fn require(self, holds: bool, expected: impl ToString) -> Result<(), Error> {
        let Self { predictions, labels } = self;
        let error = || Error::Columns { predictions, labels, expected: expected.to_string() };
        if holds { Ok(()) } else { Err(error()) }
    }

    pub(crate) fn require_paired(self) -> Result<(), Error> {
        self.require(self.is_paired(), "one label for each prediction")
    }

    pub(crate) fn require_classes(self) -> Result<(), Error> {
        let expected = "a label for each prediction, or a score for each class and one label";
        self.require(self.is_paired() || self.is_per_class(), expected)
    }

    /// The first rows that a metric sees fix its width.
    pub(crate) fn require_same(self, earlier: Option<Self>) -> Result<(), Error> {
        let Self { predictions, labels } = earlier.unwrap_or(self);
        let expected = format_args!("{predictions} and {labels}, as earlier rows had");
        self.require(Self::agree(Some(self), earlier), expected)
    }

    pub(crate) fn agree(left: Option<Self>, right: Option<Self>) -> bool {
        left.zip(right).is_none_or(|(left, right)| left == right)
    }
}
