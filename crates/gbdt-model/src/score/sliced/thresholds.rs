//! The thresholds of one feature, and which rows reach each of them.
//!
//! Tail `i` is the set of rows at or above `i` thresholds, so each tail holds the next. The first
//! has every row and the last has none.

use super::mask::Mask;
use crate::search::SearchTree;
use crate::vector::{LANES, Vector};

pub(super) struct Thresholds {
    /// Ascending and distinct.
    values: Vec<f32>,
    search: SearchTree,
}

impl Thresholds {
    pub fn new(thresholds: Vec<f32>) -> Self {
        Self { search: SearchTree::new(&thresholds), values: thresholds }
    }

    pub fn tails(&self) -> usize {
        self.values.len() + 2
    }

    /// The highest tail that a value reaches.
    #[inline]
    pub fn tail(&self, value: f32) -> usize {
        self.values.partition_point(|&threshold| threshold <= value)
    }

    /// Fills the tails by a binary search of all rows at once. NaN reaches only the first.
    #[inline(always)]
    pub fn fill_tails<V: Vector>(&self, values: &[[f32; LANES]], paths: &mut [V], tails: &mut [V]) {
        let top = tails.len() - 1;
        (tails[0], tails[top]) = (V::all(), V::none());
        paths[..values.len()].fill(V::none());
        for level in 0..self.search.depth() {
            let went_up = self.search.descend(level, values, paths);
            // Of the rows between two known tails, those that went up reach the one halfway.
            let half = 1 << (self.search.depth() - 1 - level);
            for tail in (half..top).step_by(2 * half) {
                tails[tail] = went_up.select(tails[tail - half], tails[top.min(tail + half)]);
            }
        }
    }

    /// Fills the tails, given that each row is so far only in the highest that it reaches.
    #[inline(always)]
    pub fn fill_down<V: Vector>(tails: &mut [V]) {
        let mut above = V::none();
        for tail in tails.iter_mut().rev() {
            above = above | *tail;
            *tail = above;
        }
    }
}
