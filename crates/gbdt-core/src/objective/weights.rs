//! How much each row counts in the loss.

use std::borrow::Cow;

use crate::Targets;

/// The rows' own weights with `scale_pos_weight` multiplied in, which makes them differ from one
/// label column to the next.
pub(crate) struct Weights<'a>(Vec<Cow<'a, [f32]>>);

impl<'a> Weights<'a> {
    pub(crate) fn new(targets: &'a Targets<'_>, positive: f32) -> Self {
        if positive == 1.0 {
            return Self(targets.weights().map(Cow::Borrowed).into_iter().collect());
        }
        let own = |row: usize| targets.weight(row);
        let weight = |(row, &label)| if label == 1.0 { own(row) * positive } else { own(row) };
        let labels = targets.labels();
        let columns = labels.columns().into_iter();
        Self(columns.map(|column| column.into_iter().enumerate().map(weight).collect()).collect())
    }

    /// One output's weights, unless all are 1.
    pub(crate) fn of(&self, output: usize) -> Option<&[f32]> {
        self.0.get(output).or(self.0.first()).map(AsRef::as_ref)
    }

    /// Whether every output has the same, as a device takes them.
    pub(super) fn are_shared(&self) -> bool {
        self.0.len() <= 1
    }
}
