//! The distinct values of columns that have few, over all of a rank's rows.

use std::ops::Range;

use rayon::prelude::*;

use super::{Absent, Features, visit_columns};

/// The rows that a thread takes at a time.
const THREAD_ROWS: usize = 1 << 16;
/// A column with too many values is not looked at again after this many rows.
const CHUNK_ROWS: usize = 1 << 12;

pub(super) struct DistinctValues {
    /// Each with the most values that are of interest.
    columns: Vec<(usize, usize)>,
    absent: Absent,
    /// By thread, then by column.
    seen: Vec<Vec<ValueSet>>,
}

impl DistinctValues {
    /// The most that it holds for each distinct value, on one thread.
    pub(super) const VALUE_BYTES: usize = 32;

    pub(super) fn new(columns: Vec<(usize, usize)>, absent: Absent) -> Self {
        Self { columns, absent, seen: Vec::new() }
    }

    pub(super) fn scan(&mut self, batch: Features<'_>, most_threads: usize) {
        let threads = batch.rows().div_ceil(THREAD_ROWS).min(most_threads);
        let empty =
            || self.columns.iter().map(|&(column, most)| ValueSet::new(column, most)).collect();
        self.seen.resize_with(self.seen.len().max(threads), empty);
        // Sparse rows are turned into columns for each chunk, which takes time by their width.
        let chunk = if let Features::Sparse(_) = batch { THREAD_ROWS } else { CHUNK_ROWS };
        self.seen[..threads].par_iter_mut().enumerate().for_each(|(thread, seen)| {
            for start in (thread * chunk..batch.rows()).step_by(threads * chunk) {
                scan(seen, batch, start..batch.rows().min(start + chunk), self.absent);
            }
        });
    }

    /// The values of one of its columns, in no order and with repeats. The list is complete unless
    /// the column has more distinct values than its limit.
    pub(super) fn values(&self, column: usize) -> Vec<f32> {
        let at = self.columns.partition_point(|&(other, _)| other < column);
        self.seen.iter().flat_map(|seen| seen[at].bits()).map(f32::from_bits).collect()
    }
}

fn scan(seen: &mut [ValueSet], batch: Features<'_>, rows: Range<usize>, absent: Absent) {
    let mut open: Vec<&mut ValueSet> = seen.iter_mut().filter(|seen| !seen.is_full()).collect();
    if open.is_empty() {
        return;
    }
    let columns: Vec<usize> = open.iter().map(|seen| seen.column).collect();
    let mut stored = vec![0; columns.len()];
    visit_columns(batch, rows.clone(), &columns, |at, run| {
        open[at].add(run);
        stored[at] += run.len();
    });
    let with_gaps = open.into_iter().zip(stored).filter(|(_, stored)| *stored < rows.len());
    with_gaps.for_each(|(seen, _)| seen.add(&[absent.value()]));
}

/// The distinct values of a column, until there are too many.
struct ValueSet {
    column: usize,
    /// An open hash table, kept so empty that most cells find their value at the first place.
    places: Vec<u32>,
    count: usize,
    most: usize,
}

impl ValueSet {
    /// Values are stored with their zeros positive, so this marks an empty place.
    const EMPTY: u32 = (-0.0f32).to_bits();

    fn new(column: usize, most: usize) -> Self {
        Self { column, places: vec![Self::EMPTY; 16], count: 0, most }
    }

    /// Whether the limit is certainly exceeded. One of the values may be NaN, which does not count.
    fn is_full(&self) -> bool {
        self.count > self.most + 1
    }

    fn bits(&self) -> impl Iterator<Item = u32> {
        self.places.iter().copied().filter(|&bits| bits != Self::EMPTY)
    }

    /// Where these bits are, or belong.
    #[inline(always)]
    fn place(&self, bits: u32) -> usize {
        let hash = u64::from(bits).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut place = ((hash ^ hash >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as usize;
        loop {
            place &= self.places.len() - 1;
            if self.places[place] == bits || self.places[place] == Self::EMPTY {
                return place;
            }
            place += 1;
        }
    }

    fn add(&mut self, values: &[f32]) {
        for &value in values {
            let bits = if value.is_nan() { f32::NAN } else { value + 0.0 }.to_bits();
            let place = self.place(bits);
            if self.places[place] != bits {
                if self.is_full() {
                    return;
                }
                (self.places[place], self.count) = (bits, self.count + 1);
                if self.count * if self.count <= 128 { 16 } else { 4 } > self.places.len() {
                    self.grow();
                }
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        let known: Vec<u32> = self.bits().collect();
        self.places = vec![Self::EMPTY; 2 * self.places.len()];
        for bits in known {
            let place = self.place(bits);
            self.places[place] = bits;
        }
    }
}
