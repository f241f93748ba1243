//! Finds rows that were copied, which a hold-out must not separate from their originals.
//!
//! In a table of few values, rows are alike by chance, and new rows will be like them too. So equal
//! rows count as copies only if the columns vary too much to explain them, and their labels agree.

use boskage_tensor_core::random::Key;
use rayon::prelude::*;

use super::Task;
use crate::data::visit_columns;
use crate::{Error, Features};

/// Chance explains the repeated rows unless there are this many times more than it would give.
const BEYOND_CHANCE: f64 = 10.0;
/// Of the rows that repeat another's features, this share must repeat its label too.
const LEAST_AGREEMENT: f64 = 0.9;
/// Fewer different rows cannot be divided among folds.
const FEWEST_ORIGINALS: usize = 20;
/// The rows from which chance is estimated.
const SAMPLE_ROWS: usize = 4096;
/// The rows that a thread hashes at a time.
const CHUNK_ROWS: usize = 1 << 13;

impl Task<'_> {
    /// A hash of each row's features, if some rows are copies. Streamed rows take a pass.
    pub(super) fn copies(&self) -> Result<Option<Vec<u64>>, Error> {
        let mut hashes = vec![0; self.rows()];
        self.dataset.features.for_each_batch(|first, batch| {
            let chunks = hashes[first..first + batch.rows()].par_chunks_mut(CHUNK_ROWS);
            chunks.enumerate().for_each(|(at, chunk)| hash_rows(batch, at * CHUNK_ROWS, chunk));
            Ok(())
        })?;
        let equal_features = repeats(hashes.clone());
        if equal_features == 0 || self.rows() - equal_features < FEWEST_ORIGINALS {
            return Ok(None);
        }
        let labels = self.dataset.targets().labels();
        let with_labels = hashes.iter().zip(labels.rows());
        let with_labels = with_labels.map(|(&hash, labels)| labels.iter().copied().fold(hash, mix));
        let equal_rows = repeats(with_labels.collect()) as f64;
        if equal_rows < LEAST_AGREEMENT * equal_features as f64 {
            return Ok(None);
        }
        let pairs = (self.rows() as f64).powi(2) / 2.0;
        let by_chance =
            pairs * chance_of_equal_rows(self.sample(SAMPLE_ROWS, 0)?.dataset.features());
        Ok((equal_rows > BEYOND_CHANCE * by_chance).then_some(hashes))
    }
}

/// Equal values have equal bits here, whatever the sign of a zero or the payload of a NaN.
fn bits(value: f32) -> u32 {
    if value.is_nan() { u32::MAX } else { (value + 0.0).to_bits() }
}

#[inline]
fn mix(hash: u64, value: f32) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = (hash ^ u64::from(bits(value))).wrapping_add(ODD).wrapping_mul(ODD);
    product ^ product >> 29
}

fn hash_rows(features: Features<'_>, first: usize, hashes: &mut [u64]) {
    if let Features::Sparse(matrix) = features {
        for (row, hash) in (first..).zip(hashes) {
            let (columns, values) = matrix.row(row);
            let entry = |(&column, &value)| Key::new(u64::from(column)).bits(bits(value).into());
            *hash = columns.iter().zip(values).map(entry).fold(0, u64::wrapping_add);
        }
        return;
    }
    let columns = Vec::from_iter(0..features.columns());
    let mut done = vec![0; columns.len()];
    visit_columns(features, first..first + hashes.len(), &columns, |column, run| {
        let salt = Key::new(column as u64).bits(0);
        for (hash, &value) in hashes[done[column]..].iter_mut().zip(run) {
            *hash = hash.wrapping_add(mix(mix(salt, value), 0.0));
        }
        done[column] += run.len();
    });
}

/// How many of the hashes equal an earlier one.
fn repeats(mut hashes: Vec<u64>) -> usize {
    hashes.par_sort_unstable();
    hashes.windows(2).filter(|pair| pair[0] == pair[1]).count()
}

/// The chance that two rows are equal in every column, if the columns were independent.
fn chance_of_equal_rows(sample: Features<'_>) -> f64 {
    let mut cells: Vec<(u32, u32)> = Vec::new();
    if let Features::Sparse(matrix) = sample {
        for (columns, values) in (0..matrix.rows()).map(|row| matrix.row(row)) {
            cells.extend(columns.iter().zip(values).map(|(&column, &value)| (column, bits(value))));
        }
    } else {
        let columns = Vec::from_iter(0..sample.columns());
        visit_columns(sample, 0..sample.rows(), &columns, |column, run| {
            cells.extend(run.iter().map(|&value| (column as u32, bits(value))));
        });
    }
    cells.par_sort_unstable();
    let pairs = |rows: usize| (rows * rows.saturating_sub(1)) as f64;
    let chance = |column: &[(u32, u32)]| {
        let equal: f64 = column.chunk_by(|a, b| a == b).map(|same| pairs(same.len())).sum();
        let absent = sample.rows().saturating_sub(column.len());
        (equal + pairs(absent)) / pairs(sample.rows())
    };
    cells.chunk_by(|a, b| a.0 == b.0).map(chance).product()
}
