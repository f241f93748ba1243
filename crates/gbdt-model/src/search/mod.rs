//! A binary search of many values at once, which both binning and scoring use.
//!
//! All values take one level before any takes the next. A level is then a lookup in one small table,
//! which vector permutes do without touching memory.

mod lookup;

use boskage_tensor_core::simd::Simd;
pub use lookup::{MIN_TABLE, Pass, look_up};

/// The values of a vector.
pub const LANES: usize = 16;
/// The most vectors that are searched together: one for each bit of a lane.
pub const VECTORS: usize = 32;

/// `array::from_fn`, but certain to be inlined into the caller's instruction set.
#[inline(always)]
pub fn lanes<T: Copy + Default>(mut lane: impl FnMut(usize) -> T) -> [T; LANES] {
    let mut all = [T::default(); LANES];
    for (at, place) in all.iter_mut().enumerate() {
        *place = lane(at);
    }
    all
}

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
    #[inline(always)]
    pub fn count_reached(&self, simd: Simd, values: &[[f32; LANES]], counts: &mut [[u32; LANES]]) {
        counts.fill([0; LANES]);
        for level in 0..self.depth {
            self.descend(simd, level, values, counts);
        }
        // Infinity reaches the padding too.
        let most = self.thresholds;
        for count in counts.as_flattened_mut() {
            *count = most.min(*count);
        }
    }

    /// Appends this level's turn to each value's path, which starts as 0. Bit `v` of each returned
    /// lane says that its value in vector `v` went up.
    #[inline(always)]
    pub fn descend(
        &self,
        simd: Simd,
        level: u32,
        values: &[[f32; LANES]],
        paths: &mut [[u32; LANES]],
    ) -> [u32; LANES] {
        let search = Search { values, paths: &mut paths[..values.len()], went_up: [0; LANES] };
        look_up(simd, &self.levels[1 << level..], level, search).went_up
    }
}

/// One level of the search.
struct Search<'a> {
    values: &'a [[f32; LANES]],
    paths: &'a mut [[u32; LANES]],
    went_up: [u32; LANES],
}

impl Pass for Search<'_> {
    #[inline(always)]
    fn vectors(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    fn positions(&self, vector: usize) -> [u32; LANES] {
        self.paths[vector]
    }

    #[inline(always)]
    fn receive(&mut self, vector: usize, thresholds: [f32; LANES]) {
        let (values, paths, went_up) = (self.values[vector], self.paths[vector], self.went_up);
        let up = lanes(|lane| u32::from(values[lane] >= thresholds[lane]));
        self.paths[vector] = lanes(|lane| paths[lane] << 1 | up[lane]);
        self.went_up = lanes(|lane| went_up[lane] | up[lane] << vector);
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
