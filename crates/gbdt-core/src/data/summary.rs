//! Finds every feature's cuts, the same on any number of ranks and in batches of any size.
//!
//! Cuts are exact quantiles of a sample that depends on global row numbers alone. A column with few
//! values, and any categorical one, is also read in full, so that a rare value keeps its bin.

use std::collections::HashSet;
use std::ops::Range;

use boskage_tensor_core::collective::gather_values;
use boskage_tensor_core::{Collective, Schema};
use rayon::prelude::*;

use super::columns::{pick, visit_columns};
use super::quantiles::Counts;
use super::{Absent, Cuts, FeatureCuts, Features, Held, MAX_BINS, Shard};
use crate::Result;

/// Enough that a bin's share of the rows is right to about a tenth.
const SAMPLED_ROWS_PER_BIN: usize = 128;

/// What the sample says of a column.
enum Sampled {
    Settled(FeatureCuts),
    /// It has so few values that all rows are worth a look, and may have this many bins.
    Few(Counts, usize),
}

/// The samples that are held at once take about `sample_bytes`, which all ranks must agree on.
pub(crate) fn find_cuts(
    features: &Held<'_>,
    schema: &Schema,
    absent: Absent,
    max_bin: usize,
    sample_bytes: usize,
    shard: Shard,
    collective: &dyn Collective,
) -> Result<Cuts> {
    // With the missing bin, 256 would not fit the byte that makes training fastest.
    let max_bins = if max_bin == 256 { 255 } else { max_bin };
    let sample_size = (SAMPLED_ROWS_PER_BIN * max_bin).clamp(1 << 15, 1 << 20);
    let (sample, sampled_rows) =
        (shard.sample(sample_size), shard.total_rows.min(sample_size as u64));
    let is_categorical = |column: usize| schema.fields()[column].kind.is_categorical();

    let judge = |(column, stored): (usize, Vec<f32>)| {
        let mut counts = Counts::new(&stored, sampled_rows, absent.value());
        let limit = match is_categorical(column) {
            true => MAX_BINS,
            false => counts.useful_bins(max_bins, shard.total_rows),
        };
        counts.is_complete = sampled_rows == shard.total_rows;
        if counts.is_complete || counts.distinct() > limit {
            return Sampled::Settled(counts.into_cuts(is_categorical(column), limit));
        }
        Sampled::Few(counts, limit)
    };
    // Dense columns go a group at a time, which bounds the memory that samples take.
    let group = match features.features() {
        Features::Sparse(_) => schema.len(),
        _ => (sample_bytes / (size_of::<f32>() * sample_size)).max(8),
    };
    let mut sampled = Vec::with_capacity(schema.len());
    for first in (0..schema.len()).step_by(group) {
        let columns = first..schema.len().min(first + group);
        let samples = join_ranks(pick_all(features, &sample, columns.clone())?, collective)?;
        sampled.par_extend(columns.into_par_iter().zip(samples).map(judge));
    }

    let few = sampled.iter_mut().enumerate().filter_map(|(column, sampled)| match sampled {
        Sampled::Few(counts, limit) => Some((column, *limit, counts)),
        Sampled::Settled(_) => None,
    });
    let (columns, limits, counts): (Vec<_>, Vec<_>, Vec<_>) = few.collect();
    let seen = join_ranks(census(features, &columns, &limits, absent)?, collective)?;
    for ((counts, limit), seen) in counts.into_iter().zip(limits).zip(seen) {
        let all = Counts::new(&seen, 0, 0.0);
        if all.distinct() <= limit {
            counts.complete(&all);
        }
    }
    let cut = |(column, sampled)| match sampled {
        Sampled::Settled(cuts) => cuts,
        Sampled::Few(counts, limit) => counts.into_cuts(is_categorical(column), limit),
    };
    Ok(Cuts { features: sampled.into_par_iter().enumerate().map(cut).collect(), absent })
}

/// The stored values of each of `columns` in these ascending rows.
fn pick_all(features: &Held<'_>, rows: &[usize], columns: Range<usize>) -> Result<Vec<Vec<f32>>> {
    let (mut all, mut rest) = (vec![Vec::new(); columns.len()], rows);
    features.for_each_batch(|first, batch| {
        let to_come = if let Features::Sparse(_) = batch { 0 } else { rest.len() };
        let own;
        (own, rest) = rest.split_at(rest.partition_point(|&row| row < first + batch.rows()));
        let own: Vec<usize> = own.iter().map(|row| row - first).collect();
        for (all, picked) in all.iter_mut().zip(pick(batch, &own, columns.clone())) {
            all.reserve_exact(to_come);
            all.extend(picked);
        }
        Ok(())
    })?;
    Ok(all)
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
/// complete unless it has more distinct numbers than the column's limit.
fn census(
    features: &Held<'_>,
    columns: &[usize],
    limits: &[usize],
    absent: Absent,
) -> Result<Vec<Vec<f32>>> {
    const CHUNK: usize = 1 << 16;
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let look = |seen: &mut [Seen], features: Features<'_>, rows: Range<usize>| {
        let mut stored = vec![0; columns.len()];
        visit_columns(features, rows.clone(), columns, |at, run| {
            seen[at].add(run);
            stored[at] += run.len();
        });
        let with_gaps = seen.iter_mut().zip(stored).filter(|(_, stored)| *stored < rows.len());
        with_gaps.for_each(|(seen, _)| seen.add(&[absent.value()]));
    };
    let mut parts: Vec<Vec<Seen>> = Vec::new();
    features.for_each_batch(|_, batch| {
        let threads = batch.rows().div_ceil(CHUNK).min(rayon::current_num_threads());
        let empty = || limits.iter().map(|&limit| Seen::new(limit)).collect();
        parts.resize_with(parts.len().max(threads), empty);
        parts[..threads].par_iter_mut().enumerate().for_each(|(turn, seen)| {
            for start in (turn * CHUNK..batch.rows()).step_by(threads * CHUNK) {
                look(seen, batch, start..batch.rows().min(start + CHUNK));
            }
        });
        Ok(())
    })?;
    let list = |at: usize| {
        parts.iter().flat_map(|part| &part[at].bits).map(|&b| f32::from_bits(b)).collect()
    };
    Ok((0..columns.len()).map(list).collect())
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
