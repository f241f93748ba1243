//! Finds every feature's cuts, the same on any number of ranks and in batches of any size.
//!
//! Cuts are exact quantiles of a sample that depends on global row numbers alone. A column with few
//! values, and any categorical one, is also read in full, so that a rare value keeps its bin.

use std::ops::Range;

use boskage_tensor_core::collective::{Ranks, Span, gather_values};
use boskage_tensor_core::{Kind, Schema};
use rayon::prelude::*;

use super::distinct::DistinctValues;
use super::quantiles::Counts;
use super::sample::{Sample, rows_within, sampled_rows};
use super::{Absent, Cuts, FeatureCuts, Features, MAX_BINS, Storage, Targets};
use crate::Result;

/// Enough that a bin's share of the rows is right to about a tenth.
const SAMPLED_ROWS_PER_BIN: usize = 128;
/// The memory for a group of columns, where no limit says otherwise. Streamed rows get more,
/// because each group takes a pass.
const GROUP_BYTES: usize = 16 << 20;
const STREAMED_GROUP_BYTES: usize = 256 << 20;
/// What sorting and counting takes for each sampled value.
const COUNTING_BYTES: usize = 20;
/// Under a limit, no more columns than this are counted at once.
const COUNTED_AT_ONCE: usize = 8;

/// The search for the cuts of one data set.
pub(crate) struct CutSearch<'a> {
    pub(crate) features: &'a Storage<'a>,
    pub(crate) schema: &'a Schema,
    pub(crate) absent: Absent,
    pub(crate) max_bin: usize,
    pub(crate) span: Span,
    pub(crate) ranks: Ranks<'a>,
}

/// What the sample says of a column.
enum Sampled {
    Settled(FeatureCuts),
    /// It has few values, so all rows are read for any rare ones. It may have this many bins.
    Few(Counts, usize),
}

impl CutSearch<'_> {
    /// [`run`](Self::run) on the rows of positive weight, so that the others change no prediction.
    pub(crate) fn run_weighted(&self, targets: &Targets<'_>, limit: Option<usize>) -> Result<Cuts> {
        let own = targets.weighted_rows();
        let span = self.ranks.span(own.as_ref().map_or(self.span.len, Vec::len))?;
        if span.total == self.span.total {
            return self.run(limit);
        }
        let taken = own.map(|rows| self.features.take(&rows)).transpose()?;
        let features = taken.as_ref().unwrap_or(self.features);
        let mut cuts = CutSearch { features, span, ..*self }.run(limit)?;
        // The rows that were left out are binned too, and may have any value or none.
        cuts.features.iter_mut().for_each(|cuts| cuts.has_missing = true);
        Ok(cuts)
    }

    /// Takes about `limit` bytes, which all ranks must agree on.
    fn run(&self, limit: Option<usize>) -> Result<Cuts> {
        let rows = sampled_rows(self.span, self.sample_size());
        let at_once = limit.map_or(usize::MAX, |_| COUNTED_AT_ONCE);
        let mut features = Vec::with_capacity(self.schema.len());
        for columns in self.groups(&rows, limit)? {
            features.append(&mut self.cut(&rows, columns, at_once)?);
        }
        Ok(Cuts { features, absent: self.absent })
    }

    fn sample_size(&self) -> usize {
        (SAMPLED_ROWS_PER_BIN * self.max_bin).clamp(1 << 15, 1 << 20).min(self.span.total)
    }

    fn samples_all(&self) -> bool {
        self.sample_size() == self.span.total
    }

    /// Whether distinct values are collected in the sampling pass, which spares streamed rows a
    /// pass. For sparse rows that would waste work on most of their many columns.
    fn counts_ahead(&self) -> bool {
        matches!(self.features, Storage::Streamed(_)) && !self.is_sparse() && !self.samples_all()
    }

    fn is_sparse(&self) -> bool {
        matches!(self.features.features(), Features::Sparse(_))
    }

    fn is_categorical(&self, column: usize) -> bool {
        self.schema.fields()[column].kind.is_categorical()
    }

    fn most_bins(&self, column: usize) -> usize {
        most_bins(&self.schema.fields()[column].kind, self.max_bin)
    }

    /// Divides the columns into runs whose samples fit in memory together.
    fn groups(&self, rows: &[usize], limit: Option<usize>) -> Result<Vec<Range<usize>>> {
        let (columns, ranks) = (self.schema.len(), self.ranks.ranks());
        let bytes = match (limit, self.features) {
            (Some(bytes), _) => bytes,
            (None, _) if self.is_sparse() => return Ok(vec![Range { start: 0, end: columns }]),
            (None, Storage::Streamed(_)) => STREAMED_GROUP_BYTES,
            (None, _) => GROUP_BYTES,
        };
        // Ranks copy their values several times as they exchange them.
        let copies = if ranks > 1 { 5 } else { 1 };
        let entries = self.is_sparse().then(|| self.entries(rows)).transpose()?;
        let cost = |column: usize| match &entries {
            Some(entries) => 1024 + (4 * copies + 28) * entries[column] as usize,
            None if self.counts_ahead() => {
                let values =
                    self.most_bins(column) * (DistinctValues::VALUE_BYTES + 16 + 16 * ranks);
                4 * copies * self.sample_size() + values
            }
            None => 4 * copies * self.sample_size(),
        };
        let counted = limit.map_or(0, |_| COUNTED_AT_ONCE);
        let counting = |columns: usize| columns.min(counted) * COUNTING_BYTES * self.sample_size();
        let (mut groups, mut taken) = (Vec::<Range<usize>>::new(), 0);
        for column in 0..columns {
            match groups.last_mut() {
                Some(group) if taken + cost(column) + counting(group.len() + 1) <= bytes => {
                    group.end += 1
                }
                _ => {
                    groups.push(column..column + 1);
                    taken = 0;
                }
            }
            taken += cost(column);
        }
        Ok(groups)
    }

    /// How many values each sparse column stores in all ranks' samples.
    fn entries(&self, mut rows: &[usize]) -> Result<Vec<i64>> {
        let mut entries = vec![0; self.schema.len()];
        self.features.for_each_batch(|first, batch| {
            let Features::Sparse(matrix) = batch else { return Ok(()) };
            for row in rows_within(&mut rows, first, batch) {
                matrix.row(row).0.iter().for_each(|&column| entries[column as usize] += 1);
            }
            Ok(())
        })?;
        self.ranks.all_sum(&mut entries)?;
        Ok(entries)
    }

    fn cut(
        &self,
        rows: &[usize],
        columns: Range<usize>,
        at_once: usize,
    ) -> Result<Vec<FeatureCuts>> {
        // A batch of a stream is too small to share, and each thread would hold every value.
        let is_streamed = matches!(self.features, Storage::Streamed(_));
        let threads = if is_streamed { 1 } else { rayon::current_num_threads() };
        let mut sample = Sample::new(rows, columns.clone());
        let all = columns.clone().map(|column| (column, self.most_bins(column)));
        let mut distinct =
            self.counts_ahead().then(|| DistinctValues::new(all.collect(), self.absent));
        self.features.for_each_batch(|first, batch| {
            let count = || distinct.iter_mut().for_each(|distinct| distinct.scan(batch, threads));
            rayon::join(|| sample.scan(first, batch), count);
            Ok(())
        })?;
        let samples = columns.clone().into_par_iter().zip(join_ranks(sample.values, self.ranks)?);
        let samples = samples.with_min_len(columns.len().div_ceil(at_once));
        let mut sampled: Vec<_> =
            samples.map(|(column, stored)| self.assess(column, &stored)).collect();

        let few = columns.clone().zip(&sampled).filter_map(|(column, sampled)| match sampled {
            Sampled::Few(_, limit) => Some((column, *limit)),
            Sampled::Settled(_) => None,
        });
        let few: Vec<_> = few.collect();
        if distinct.is_none() && !few.is_empty() {
            let distinct = distinct.insert(DistinctValues::new(few.clone(), self.absent));
            self.features.for_each_batch(|_, batch| {
                distinct.scan(batch, threads);
                Ok(())
            })?;
        }
        let seen =
            distinct.iter().flat_map(|distinct| few.iter().map(|&(at, _)| distinct.values(at)));
        for (&(column, _), seen) in few.iter().zip(join_ranks(seen.collect(), self.ranks)?) {
            let all = Counts::new(&seen, 0, 0.0);
            if let Sampled::Few(counts, limit) = &mut sampled[column - columns.start]
                && all.distinct() <= *limit
            {
                counts.complete(&all);
            }
        }
        let cut = |(column, sampled)| match sampled {
            Sampled::Settled(cuts) => cuts,
            Sampled::Few(counts, limit) => counts.into_cuts(self.is_categorical(column), limit),
        };
        Ok(columns.into_par_iter().zip(sampled).map(cut).collect())
    }

    fn assess(&self, column: usize, stored: &[f32]) -> Sampled {
        let mut counts = Counts::new(stored, self.sample_size() as u64, self.absent.value());
        let limit = match self.is_categorical(column) {
            true => self.most_bins(column),
            false => counts.useful_bins(self.most_bins(column), self.span.total as u64),
        };
        counts.is_complete = self.samples_all();
        if counts.is_complete || counts.distinct() > limit {
            return Sampled::Settled(counts.into_cuts(self.is_categorical(column), limit));
        }
        Sampled::Few(counts, limit)
    }
}

/// The most bins that a feature's values can get, beside the missing bin.
pub(crate) fn most_bins(kind: &Kind, max_bin: usize) -> usize {
    match kind {
        Kind::Category(levels) => levels.len().min(MAX_BINS),
        Kind::Code => MAX_BINS,
        // With the missing bin, 256 would not fit the byte that makes training fastest.
        _ if max_bin == 256 => 255,
        _ => max_bin,
    }
}

/// Appends to each list the other ranks' lists of the same position.
fn join_ranks(lists: Vec<Vec<f32>>, ranks: Ranks<'_>) -> Result<Vec<Vec<f32>>> {
    if ranks.is_alone() {
        return Ok(lists);
    }
    let lengths: Vec<usize> = lists.iter().map(Vec::len).collect();
    let lengths = gather_values(ranks.0, &lengths)?;
    let mut joined = vec![Vec::new(); lists.len()];
    for (lengths, values) in lengths.iter().zip(gather_values(ranks.0, &lists.concat())?) {
        let mut values = values.into_iter();
        for (list, &length) in joined.iter_mut().zip(lengths) {
            list.extend(values.by_ref().take(length));
        }
    }
    Ok(joined)
}
