//! Rows that are too many for memory, read again as often as they are needed.

use std::ops::Range;

use crate::{Csr, Schema, Table};

/// Why a source could not give its rows. It is the source's own error, such as a file reader's.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

/// One pass over a range of a source's rows.
pub type Batches<'a> = Box<dyn Iterator<Item = Result<Batch, SourceError>> + Send + 'a>;

/// Consecutive rows of a [`BatchSource`].
#[derive(Clone, Debug)]
pub struct Batch {
    /// The named columns. Beside sparse features these are only the labels and the like.
    pub table: Table,
    /// The features of a sparse source, a row for each row of `table`.
    pub sparse: Option<Csr>,
}

/// Rows that can be replayed. Every pass gives the same rows, in the same order and with the same
/// category codes; where one batch ends and the next begins is not promised.
pub trait BatchSource: Send + Sync {
    /// The schema of every batch's table.
    fn schema(&self) -> &Schema;

    /// The width of every batch's sparse matrix, if the batches have one.
    fn sparse_columns(&self) -> Option<usize> {
        None
    }

    /// The number of rows in all.
    fn rows(&self) -> usize;

    /// The memory that a pass takes, if that is more than a few megabytes a thread.
    fn pass_bytes(&self) -> usize {
        0
    }

    /// Starts a pass over these rows. Rows past the last are ignored, and an error ends the pass.
    fn batches(&self, rows: Range<usize>) -> Batches<'_>;
}

/// The rows of one rank. The shares are contiguous, in rank order, and differ by at most one row.
pub fn share(rows: usize, rank: usize, ranks: usize) -> Range<usize> {
    let start = |rank: usize| rank * (rows / ranks) + rank.min(rows % ranks);
    start(rank)..start(rank + 1)
}

/// A table in memory is a source too, in batches of about a million values.
impl BatchSource for Table {
    fn schema(&self) -> &Schema {
        self.schema()
    }

    fn rows(&self) -> usize {
        self.rows()
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        let step = (1_usize << 20).div_ceil(self.schema().len().max(1));
        let end = rows.end.min(self.rows());
        Box::new((rows.start..end).step_by(step).map(move |start| {
            Ok(Batch { table: self.slice(start..end.min(start + step)), sparse: None })
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_every_row_once() {
        let shares = |rows| [0, 1, 2].map(|rank| share(rows, rank, 3));
        assert_eq!(shares(8), [0..3, 3..6, 6..8]);
        assert_eq!(shares(2), [0..1, 1..2, 2..2]);
    }

    #[test]
    fn a_table_replays_the_rows_asked_for() {
        let table = Table::builder().numbers("x", [0.0, 1.0, 2.0]).build().unwrap();
        let batches: Vec<Batch> = table.batches(1..9).map(Result::unwrap).collect();
        assert_eq!((batches.len(), batches[0].table.values(0)), (1, &[1.0, 2.0][..]));
    }
}
