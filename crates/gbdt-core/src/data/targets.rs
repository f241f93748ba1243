//! What is known about each row beside its features.

use std::borrow::Cow;

use boskage_tensor_core::collective::{Ranks, Span};
use ndarray::{ArrayView1, ArrayView2, Axis};

use super::PerRow;
use crate::{Error, Result};

/// The labels of some rows, with their weights, base margins and query groups.
#[derive(Clone, Debug)]
pub struct Targets<'a> {
    pub(super) labels: PerRow<'a>,
    pub(super) weights: Option<PerRow<'a>>,
    pub(super) base_margins: Option<PerRow<'a>>,
    pub(super) groups: Option<Cow<'a, [usize]>>,
}

impl<'a> Targets<'a> {
    pub(super) fn of(labels: PerRow<'a>) -> Self {
        Self { labels, weights: None, base_margins: None, groups: None }
    }

    /// Rows by label columns.
    pub fn labels(&self) -> ArrayView2<'_, f32> {
        self.labels.rounded()
    }

    /// The labels before they were rounded to `f32`, if that changed any.
    pub fn exact_labels(&self) -> Option<ArrayView2<'_, f64>> {
        self.labels.exact()
    }

    /// One label before it was rounded to `f32`.
    pub(crate) fn exact_label(&self, row: usize, column: usize) -> f64 {
        let rounded = || self.labels()[[row, column]].into();
        self.exact_labels().map_or_else(rounded, |exact| exact[[row, column]])
    }

    /// Each label column as a slice, copied only if its values lie apart.
    pub(crate) fn label_columns(&self) -> Vec<Cow<'_, [f32]>> {
        let column = |at| self.labels().index_axis_move(Axis(1), at);
        let columns = (0..self.labels().ncols()).map(column);
        columns.map(|own| own.to_slice().map_or_else(|| own.to_vec().into(), Cow::from)).collect()
    }

    /// One row's weight, which is 1 if there are none.
    pub(crate) fn weight(&self, row: usize) -> f32 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// The weight of each row.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_ref().map(|flat| flat.rounded().to_slice().expect("weights are one run"))
    }

    /// Rows by outputs.
    pub fn base_margins(&self) -> Option<ArrayView2<'_, f32>> {
        self.base_margins.as_ref().map(PerRow::rounded)
    }

    /// The sizes of the query groups, whose rows are consecutive.
    pub fn groups(&self) -> Option<&[usize]> {
        self.groups.as_deref()
    }

    /// The row after the last of each group.
    pub(crate) fn group_ends(&self) -> Option<Vec<usize>> {
        let add = |end: &mut usize, size: &usize| {
            *end += size;
            Some(*end)
        };
        self.groups().map(|sizes| sizes.iter().scan(0, add).collect())
    }

    /// The rows whose weight is above 0, unless all are.
    pub(crate) fn weighted_rows(&self) -> Option<Vec<usize>> {
        let weights = self.weights().filter(|weights| weights.contains(&0.0))?;
        Some((0..weights.len()).filter(|&row| weights[row] != 0.0).collect())
    }

    /// The sorted values of a sample of all ranks' rows of positive weight. `draw` chooses this
    /// rank's part of the sample, given where its rows stand among those.
    pub(crate) fn sorted_sample(
        &self,
        draw: impl FnOnce(Span) -> Vec<usize>,
        value: impl Fn(usize) -> f64,
        ranks: Ranks<'_>,
    ) -> Result<Vec<f64>> {
        let weighted = self.weighted_rows();
        let drawn = draw(ranks.span(weighted.as_ref().map_or(self.labels().nrows(), Vec::len))?);
        let own = drawn.into_iter().map(|at| value(weighted.as_ref().map_or(at, |rows| rows[at])));
        let mut all = ranks.gather(&Vec::from_iter(own))?;
        all.sort_unstable_by(f64::total_cmp);
        Ok(all)
    }

    /// The same targets, without a copy.
    pub fn borrowed(&self) -> Targets<'_> {
        Targets {
            labels: self.labels.borrowed(),
            weights: self.weights.as_ref().map(PerRow::borrowed),
            base_margins: self.base_margins.as_ref().map(PerRow::borrowed),
            groups: self.groups().map(Cow::from),
        }
    }

    /// The same targets, with a copy of whatever was borrowed.
    pub fn into_owned(self) -> Targets<'static> {
        Targets {
            labels: self.labels.into_owned(),
            weights: self.weights.map(PerRow::into_owned),
            base_margins: self.base_margins.map(PerRow::into_owned),
            groups: self.groups.map(|sizes| sizes.into_owned().into()),
        }
    }

    /// The same targets, with each label column counted from its origin. With no origins, nothing
    /// is copied.
    pub(crate) fn centred(&self, origins: &[f64]) -> Targets<'_> {
        if origins.is_empty() {
            return self.borrowed();
        }
        Targets { labels: self.labels.centred(origins), ..self.borrowed() }
    }

    pub(super) fn take(&self, rows: &[usize]) -> Targets<'static> {
        let regroup = |ends: Vec<usize>| {
            let group = |row: usize| ends.partition_point(|&end| end <= row);
            rows.chunk_by(|&a, &b| group(a) == group(b)).map(<[usize]>::len).collect()
        };
        Targets {
            labels: self.labels.take(rows),
            weights: self.weights.as_ref().map(|weights| weights.take(rows)),
            base_margins: self.base_margins.as_ref().map(|margins| margins.take(rows)),
            groups: self.group_ends().map(regroup),
        }
    }

    /// Checks all that does not depend on the objective.
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        let lengths = [
            ("labels", Some(self.labels().nrows())),
            ("weights", self.weights().map(<[f32]>::len)),
            ("base margins", self.base_margins().map(|margins| margins.nrows())),
            ("query groups", self.groups().map(|sizes| sizes.iter().sum())),
        ];
        for (what, found) in lengths {
            if let Some(found) = found.filter(|&found| found != rows) {
                return Err(Error::Length { what, rows, found });
            }
        }
        if let Some((row, _)) = first_cell(self.labels(), f32::is_nan) {
            let count = self.labels().iter().filter(|label| label.is_nan()).count();
            return Err(Error::MissingLabels { count, row });
        }
        if let Some(weights) = self.weights() {
            let weights = ArrayView1::from(weights).insert_axis(Axis(1));
            let is_weight = |weight| (0.0..f32::INFINITY).contains(&weight);
            require("weight", weights, "a finite number from 0", is_weight)?;
        }
        let Some(margins) = self.base_margins() else { return Ok(()) };
        require("base margin", margins, "a finite number", f32::is_finite)
    }
}

/// Refuses the first row with a value that is not `allowed`.
pub(crate) fn require(
    what: &'static str,
    values: ArrayView2<'_, f32>,
    expected: impl Into<String>,
    allowed: impl Fn(f32) -> bool,
) -> Result<()> {
    match first_cell(values, |value| !allowed(value)) {
        Some((row, value)) => Err(Error::BadTarget { what, row, value, expected: expected.into() }),
        None => Ok(()),
    }
}

fn first_cell(values: ArrayView2<'_, f32>, wanted: impl Fn(f32) -> bool) -> Option<(usize, f32)> {
    // Folding runs in memory order and vectorises; finding the place is rarely needed.
    values.fold(false, |found, &value| found | wanted(value)).then_some(())?;
    values.indexed_iter().find(|(_, value)| wanted(**value)).map(|((row, _), &value)| (row, value))
}
