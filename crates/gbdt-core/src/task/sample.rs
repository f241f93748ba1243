//! A few of a task's rows in memory, to look at whatever the size of the task.

use boskage_tensor_core::collective::Span;
use boskage_tensor_core::random::Key;

use super::{Task, ordering};
use crate::data::{Storage, column, one_from_each_stretch};
use crate::{Error, Features, Objective};

/// The most values in a sample, which is 8 MB of them.
const MOST_VALUES: usize = 2 << 20;
/// However wide the rows are, a sample may have this many.
const FEWEST_ROWS: usize = 64;
const SAMPLE_DRAWS: u64 = u64::from_le_bytes(*b"a sample");

impl Task<'_> {
    /// At most this many rows, drawn evenly from the whole task and copied into memory in their
    /// order. Wide rows give fewer, and a ranking gives whole queries. Streamed rows take a pass.
    ///
    /// # Errors
    /// When a weight or an offset is out of range, or the source of streamed rows fails.
    pub fn sample(&self, most: usize, seed: u64) -> Result<Task<'static>, Error> {
        let size = self.sample_size(most)?;
        let key = Key::new(seed).child(SAMPLE_DRAWS);
        let rows = match (&self.objective, self.group_span()?) {
            (Objective::Rank(_), Some(groups)) => self.whole_groups(groups, size, key)?,
            _ => one_from_each_stretch(self.rows(), size, key),
        };
        self.in_memory(&rows)
    }

    /// A sample of exactly this many rows, or all of them, however wide they are.
    pub(super) fn sample_of(&self, size: usize) -> Result<Task<'static>, Error> {
        let key = Key::new(0).child(SAMPLE_DRAWS);
        self.in_memory(&one_from_each_stretch(self.rows(), size, key))
    }

    /// The first rows in memory, as many as a [sample](Self::sample) would have.
    pub(super) fn first_rows(&self, most: usize) -> Result<Task<'static>, Error> {
        self.in_memory(&Vec::from_iter(0..self.sample_size(most)?))
    }

    fn sample_size(&self, most: usize) -> Result<usize, Error> {
        let fitting = MOST_VALUES / self.values_in_a_row()?.max(1);
        Ok(self.rows().min(most).min(fitting.max(FEWEST_ROWS)))
    }

    /// One feature's value in every row, by its place in the schema. NaN is a missing value, and a
    /// category is its code. Streamed rows have none until they are [sampled](Self::sample).
    ///
    /// # Panics
    /// When there is no such feature.
    pub fn feature(&self, feature: usize) -> Vec<f32> {
        match self.dataset.features() {
            Features::Sparse(matrix) => {
                let occupied = self.dataset.occupied().ok().flatten();
                let feature = occupied.map_or(feature, |own| own.columns[feature] as usize);
                assert!(feature < matrix.columns(), "there is no feature {feature}");
                let value = |row| {
                    let (columns, values) = matrix.row(row);
                    let at = columns.iter().position(|&column| column as usize == feature);
                    at.map_or(self.dataset.absent.value(), |at| values[at])
                };
                (0..matrix.rows()).map(value).collect()
            }
            dense => column(dense, feature).into_owned(),
        }
    }

    /// An entry of a sparse row counts twice, for its column.
    fn values_in_a_row(&self) -> Result<usize, Error> {
        Ok(match self.dataset.features() {
            Features::Sparse(matrix) if matches!(self.dataset.features, Storage::InMemory(_)) => {
                2 * self.ranks.count(matrix.entries())? / self.rows().max(1)
            }
            Features::Sparse(_) if self.rows() > 0 => {
                let first = Vec::from_iter(0..self.rows().min(FEWEST_ROWS));
                self.in_memory(&first)?.values_in_a_row()?
            }
            other => other.columns(),
        })
    }

    /// The rows of a random sample of whole groups. Only a group larger than `size` is cut short.
    fn whole_groups(&self, groups: Span, size: usize, key: Key) -> Result<Vec<usize>, Error> {
        let ends = self.dataset.targets().group_ends().unwrap_or_default();
        let spans = [0].iter().chain(&ends).zip(&ends).zip(ordering::shuffled_places(groups, key));
        let first = self.span.first;
        let spans = spans.map(|((start, end), place)| [place, first + start, first + end]);
        let mut spans = self.ranks.gather(&Vec::from_iter(spans.filter(|span| span[0] < size)))?;
        spans.sort_unstable();
        let mut rows = Vec::new();
        for [_, start, end] in spans {
            if rows.is_empty() || rows.len() + end - start <= size {
                rows.extend((start..end).take(size));
            }
        }
        rows.sort_unstable();
        Ok(rows)
    }
}
