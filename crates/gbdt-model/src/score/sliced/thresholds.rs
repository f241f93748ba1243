//! The thresholds of one feature, and which rows reach each of them.
//!
//! Tail `i` is the set of rows at or above `i` thresholds, so each tail holds the next. The first
//! has every row and the last has none.

use super::mask::{Mask, bit_planes};
use crate::search::{SearchTree, VECTORS};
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
    pub fn fill_tails<V: Vector>(
        &self,
        values: &[[f32; LANES]],
        counts: &mut [V; VECTORS],
        tails: &mut [V],
    ) {
        let top = tails.len() - 1;
        (tails[0], tails[top]) = (V::all(), V::none());
        self.search.count(values, counts);
        for byte in (0..self.search.depth().div_ceil(8)).rev() {
            let planes = bit_planes(counts, byte);
            for bit in (8 * byte..self.search.depth().min(8 * byte + 8)).rev() {
                // Of the rows between two known tails, those with this bit reach the one halfway.
                let (went_up, half) = (planes[bit as usize % 8], 1 << bit);
                let (mut tail, mut below) = (half, V::all());
                while tail < top {
                    let above = tails[top.min(tail + half)];
                    tails[tail] = went_up.select(below, above);
                    (tail, below) = (tail + 2 * half, above);
                }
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
