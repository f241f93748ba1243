//! Samples of rows that are the same however the rows are divided among ranks and batches.

use std::ops::Range;

use boskage_tensor_core::collective::Span;
use boskage_tensor_core::random::Key;

use super::Features;
use super::columns::pick;

/// One row from each of `size` equal stretches of the rows, or all rows if there are fewer.
pub(crate) fn one_from_each_stretch(rows: usize, size: usize, key: Key) -> Vec<usize> {
    let size = size.min(rows);
    let start = |stretch: usize| (stretch as u128 * rows as u128 / size as u128) as usize;
    let draw =
        |at: usize| start(at) + key.below(at as u64, (start(at + 1) - start(at)) as u64) as usize;
    (0..size).map(draw).collect()
}

/// This rank's part of such a sample of all ranks' rows, counted from its own first row.
pub(crate) fn sampled_rows(span: Span, size: usize) -> Vec<usize> {
    let key = Key::new(size.min(span.total) as u64);
    span.among(one_from_each_stretch(span.total, size, key)).collect()
}

/// The values of some columns in the sampled rows.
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
