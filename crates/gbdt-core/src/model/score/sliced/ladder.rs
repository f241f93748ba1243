//! The thresholds of one feature, and which rows reach each of them.
//!
//! Rung `i` is the set of rows at or above `i` thresholds, so each rung holds the next. The first
//! has every row and the last has none.

use super::lookup::{MIN_TABLE, Pass, look_up};
use super::mask::{LANES, Mask, Numbers, lanes};
use crate::simd::Simd;

pub(super) struct Ladder {
    /// Ascending and distinct.
    thresholds: Vec<f32>,
    /// The thresholds as a binary search meets them: level `k` starts at `2^k`.
    levels: Vec<f32>,
    depth: u32,
}

impl Ladder {
    pub fn new(thresholds: Vec<f32>) -> Self {
        let depth = (thresholds.len() + 1).next_power_of_two().ilog2();
        let mut levels = vec![f32::INFINITY; (1 << depth) + MIN_TABLE];
        for (rung, &threshold) in (1usize..).zip(&thresholds) {
            levels[(rung + (1 << depth)) >> (rung.trailing_zeros() + 1)] = threshold;
        }
        Self { thresholds, levels, depth }
    }

    pub fn rungs(&self) -> usize {
        self.thresholds.len() + 2
    }

    /// The highest rung that a value reaches.
    #[inline]
    pub fn rung(&self, value: f32) -> usize {
        self.thresholds.partition_point(|&threshold| threshold <= value)
    }

    /// Fills the rungs by a binary search of all rows at once. NaN reaches only the first.
    #[inline(always)]
    pub fn climb(
        &self,
        simd: Simd,
        values: &[[f32; LANES]],
        paths: &mut Numbers,
        rungs: &mut [Mask],
    ) {
        let top = rungs.len() - 1;
        (rungs[0], rungs[top]) = (Mask::ALL, Mask::NONE);
        paths.0[..values.len()].fill([0; LANES]);
        for level in 0..self.depth {
            let search = Search { values, paths, went_up: Mask::NONE };
            let went_up = look_up(simd, &self.levels[1 << level..], level, search).went_up;
            // Of the rows between two known rungs, those that went up reach the one halfway.
            let half = 1 << (self.depth - 1 - level);
            for rung in (half..top).step_by(2 * half) {
                rungs[rung] = went_up.select(rungs[rung - half], rungs[top.min(rung + half)]);
            }
        }
    }

    /// Fills the rungs, given that each row is so far only on the highest that it reaches.
    #[inline(always)]
    pub fn fill_down(rungs: &mut [Mask]) {
        let mut above = Mask::NONE;
        for rung in rungs.iter_mut().rev() {
            above = above | *rung;
            *rung = above;
        }
    }
}

/// One level of the search.
struct Search<'a> {
    values: &'a [[f32; LANES]],
    /// Each row's turns so far, a bit a level.
    paths: &'a mut Numbers,
    went_up: Mask,
}

impl Pass for Search<'_> {
    #[inline(always)]
    fn vectors(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    fn positions(&self, vector: usize) -> [u32; LANES] {
        self.paths.0[vector]
    }

    #[inline(always)]
    fn receive(&mut self, vector: usize, thresholds: [f32; LANES]) {
        let (values, paths) = (self.values[vector], self.paths.0[vector]);
        let up = lanes(|lane| u32::from(values[lane] >= thresholds[lane]));
        self.paths.0[vector] = lanes(|lane| paths[lane] << 1 | up[lane]);
        self.went_up = self.went_up | Mask(lanes(|lane| up[lane] << vector));
    }
}
