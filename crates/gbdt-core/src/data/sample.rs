//! The values of some columns in the rows that cuts come from.

use std::ops::Range;

use super::Features;
use super::columns::pick;

pub(super) struct Sample<'a> {
    /// The ascending rows that are still to come.
    rows: &'a [usize],
    columns: Range<usize>,
    /// The stored values of each column.
    pub(super) values: Vec<Vec<f32>>,
}

impl<'a> Sample<'a> {
    pub(super) fn new(rows: &'a [usize], columns: Range<usize>) -> Self {
        Self { rows, values: vec![Vec::new(); columns.len()], columns }
    }

    /// Takes in the batch that starts at row `first`.
    pub(super) fn scan(&mut self, first: usize, batch: Features<'_>) {
        let to_come = if let Features::Sparse(_) = batch { 0 } else { self.rows.len() };
        let own = rows_within(&mut self.rows, first, batch);
        for (all, picked) in self.values.iter_mut().zip(pick(batch, &own, self.columns.clone())) {
            all.reserve_exact(to_come);
            all.extend(picked);
        }
    }
}

/// Takes those in this batch off the ascending `rows`, and counts them from its `first`.
pub(super) fn rows_within(rows: &mut &[usize], first: usize, batch: Features<'_>) -> Vec<usize> {
    let own;
    (own, *rows) = rows.split_at(rows.partition_point(|&row| row < first + batch.rows()));
    own.iter().map(|row| row - first).collect()
}
