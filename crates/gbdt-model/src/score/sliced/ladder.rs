//! The thresholds of one feature, and which rows reach each of them.
//!
//! Rung `i` is the set of rows at or above `i` thresholds, so each rung holds the next. The first
//! has every row and the last has none.

use super::mask::{Mask, Numbers};
use crate::search::{LANES, SearchTree};
use boskage_tensor_core::simd::Simd;

pub(super) struct Ladder {
    /// Ascending and distinct.
    thresholds: Vec<f32>,
    search: SearchTree,
}

impl Ladder {
    pub fn new(thresholds: Vec<f32>) -> Self {
        Self { search: SearchTree::new(&thresholds), thresholds }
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
        for level in 0..self.search.depth() {
            let went_up = Mask(self.search.descend(simd, level, values, &mut paths.0));
            // Of the rows between two known rungs, those that went up reach the one halfway.
            let half = 1 << (self.search.depth() - 1 - level);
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
