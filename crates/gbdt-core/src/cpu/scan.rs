//! Finds a node's best split from its running sums, in the order that [`SplitRules`] gives.
//!
//! A vector loop first bounds every candidate's score from above in single precision. Only the
//! few that could win are scored by the shared formula, so the bound never changes the result.

use std::ops::Range;

use super::cell::Cell;
use super::intrinsics::reaching;
use super::layout::{CELL_GROUP, Lane};
use super::memory::Lines;
use crate::device::{Bin, BinRule, BinSplit, Candidate, Search, SplitRules};
use crate::formulas::{category_key, larger, split_score};
use crate::model::Side;
use crate::simd::Simd;

/// Far more than the dozen roundings of a bound can lose.
const SLACK: f32 = 1.0 / (1 << 19) as f32;

/// Buffers that scans reuse.
#[derive(Default)]
pub(super) struct ScanSpace {
    bounds: Lines,
    order: Vec<u64>,
    lefts: Lines,
}

/// The search of one node through the features of one block, taken in ascending order.
pub(super) struct Scanner<'a, C> {
    search: &'a Search,
    rules: &'a SplitRules,
    smoothing: f64,
    simd: Simd,
    total: C,
    /// The penalties in the scale of [`Cell::rough`], rounded down.
    lambda: f32,
    alpha: f32,
    min_hess: f32,
    pub(super) best: Option<Candidate>,
}

impl<'a, C: Cell> Scanner<'a, C> {
    #[inline(always)]
    pub(super) fn new(
        search: &'a Search,
        rules: &'a SplitRules,
        smoothing: f64,
        simd: Simd,
    ) -> Self {
        let rough = |units: f64| (units as f32 * C::ROUGH_SCALE * (1.0 - SLACK)).min(4e9);
        let penalty = &search.penalty;
        let [lambda, alpha, min_hess] =
            [penalty.lambda, penalty.alpha, penalty.min_hess].map(rough);
        let total = C::of(search.total);
        Self { search, rules, smoothing, simd, total, lambda, alpha, min_hess, best: None }
    }

    /// `running[b]` is the sum of bins 0 to `b`; it goes on through the lane's padding.
    #[inline(always)]
    pub(super) fn scan(&mut self, lane: &Lane, running: &[C], space: &mut ScanSpace) {
        if !self.search.features.contains(lane.feature) {
            return;
        }
        if lane.categorical {
            return self.scan_categories(lane, &running[..lane.bins], space);
        }
        let sides = [(Side::Right, running[0], 1), (Side::Left, C::default(), 0)];
        for &(missing, skipped, first) in &sides[..1 + usize::from(running[0] != C::default())] {
            let candidates = first..lane.bins - 1;
            if let Some((at, score)) =
                self.best_of(lane, running, skipped, candidates, &mut space.bounds)
            {
                let rule = BinRule::AtMost { bin: at as Bin, missing };
                self.accept(lane, score, rule, running[at] - skipped);
            }
        }
    }

    #[inline(always)]
    fn scan_categories(&mut self, lane: &Lane, running: &[C], space: &mut ScanSpace) {
        let ScanSpace { bounds, order, lefts } = space;
        let (categories, missing) = (running.len() - 1, running[0]);
        let own = |bin: usize| running[bin] - running[bin - 1];
        let one_hot = categories < self.rules.max_one_hot;
        let steps = if one_hot { categories } else { categories.min(self.rules.max_set) };
        // With no missing rows, the second half of the candidates only mirrors the first.
        let halves = if missing == C::default() && steps == categories { 1 } else { 2 };

        // Each candidate's left side.
        let lefts: &mut [C] = lefts.first((steps * halves).next_multiple_of(CELL_GROUP));
        lefts[steps * halves..].fill(C::default());
        if one_hot {
            for (sides, bin) in lefts.chunks_exact_mut(halves).zip(1..=categories) {
                sides.copy_from_slice(&[self.total - own(bin), own(bin) + missing][..halves]);
            }
        } else {
            self.order_categories(running, steps, order);
            for half in 0..halves {
                let mut left = self.total;
                for step in 0..steps {
                    let place = if half == 0 { step } else { categories - 1 - step };
                    left = left - own(order[place] as u32 as usize);
                    lefts[half * steps + step] = left;
                }
            }
        }

        let found = self.best_of(lane, lefts, C::default(), 0..steps * halves, bounds);
        let Some((at, score)) = found else { return };
        let bins_of = |keys: &[u64]| keys.iter().map(|&key| key as Bin).collect();
        let mut right: Vec<Bin> = if one_hot {
            let (bin, alone) = ((at / halves + 1) as Bin, at % halves == 0);
            (1..=categories as Bin).filter(|&other| (other == bin) == alone).collect()
        } else if at < steps {
            bins_of(&order[..=at])
        } else {
            bins_of(&order[categories - 1 - (at - steps)..])
        };
        right.sort_unstable();
        self.accept(lane, score, BinRule::OneOf(right), lefts[at]);
    }

    /// Puts each category's key above its bin, with at least `steps` in order at either end.
    #[inline(always)]
    fn order_categories(&self, running: &[C], steps: usize, order: &mut Vec<u64>) {
        let (categories, penalty) = (running.len() - 1, self.search.penalty);
        order.resize(categories, 0);
        for (at, (place, (&to, &from))) in
            order.iter_mut().zip(running[1..].iter().zip(running)).enumerate()
        {
            let sum = (to - from).sum();
            let key = category_key(sum.grad as f64, sum.hess as f64, self.smoothing, &penalty);
            *place = u64::from(key) << 32 | (at as u64 + 1);
        }
        if categories <= 4 * steps {
            return order.sort_unstable();
        }
        let (low, _, rest) = order.select_nth_unstable(steps);
        low.sort_unstable();
        rest.select_nth_unstable(rest.len() - steps - 1).2.sort_unstable();
    }

    /// The earliest best of `candidates` and its score, if that beats the best so far. A
    /// candidate's left side is its entry of `lefts`, less `skipped`.
    #[inline(always)]
    fn best_of(
        &self,
        lane: &Lane,
        lefts: &[C],
        skipped: C,
        candidates: Range<usize>,
        bounds: &mut Lines,
    ) -> Option<(usize, f64)> {
        let (bounds, alpha) = (bounds.first(lefts.len()), self.alpha);
        let top = if alpha == 0.0 {
            self.bound_scores(lefts, skipped, bounds, |grad| grad)
        } else {
            self.bound_scores(lefts, skipped, bounds, |grad| larger(grad.abs() - alpha, 0.0))
        };
        let mut bar = self.best.as_ref().map_or(self.search.floor, |best| best.score);
        // A bound of zero marks a side that is too light, or no gradient left.
        let rough = |score: f64| (score * f64::from(C::ROUGH_SCALE * (1.0 - SLACK))) as f32;
        if top == 0.0 || top < rough(bar) {
            return None;
        }

        let direction = f64::from(self.rules.directions[lane.feature as usize]);
        let score_at = |at: usize| {
            let left = (lefts[at] - skipped).sum();
            let right = self.search.total - left;
            let [a, b, c, d] = [left.grad, left.hess, right.grad, right.hess].map(|sum| sum as f64);
            split_score(a, b, c, d, direction, &self.search.penalty)
        };
        // The highest bound usually belongs to the winner, whose score then rules out the rest.
        let likely = self.next_reaching(bounds, 0, top).filter(|at| candidates.contains(at));
        let likely = likely.map(|at| (at, score_at(at)));
        let needed = rough(likely.map_or(bar, |(_, score)| score.max(bar)));
        let (mut best, mut from) = (None, candidates.start);
        while let Some(at) = self.next_reaching(bounds, from, needed)
            && at < candidates.end
        {
            let score = match likely {
                Some((known, score)) if known == at => score,
                _ => score_at(at),
            };
            if score > bar {
                (best, bar) = (Some((at, score)), score);
            }
            // Empty bins repeat a candidate.
            from = at + lefts[at..].iter().take_while(|&&left| left == lefts[at]).count();
        }
        best
    }

    /// Writes each candidate's score as if its weights were free, and returns the highest.
    #[inline(always)]
    fn bound_scores(
        &self,
        lefts: &[C],
        skipped: C,
        bounds: &mut [f32],
        pull: impl Fn(f32) -> f32,
    ) -> f32 {
        let (end, lambda, min_hess) = (self.total + skipped, self.lambda, self.min_hess);
        // The bits of numbers from zero up sort as they do, and integers have a vector maximum.
        let mut top = 0;
        for (bound, left) in bounds.iter_mut().zip(lefts) {
            let ((left_grad, left_hess), (right_grad, right_hess)) =
                (left.rough(&skipped), end.rough(left));
            let allowed = (left_hess >= min_hess) & (right_hess >= min_hess);
            let (left_pull, right_pull) = (pull(left_grad), pull(right_grad));
            let (left_hess, right_hess) = (left_hess + lambda, right_hess + lambda);
            let score = (left_pull * left_pull * right_hess + right_pull * right_pull * left_hess)
                / (left_hess * right_hess);
            *bound = if allowed { score } else { 0.0 };
            top = top.max(bound.to_bits());
        }
        f32::from_bits(top)
    }

    fn accept(&mut self, lane: &Lane, score: f64, rule: BinRule, left: C) {
        let split = BinSplit { feature: lane.feature, rule };
        self.best = Some(Candidate { score, split, left: left.sum() });
    }

    /// The first bound at or after `from` that is at least `needed`.
    #[inline(always)]
    fn next_reaching(&self, bounds: &[f32], from: usize, needed: f32) -> Option<usize> {
        let (first, mut unseen) = (from / CELL_GROUP, u32::MAX << (from % CELL_GROUP));
        for (index, group) in (first..).zip(&bounds.as_chunks().0[first..]) {
            let found = reaching(self.simd, group, needed) & unseen;
            if found != 0 {
                return Some(index * CELL_GROUP + found.trailing_zeros() as usize);
            }
            unseen = u32::MAX;
        }
        None
    }
}
