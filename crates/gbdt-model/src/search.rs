//! A binary search of many values at once, which both binning and scoring use.
//!
//! All values take one level before any takes the next. A level is then a lookup in one small table,
//! which vector permutes do without touching memory.

use boskage_tensor_core::simd::Simd;

pub use crate::vector::LANES;
use crate::vector::{Kernel, MIN_TABLE, Vector};

/// The most vectors that are searched together: one for each bit of a lane.
pub const VECTORS: usize = 32;

/// Ascending thresholds in the order that a search meets them: level `k` starts at `2^k`.
pub struct SearchTree {
    levels: Vec<f32>,
    depth: u32,
    thresholds: u32,
}

impl SearchTree {
    pub fn new(thresholds: &[f32]) -> Self {
        let depth = (thresholds.len() + 1).next_power_of_two().ilog2();
        let mut levels = vec![f32::INFINITY; (1 << depth) + MIN_TABLE];
        for (rank, &threshold) in (1usize..).zip(thresholds) {
            levels[(rank + (1 << depth)) >> (rank.trailing_zeros() + 1)] = threshold;
        }
        Self { levels, depth, thresholds: thresholds.len() as u32 }
    }

    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// Counts the thresholds that each value of up to [`VECTORS`] vectors reaches. NaN reaches none.
    pub fn count_reached(&self, simd: Simd, values: &[[f32; LANES]], counts: &mut [[u32; LANES]]) {
        CountReached { search: self, values, counts }.run_on(simd);
    }

    /// As [`SearchTree::count_reached`], except that infinity also reaches the padding.
    #[inline(always)]
    pub(crate) fn count<V: Vector>(&self, values: &[[f32; LANES]], counts: &mut [V; VECTORS]) {
        let counts = &mut counts[..values.len()];
        // The compiler would spend three instructions on a 1 that it knows.
        let one = V::splat(std::hint::black_box(1));
        let root = V::splat(self.levels[1].to_bits());
        for (path, &values) in counts.iter_mut().zip(values) {
            *path = V::splat(0).or_where_at_least(one, V::of(values), root);
        }
        for level in 1..self.depth {
            V::look_up(
                &self.levels[1 << level..],
                level,
                counts,
                #[inline(always)]
                |vector, path, thresholds| {
                    let values = V::of(values[vector]);
                    *path = path.shift_left(1).or_where_at_least(one, values, thresholds);
                },
            );
        }
    }
}

struct CountReached<'a> {
    search: &'a SearchTree,
    values: &'a [[f32; LANES]],
    counts: &'a mut [[u32; LANES]],
}

impl Kernel for CountReached<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { search, values, counts } = self;
        let mut paths = [V::splat(0); VECTORS];
        search.count(values, &mut paths);
        let most = search.thresholds;
        for (count, &path) in counts.as_flattened_mut().iter_mut().zip(bytemuck::cast_slice(&paths))
        {
            *count = most.min(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_match_a_plain_search_on_every_instruction_set() {
        let mut values: Vec<f32> = (0..LANES * VECTORS).map(|at| at as f32 * 2.5 - 9.0).collect();
        values[..3].copy_from_slice(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
        for size in [0, 1, 7, 8, 31, 32, 100, 255, 256, 1100] {
            let thresholds: Vec<f32> = (0..size).map(|at| at as f32).collect();
            let plain = |&value: &f32| thresholds.partition_point(|&t| t <= value) as u32;
            for simd in Simd::available() {
                let mut counts = [[0; LANES]; VECTORS];
                SearchTree::new(&thresholds).count_reached(simd, values.as_chunks().0, &mut counts);
                assert_eq!(counts.concat(), Vec::from_iter(values.iter().map(plain)), "{size}");
            }
        }
    }
}
