//! One query's rows in the order of their margins, and the lambda gradient of each pair of them.

use std::array::from_fn;

use crate::RankGain;
use crate::formulas::{exp, larger, ln};
use crate::objective::quantile::key_of;

/// How many rows are paired with a partner at once. It changes no sum, since each row has its own.
const LANES: usize = 16;
/// Added to the gap between two margins before it divides their pair's weight.
const MIN_GAP: f32 = 0.01;

/// A row at its place in the list.
///
/// Swapping two rows changes NDCG or MAP by the gap in their `gain` times the gap in `falling` if
/// the better row moves down, or in `rising` if it moves up.
#[derive(Clone, Copy)]
struct RankedRow {
    place: u32,
    label: f32,
    margin: f32,
    /// `e^margin` up to a common factor, which spares each pair its own `exp`.
    odds: f32,
    gain: f32,
    falling: f32,
    rising: f32,
}

/// The derivatives that pairs give one row, and the total magnitude of their gradients.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Lambda {
    pub(super) grad: f32,
    pub(super) hess: f32,
    pub(super) magnitude: f32,
}

/// One query's rows, as they were given.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub(super) margins: &'a [f32],
    pub(super) labels: &'a [f32],
    pub(super) gains: &'a [f32],
}

/// Sorts one query after another in the same memory.
#[derive(Default)]
pub(super) struct RankedList {
    /// By place: a key that descends with the margin, above the row's number.
    order: Vec<u64>,
    entries: Vec<RankedRow>,
    /// By place.
    pub(super) lambdas: Vec<Lambda>,
    weighting: PairWeighting,
}

/// A pair weighs `(flat + metric change) / (per_gap * margin gap + least)`.
#[derive(Clone, Copy, Default)]
struct PairWeighting {
    flat: f32,
    per_gap: f32,
    least: f32,
}

impl RankedList {
    /// Puts the rows in order, equal margins as they were given, with no gradients yet.
    #[inline(always)]
    pub(super) fn sort(
        &mut self,
        query: Query<'_>,
        gain: RankGain,
        discounts: &[f32],
        by_gap: bool,
    ) {
        let Query { margins, labels, gains } = query;
        let key = |(row, &margin): (usize, &f32)| u64::from(!key_of(margin)) << 32 | row as u64;
        self.order.clear();
        self.order.extend(margins.iter().enumerate().map(key));
        self.order.sort_unstable();

        let (best, worst) = (margins[self.row(0)], margins[self.row(margins.len() - 1)]);
        let (per_gap, least) = if by_gap && best != worst { (1.0, MIN_GAP) } else { (0.0, 1.0) };
        self.weighting =
            PairWeighting { flat: f32::from(gain == RankGain::Pairwise), per_gap, least };

        let centre = best.midpoint(worst);
        self.entries.clear();
        self.entries.extend((0..).zip(&self.order).zip(discounts).map(
            |((place, &key), &discount)| {
                let row = key as u32 as usize;
                let (label, margin, gain) = (labels[row], margins[row], gains[row]);
                RankedRow {
                    place,
                    label,
                    margin,
                    odds: 0.0,
                    gain,
                    falling: discount,
                    rising: discount,
                }
            },
        ));
        for entry in &mut self.entries {
            entry.odds = exp(entry.margin - centre);
        }
        if gain == RankGain::Map {
            self.discount_by_precision();
        }
        self.lambdas.clear();
        self.lambdas.resize(margins.len(), Lambda::default());
    }

    /// A relevant row that moves changes its own precision and that of each one that it passes.
    /// Both are differences of prefix sums, so they split into a term for each of the two places.
    fn discount_by_precision(&mut self) {
        let mut relevant = 0.0;
        let mut reciprocals = 0.0;
        for entry in &mut self.entries {
            let reciprocal = 1.0 / f64::from(entry.place + 1);
            let falling = relevant * reciprocal - reciprocals;
            entry.falling = falling as f32;
            entry.rising = (falling + reciprocal) as f32;
            relevant += f64::from(entry.label);
            reciprocals += f64::from(entry.label) * reciprocal;
        }
    }

    /// The number within its query of the row at `place`.
    #[inline(always)]
    pub(super) fn row(&self, place: usize) -> usize {
        self.order[place] as u32 as usize
    }

    /// Pairs each of the first `top` rows with every other row.
    ///
    /// A pair is worked out once for each of its rows. That costs less than summing across a vector.
    #[inline(always)]
    pub(super) fn pair_top(&mut self, top: usize) {
        let weighting = self.weighting;
        let top = top.min(self.entries.len());
        for (rows, lambdas) in self.entries.chunks(LANES).zip(self.lambdas.chunks_mut(LANES)) {
            macro_rules! by_lane {
                ($($field:ident)*) => {{
                    $(let $field: [_; LANES] = from_fn(|lane| rows[lane.min(rows.len() - 1)].$field);)*
                    #[inline(always)]
                    move |lane: usize| RankedRow { $($field: $field[lane]),* }
                }};
            }
            let row = by_lane!(place label margin odds gain falling rising);
            let [mut grads, mut hessians, mut magnitudes] = [[0.0; LANES]; 3];
            let partners = if (rows[0].place as usize) < top { self.entries.len() } else { top };
            for partner in &self.entries[..partners] {
                for lane in 0..LANES {
                    let paired = row(lane).place.min(partner.place) < top as u32;
                    let (grad, hess) = weighting.lambda(&row(lane), partner, f32::from(paired));
                    grads[lane] += grad;
                    hessians[lane] += hess;
                    magnitudes[lane] += grad.abs();
                }
            }
            for (lane, lambda) in lambdas.iter_mut().enumerate() {
                *lambda =
                    Lambda { grad: grads[lane], hess: hessians[lane], magnitude: magnitudes[lane] };
            }
        }
    }

    /// Adds the pair of the rows at two places, `factor` times.
    pub(super) fn pair(&mut self, a: usize, b: usize, factor: f32) {
        for (own, other) in [(a, b), (b, a)] {
            let (grad, hess) =
                self.weighting.lambda(&self.entries[own], &self.entries[other], factor);
            let lambda = &mut self.lambdas[own];
            lambda.grad += grad;
            lambda.hess += hess;
            lambda.magnitude += grad.abs();
        }
    }

    /// The two places, the one with the higher label first.
    pub(super) fn better_first(&self, a: usize, b: usize) -> [usize; 2] {
        if self.entries[a].label > self.entries[b].label { [a, b] } else { [b, a] }
    }

    /// What a pair adds to the estimate of position bias. As in XGBoost it grows with the better
    /// row's lead: the pair's own loss would fade as the model learnt to favour early positions.
    pub(super) fn cost(&self, better: usize, worse: usize) -> f32 {
        let (better, worse) = (&self.entries[better], &self.entries[worse]);
        self.weighting.of(better, worse) * ln(1.0 + exp(better.margin - worse.margin))
    }
}

impl PairWeighting {
    #[inline(always)]
    fn of(&self, row: &RankedRow, other: &RankedRow) -> f32 {
        let in_order = (row.label > other.label) == (row.place < other.place);
        let (falling, rising) = (row.falling - other.falling, row.rising - other.rising);
        let change = (row.gain - other.gain) * if in_order { falling } else { rising };
        let gap = self.per_gap * (row.margin - other.margin).abs() + self.least;
        let weight = (self.flat + change.abs()) / gap;
        if row.label == other.label { 0.0 } else { weight }
    }

    /// The gradient and hessian that `row` gets from its pair with `other`, `factor` times.
    #[inline(always)]
    fn lambda(&self, row: &RankedRow, other: &RankedRow, factor: f32) -> (f32, f32) {
        let weight = factor * self.of(row, other);
        let share = 1.0 / (row.odds + other.odds);
        let (wins, loses) = (row.odds * share, other.odds * share);
        let grad = if row.label > other.label { -loses } else { wins };
        (grad * weight, 2.0 * larger(wins * loses, 1e-16) * weight)
    }
}

#[cfg(test)]
mod tests {
    use boskage_tensor_core::random::Key;
    use boskage_tensor_core::simd::Simd;

    use super::*;

    fn sorted(rows: u64, grades: u64, gain: RankGain, by_gap: bool) -> RankedList {
        let key = Key::new(rows);
        let margins: Vec<f32> = (0..rows).map(|row| key.below(row, 40) as f32 / 9.0).collect();
        let labels: Vec<f32> =
            (0..rows).map(|row| key.child(1).below(row, grades) as f32).collect();
        let (mut list, discounts) = (RankedList::default(), super::super::discounts(rows as usize));
        let query = Query { margins: &margins, labels: &labels, gains: &labels };
        list.sort(query, gain, &discounts, by_gap);
        list
    }

    #[test]
    fn every_instruction_set_gives_the_lambdas_of_single_pairs() {
        for (rows, top) in [(1, 32), (16, 5), (17, 16), (70, 32), (40, 99)] {
            let mut plain = sorted(rows, 4, RankGain::Ndcg, true);
            for a in 0..top.min(rows as usize) {
                (a + 1..rows as usize).for_each(|b| plain.pair(a, b, 1.0));
            }
            for simd in Simd::available() {
                let mut wide = sorted(rows, 4, RankGain::Ndcg, true);
                simd.run(
                    #[inline(always)]
                    || wide.pair_top(top),
                );
                assert_eq!(wide.lambdas, plain.lambdas, "{rows} rows with {simd:?}");
            }
        }
    }

    #[test]
    fn a_pair_is_worth_the_change_in_precision_that_swapping_it_makes() {
        let list = sorted(30, 2, RankGain::Map, false);
        let precisions = |labels: &[f32]| -> f32 {
            let at = |i: usize| labels[i] * labels[..=i].iter().sum::<f32>() / (i + 1) as f32;
            (0..labels.len()).map(at).sum()
        };
        let labels: Vec<f32> = list.entries.iter().map(|entry| entry.label).collect();
        for (a, b) in (0..30).flat_map(|a| (0..30).map(move |b| (a, b))) {
            let mut swapped = labels.clone();
            swapped.swap(a, b);
            let change = (precisions(&swapped) - precisions(&labels)).abs();
            assert!((list.weighting.of(&list.entries[a], &list.entries[b]) - change).abs() < 1e-5);
        }
    }
}
