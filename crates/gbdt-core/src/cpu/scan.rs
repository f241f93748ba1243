//! Split evaluation: a node's best split from its prefix sums, in the order that [`SplitRules`] gives.
//!
//! A vector loop first bounds every candidate's score from above in single precision. Only the
//! few that could win are scored by the shared formula, so the bound never changes the result.

use std::ops::Range;

use super::aligned::AlignedBuffer;
use super::cell::HistogramCell;
use super::intrinsics::mask_at_least;
use super::layout::{BlockFeature, CELL_GROUP};
use crate::device::{Bin, BinRule, BinSplit, Candidate, Search, SplitRules};
use crate::formulas::{category_key, larger, split_score};
use crate::model::Side;
use crate::simd::Simd;

/// Far more than the dozen roundings of a bound can lose.
const SLACK: f32 = 1.0 / (1 << 19) as f32;
/// Above any scaled sum, and low enough that a bound's products stay finite.
const MAX_PENALTY: f32 = 4e9;
/// Selecting the two ends of the order pays from this many times their length.
const SELECT_FROM: usize = 4;

/// Buffers that scans reuse.
#[derive(Default)]
pub(super) struct ScanBuffers {
    bounds: AlignedBuffer,
    order: Vec<u64>,
    lefts: AlignedBuffer,
}

/// The search of one node through the features of one block, taken in ascending order.
pub(super) struct SplitEvaluator<'a, C> {
    search: &'a Search,
    rules: &'a SplitRules,
    smoothing: f64,
    simd: Simd,
    total: C,
    /// The penalties in the scale of [`HistogramCell::approximate`], rounded down.
    lambda: f32,
    alpha: f32,
    min_hess: f32,
    pub(super) best: Option<Candidate>,
}

impl<'a, C: HistogramCell> SplitEvaluator<'a, C> {
    #[inline(always)]
    pub(super) fn new(
        search: &'a Search,
        rules: &'a SplitRules,
        smoothing: f64,
        simd: Simd,
    ) -> Self {
        let approximate =
            |units: f64| (units as f32 * C::APPROXIMATE_SCALE * (1.0 - SLACK)).min(MAX_PENALTY);
        let penalty = &search.penalty;
        let [lambda, alpha, min_hess] =
            [penalty.lambda, penalty.alpha, penalty.min_hess].map(approximate);
        let total = C::of(search.total);
        Self { search, rules, smoothing, simd, total, lambda, alpha, min_hess, best: None }
    }

    /// `prefix[b]` is the sum of bins 0 to `b`; it goes on through the feature's padding.
    #[inline(always)]
    pub(super) fn scan(&mut self, feature: &BlockFeature, prefix: &[C], buffers: &mut ScanBuffers) {
        if !self.search.features.contains(feature.id) {
            return;
        }
        if feature.categorical {
            return self.scan_categories(feature, &prefix[..feature.bins], buffers);
        }
        // With no missing rows, sending them left gives the same candidates again.
        let has_missing = prefix[0] != C::default();
        let sides = [(Side::Right, prefix[0], 1), (Side::Left, C::default(), 0)];
        for &(missing, skipped, first) in &sides[..1 + usize::from(has_missing)] {
            let candidates = first..feature.bins - 1;
            if let Some((at, score)) =
                self.best_of(feature, prefix, skipped, candidates, &mut buffers.bounds)
            {
                let rule = BinRule::AtMost { bin: at as Bin, missing };
                self.accept(feature, score, rule, prefix[at] - skipped, &prefix[..1]);
            }
        }
    }

    #[inline(always)]
    fn scan_categories(&mut self, feature: &BlockFeature, prefix: &[C], buffers: &mut ScanBuffers) {
        let ScanBuffers { bounds, order, lefts } = buffers;
        let categories = prefix.len() - 1;
        let missing = prefix[0];
        let own = |bin: usize| prefix[bin] - prefix[bin - 1];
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
            self.order_categories(prefix, steps, order);
            for half in 0..halves {
                let mut left = self.total;
                for step in 0..steps {
                    let place = if half == 0 { step } else { categories - 1 - step };
                    left = left - own(order[place] as u32 as usize);
                    lefts[half * steps + step] = left;
                }
            }
        }

        let found = self.best_of(feature, lefts, C::default(), 0..steps * halves, bounds);
        let Some((at, score)) = found else { return };
        let bins_of = |keys: &[u64]| keys.iter().map(|&key| key as Bin).collect();
        let mut right: Vec<Bin> = if one_hot {
            let bin = (at / halves + 1) as Bin;
            let alone = at % halves == 0;
            (1..=categories as Bin).filter(|&other| (other == bin) == alone).collect()
        } else if at < steps {
            bins_of(&order[..=at])
        } else {
            bins_of(&order[categories - 1 - (at - steps)..])
        };
        right.sort_unstable();
        self.accept(feature, score, BinRule::OneOf(right), lefts[at], prefix);
    }

    /// Lists the categories, each as its key above its bin, with at least `steps` of them sorted at
    /// either end.
    #[inline(always)]
    fn order_categories(&self, prefix: &[C], steps: usize, order: &mut Vec<u64>) {
        let categories = prefix.len() - 1;
        let penalty = self.search.penalty;
        order.resize(categories, 0);
        for (at, (place, (&to, &from))) in
            order.iter_mut().zip(prefix[1..].iter().zip(prefix)).enumerate()
        {
            let sum = (to - from).sum();
            let key = category_key(sum.grad as f64, sum.hess as f64, self.smoothing, &penalty);
            *place = u64::from(key) << 32 | (at as u64 + 1);
        }
        if categories <= SELECT_FROM * steps {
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
        feature: &BlockFeature,
        lefts: &[C],
        skipped: C,
        candidates: Range<usize>,
        bounds: &mut AlignedBuffer,
    ) -> Option<(usize, f64)> {
        let bounds = bounds.first(lefts.len());
        let alpha = self.alpha;
        let top = if alpha == 0.0 {
            self.bound_scores(lefts, skipped, bounds, |grad| grad)
        } else {
            self.bound_scores(lefts, skipped, bounds, |grad| larger(grad.abs() - alpha, 0.0))
        };
        let mut to_beat = self.best.as_ref().map_or(self.search.floor, |best| best.score);
        // A bound of zero marks a side that is too light, or no gradient left.
        let approximate =
            |score: f64| (score * f64::from(C::APPROXIMATE_SCALE * (1.0 - SLACK))) as f32;
        if top == 0.0 || top < approximate(to_beat) {
            return None;
        }

        let direction = f64::from(self.rules.directions[feature.id as usize]);
        let score_at = |at: usize| {
            let left = (lefts[at] - skipped).sum();
            let right = self.search.total - left;
            let (left_grad, left_hess) = (left.grad as f64, left.hess as f64);
            let (right_grad, right_hess) = (right.grad as f64, right.hess as f64);
            split_score(
                left_grad,
                left_hess,
                right_grad,
                right_hess,
                direction,
                &self.search.penalty,
            )
        };
        // The highest bound usually belongs to the winner, whose score then rules out the rest.
        let likely = self.next_at_least(bounds, 0, top).filter(|at| candidates.contains(at));
        let likely = likely.map(|at| (at, score_at(at)));
        let least_bound = approximate(likely.map_or(to_beat, |(_, score)| score.max(to_beat)));
        let mut best = None;
        let mut from = candidates.start;
        while let Some(at) = self.next_at_least(bounds, from, least_bound)
            && at < candidates.end
        {
            let score = match likely {
                Some((known, score)) if known == at => score,
                _ => score_at(at),
            };
            if score > to_beat {
                best = Some((at, score));
                to_beat = score;
            }
            // Empty bins repeat a candidate.
            from = at + lefts[at..].iter().take_while(|&&left| left == lefts[at]).count();
        }
        best
    }

    /// Writes each candidate's score as if its weights were unconstrained, and returns the highest.
    #[inline(always)]
    fn bound_scores(
        &self,
        lefts: &[C],
        skipped: C,
        bounds: &mut [f32],
        threshold_l1: impl Fn(f32) -> f32,
    ) -> f32 {
        let Self { lambda, min_hess, .. } = *self;
        let end = self.total + skipped;
        // The bits of numbers from zero up sort as they do, and integers have a vector maximum.
        let mut top = 0;
        for (bound, left) in bounds.iter_mut().zip(lefts) {
            let (left_grad, left_hess) = left.approximate(&skipped);
            let (right_grad, right_hess) = end.approximate(left);
            let allowed = (left_hess >= min_hess) & (right_hess >= min_hess);
            let (left_grad, right_grad) = (threshold_l1(left_grad), threshold_l1(right_grad));
            let (left_hess, right_hess) = (left_hess + lambda, right_hess + lambda);
            let score = (left_grad * left_grad * right_hess + right_grad * right_grad * left_hess)
                / (left_hess * right_hess);
            *bound = if allowed { score } else { 0.0 };
            top = top.max(bound.to_bits());
        }
        f32::from_bits(top)
    }

    /// `unordered` is the prefix sums of the missing bin and of any categories.
    fn accept(
        &mut self,
        feature: &BlockFeature,
        score: f64,
        rule: BinRule,
        left: C,
        unordered: &[C],
    ) {
        let split = BinSplit { feature: feature.id, rule };
        self.best = Some(Candidate {
            score,
            split,
            left: left.sum(),
            has_missing: unordered[0] != C::default(),
            has_category: unordered
                .array_windows()
                .map(|[before, after]| before != after)
                .collect(),
        });
    }

    /// The first bound at or after `from` that is at least `least_bound`.
    #[inline(always)]
    fn next_at_least(&self, bounds: &[f32], from: usize, least_bound: f32) -> Option<usize> {
        let first = from / CELL_GROUP;
        let mut unseen = u32::MAX << (from % CELL_GROUP);
        for (index, group) in (first..).zip(&bounds.as_chunks().0[first..]) {
            let found = mask_at_least(self.simd, group, least_bound) & unseen;
            if found != 0 {
                return Some(index * CELL_GROUP + found.trailing_zeros() as usize);
            }
            unseen = u32::MAX;
        }
        None
    }
}
