//! One rank's place among the rows of a job.

use boskage_tensor_core::collective::gather_values;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Collective, CollectiveError};

/// The ranks hold consecutive ranges of the job's rows, in rank order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    pub(crate) first_row: u64,
    pub(crate) rows: usize,
    pub(crate) total_rows: u64,
}

impl Shard {
    pub(crate) fn new(rows: usize, collective: &dyn Collective) -> Result<Self, CollectiveError> {
        let counts = gather_values(collective, &[rows as u64])?.concat();
        let first_row = counts[..collective.rank()].iter().sum();
        Ok(Self { first_row, rows, total_rows: counts.iter().sum() })
    }

    /// This rank's part of a sample of `size` rows of the job, ascending. One row is drawn from
    /// each of `size` equal stretches, so the sample is the same however the rows are sharded.
    pub(crate) fn sample(&self, size: usize) -> Vec<usize> {
        let size = self.total_rows.min(size as u64);
        let start =
            |stretch| (u128::from(stretch) * u128::from(self.total_rows) / u128::from(size)) as u64;
        let key = Key::new(size);
        let drawn = (0..size).map(|i| start(i) + key.below(i, start(i + 1) - start(i)));
        let local = drawn.filter_map(|row| row.checked_sub(self.first_row));
        local.take_while(|&row| row < self.rows as u64).map(|row| row as usize).collect()
    }
}
