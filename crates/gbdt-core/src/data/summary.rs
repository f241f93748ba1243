//! Finds every feature's cuts, the same on any number of ranks.
//!
//! Cuts are exact quantiles of a sample that depends on global row numbers alone. A column with few
//! values, and any categorical one, is also read in full, so that a rare value keeps its bin.

use std::collections::HashSet;

use boskage_tensor_core::collective::gather_values;
use boskage_tensor_core::{Collective, Schema};
use rayon::prelude::*;

use super::columns::{pick, visit_columns};
use super::quantiles::Counts;
use super::{Absent, Cuts, Features, MAX_BINS, Shard};
use crate::Result;

/// Enough that a bin's share of the rows is right to about a tenth.
const SAMPLED_ROWS_PER_BIN: usize = 128;

pub(crate) fn find_cuts(
    features: Features<'_>,
    schema: &Schema,
    absent: Absent,
    max_bin: usize,
    shard: Shard,
    collective: &dyn Collective,
) -> Result<Cuts> {
    // With the missing bin, 256 would not fit the byte that makes training fastest.
    let max_bins = if max_bin == 256 { 255 } else { max_bin };
    let sample_size = (SAMPLED_ROWS_PER_BIN * max_bin).clamp(1 << 15, 1 << 20);
    let (sample, sampled_rows) =
        (shard.sample(sample_size), shard.total_rows.min(sample_size as u64));
    let is_categorical = |column: usize| schema.fields()[column].kind.is_categorical();

    // Dense columns go a group at a time, which bounds the memory that samples take.
    let group = if matches!(features, Features::Sparse(_)) { schema.len() } else { 128 };
    let mut cuts = Vec::with_capacity(schema.len());
    for first in (0..schema.len()).step_by(group) {
        let columns = first..schema.len().min(first + group);
        let samples = join_ranks(pick(features, &sample, columns.clone()), collective)?;
        let count = |stored: Vec<f32>| Counts::new(&stored, sampled_rows, absent.value());
        let mut counts: Vec<Counts> = samples.into_par_iter().map(count).collect();

        let limit = |(column, counts): (usize, &Counts)| match is_categorical(column) {
            true => MAX_BINS,
            false => counts.useful_bins(max_bins, shard.total_rows),
        };
        let limits: Vec<usize> = columns.clone().zip(&counts).map(limit).collect();
        if sampled_rows == shard.total_rows {
            counts.iter_mut().for_each(|counts| counts.is_complete = true);
        } else {
            let few = columns.filter(|c| counts[c - first].distinct() <= limits[c - first]);
            let few: Vec<usize> = few.collect();
            let seen = census(features, &few, absent, &|column| limits[column - first]);
            for (&column, seen) in few.iter().zip(join_ranks(seen, collective)?) {
                let all = Counts::new(&seen, 0, 0.0);
                if all.distinct() <= limits[column - first] {
                    counts[column - first].complete(&all);
                }
            }
        }
        let cut = |(at, counts): (usize, Counts)| {
            counts.into_cuts(is_categorical(first + at), limits[at])
        };
        cuts.par_extend(counts.into_par_iter().enumerate().map(cut));
    }
    Ok(Cuts { features: cuts, absent })
}

/// Appends to each list the other ranks' lists of the same position.
fn join_ranks(lists: Vec<Vec<f32>>, collective: &dyn Collective) -> Result<Vec<Vec<f32>>> {
    if collective.ranks() == 1 {
        return Ok(lists);
    }
    let lengths: Vec<usize> = lists.iter().map(Vec::len).collect();
    let lengths = gather_values(collective, &lengths)?;
    let mut joined = vec![Vec::new(); lists.len()];
    for (lengths, values) in lengths.iter().zip(gather_values(collective, &lists.concat())?) {
        let mut values = values.into_iter();
        for (list, &length) in joined.iter_mut().zip(lengths) {
            list.extend(values.by_ref().take(length));
        }
    }
    Ok(joined)
}

/// The values that each of `columns` takes on this rank, with repeats and in no order. A list is
/// complete unless it has more distinct numbers than the column's `limit`.
fn census(
    features: Features<'_>,
    columns: &[usize],
    absent: Absent,
    limit: &(impl Fn(usize) -> usize + Sync),
) -> Vec<Vec<f32>> {
    const CHUNK: usize = 1 << 16;
    let rows = if columns.is_empty() { 0 } else { features.rows() };
    let empty = || columns.iter().map(|&column| Seen::new(limit(column))).collect::<Vec<_>>();
    let look = |mut seen: Vec<Seen>, chunk: usize| {
        let rows = chunk * CHUNK..rows.min((chunk + 1) * CHUNK);
        let mut stored = vec![0; columns.len()];
        visit_columns(features, rows.clone(), columns, |at, run| {
            seen[at].add(run);
            stored[at] += run.len();
        });
        let with_gaps = seen.iter_mut().zip(stored).filter(|(_, stored)| *stored < rows.len());
        with_gaps.for_each(|(seen, _)| seen.add(&[absent.value()]));
        seen
    };
    let parts: Vec<_> = (0..rows.div_ceil(CHUNK)).into_par_iter().fold(empty, look).collect();
    let list = |at: usize| {
        parts.iter().flat_map(|part| &part[at].bits).map(|&b| f32::from_bits(b)).collect()
    };
    (0..columns.len()).map(list).collect()
}

/// The distinct values of a column, until there are too many.
struct Seen {
    bits: HashSet<u32>,
    /// Values known to be in the set, by a cheap hash: most cells end here.
    recent: Vec<u32>,
    limit: usize,
}

impl Seen {
    /// Infinity is never a value, so it marks an empty place.
    const EMPTY: u32 = f32::INFINITY.to_bits();

    fn new(limit: usize) -> Self {
        Self { bits: HashSet::new(), recent: vec![Self::EMPTY; 16], limit }
    }

    fn add(&mut self, values: &[f32]) {
        // One more than the limit shows that it was passed, and another may be NaN.
        let is_full = |bits: &HashSet<u32>| bits.len() > self.limit + 1;
        if is_full(&self.bits) {
            return;
        }
        for &value in values {
            let bits = if value.is_nan() { f32::NAN } else { value + 0.0 }.to_bits();
            let hash = u64::from(bits).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
            let place = hash as usize & (self.recent.len() - 1);
            if self.recent[place] != bits {
                self.recent[place] = bits;
                self.bits.insert(bits);
                if is_full(&self.bits) {
                    return;
                } else if self.bits.len() * 8 > self.recent.len() {
                    self.recent = vec![Self::EMPTY; self.recent.len() * 4];
                }
            }
        }
    }
}
