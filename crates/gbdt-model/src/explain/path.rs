//! Path-dependent TreeSHAP (Lundberg, Erion and Lee, 2018) for a block of rows at once.
//!
//! For a leaf and a feature on its path, let `z` be the share of the cover that passes the path's
//! tests on that feature, `o` be 1 if the row passes them all and else 0, and
//! `f(t) = z + (o - z) t`. Shapley weights are Beta integrals, so the leaf credits feature `i` with
//!
//! ```text
//! value * integral over t from 0 to 1 of r_i(t) * product of every f(t),   r = (o - z) / f
//! ```
//!
//! and a pair with half of that, `r_i r_j` taking the place of `r_i`. The integrand is a
//! polynomial, which a few Gauss points integrate exactly. The product is built on the way down the
//! tree and summed over leaves on the way up. An edge credits its change to `r`, so a feature that
//! is tested twice needs no special case. All rows take the same steps, and thus vectorise.
//!
//! A leaf that is a vector takes its own integrals, once, and each output's value multiplies them.

use super::pairs::Pairs;
use super::tour::{Edge, Tour};
use crate::{Rule, Side};

/// The rows of a block.
pub(super) const ROWS: usize = 64;

/// A number for each row.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f32; ROWS]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; ROWS]);
    const ONE: Self = Self([1.0; ROWS]);

    #[inline(always)]
    fn from_fn(lane: impl Fn(usize) -> f32) -> Self {
        let mut all = Self::ZERO;
        for (row, place) in all.0.iter_mut().enumerate() {
            *place = lane(row);
        }
        all
    }

    #[inline(always)]
    pub fn add_multiple(&mut self, factor: f32, other: &Self) {
        *self = Self::from_fn(|row| self.0[row] + factor * other.0[row]);
    }

    #[inline(always)]
    fn add_product(&mut self, a: &Self, b: &Self) {
        *self = Self::from_fn(|row| self.0[row] + a.0[row] * b.0[row]);
    }
}

/// The state of each level from the root, level 0, down to the current edge.
#[derive(Default)]
pub(super) struct Path<'r> {
    rule: &'r [(f32, f32)],
    levels: Vec<Level>,
    /// By level and then by quadrature point.
    points: Vec<Point>,
}

#[derive(Clone, Copy)]
struct Level {
    feature: usize,
    /// 1 for the rows that the split sends this way, else 0.
    taken: Lanes,
    /// `o` of the edge's feature.
    passed: Lanes,
}

#[derive(Clone, Copy)]
struct Point {
    /// The product of every `f` so far.
    product: Lanes,
    /// The edge's change to `r`.
    change: Lanes,
    /// The sum of value times product over the leaves seen below the edge.
    below: Lanes,
}

impl<'r> Path<'r> {
    pub fn start(&mut self, tour: &Tour<'_>, rule: &'r [(f32, f32)]) {
        let level = Level { feature: 0, taken: Lanes::ONE, passed: Lanes::ONE };
        let point = Point { product: Lanes::ONE, change: Lanes::ZERO, below: Lanes::ZERO };
        self.rule = rule;
        self.levels.resize(self.levels.len().max(tour.depth + 1), level);
        self.points.resize(self.points.len().max((tour.depth + 1) * rule.len()), point);
        self.points[..rule.len()].fill(point);
    }

    pub fn feature(&self, level: usize) -> usize {
        self.levels[level].feature
    }

    /// Goes down an edge, given the rows' values of its feature.
    #[inline(always)]
    pub fn descend(&mut self, edge: &Edge<'_>, values: &[f32; ROWS]) {
        let taken = match edge.side {
            Side::Left => goes_left(edge, values),
            // The left edge came first, and nothing below it has touched this level.
            Side::Right => Lanes::from_fn(|row| 1.0 - self.levels[edge.level].taken.0[row]),
        };
        let before = self.levels[edge.repeats].passed;
        let passed = Lanes::from_fn(|row| before.0[row] * taken.0[row]);
        self.levels[edge.level] = Level { feature: edge.player, taken, passed };

        let (above, here) = self.points.split_at_mut(edge.level * self.rule.len());
        let above = &above[(edge.level - 1) * self.rule.len()..];
        let (z_before, z) = (edge.share_before, edge.share_before * edge.share);
        let value = if let [value] = edge.leaf { *value } else { 0.0 };
        for ((&(t, _), above), here) in self.rule.iter().zip(above).zip(here) {
            let (f, inverse_before) = (z + (1.0 - z) * t, 1.0 / (z_before + (1.0 - z_before) * t));
            let r_before = (1.0 - z_before) * inverse_before;
            // For a row that still passes, one that fails here, and one that failed above.
            let factors = [f * inverse_before, z * (1.0 - t) * inverse_before, edge.share];
            let changes = [(1.0 - z) / f - r_before, -1.0 / (1.0 - t) - r_before, 0.0];
            let pick = |row: usize, [passes, fails, failed]: [f32; 3]| {
                let otherwise = if before.0[row] > 0.0 { fails } else { failed };
                if passed.0[row] > 0.0 { passes } else { otherwise }
            };
            let product = Lanes::from_fn(|row| above.product.0[row] * pick(row, factors));
            here.change = Lanes::from_fn(|row| pick(row, changes));
            here.below = Lanes::from_fn(|row| value * product.0[row]);
            here.product = product;
        }
    }

    /// Comes back up the edge at this level, and credits its feature.
    #[inline(always)]
    pub fn ascend(&mut self, level: usize, credit: &mut Lanes) {
        let (above, here) = self.points.split_at_mut(level * self.rule.len());
        let above = &mut above[(level - 1) * self.rule.len()..];
        let mut integral = Lanes::ZERO;
        for ((&(_, weight), above), here) in self.rule.iter().zip(above).zip(here) {
            integral.add_product(&Lanes::from_fn(|row| weight * here.below.0[row]), &here.change);
            above.below = Lanes::from_fn(|row| above.below.0[row] + here.below.0[row]);
        }
        *credit = Lanes::from_fn(|row| credit.0[row] + integral.0[row]);
    }

    /// What the edge at `level` earns for each unit of value of the leaf at `leaf_level`: alone, or
    /// together with the edge at `upper`.
    #[inline(always)]
    pub fn unit_credit(&self, leaf_level: usize, level: usize, upper: Option<usize>) -> Lanes {
        let at = |level: usize, point: usize| &self.points[level * self.rule.len() + point];
        let mut integral = Lanes::ZERO;
        for (point, &(_, weight)) in self.rule.iter().enumerate() {
            let mut own = Lanes::from_fn(|row| weight * at(leaf_level, point).product.0[row]);
            if let Some(upper) = upper {
                own = Lanes::from_fn(|row| 0.5 * own.0[row] * at(upper, point).change.0[row]);
            }
            integral.add_product(&own, &at(level, point).change);
        }
        integral
    }

    /// Credits the pairs of the edge at this level with each edge above it.
    #[inline(always)]
    pub fn credit_pairs(&self, level: usize, output: usize, pairs: &mut Pairs) {
        let at = |level: usize| &self.points[level * self.rule.len()..][..self.rule.len()];
        for upper in (1..level).filter(|&upper| self.feature(upper) != self.feature(level)) {
            let credit = pairs.credit(output, self.feature(level), self.feature(upper));
            let mut sum = *credit;
            for ((&(_, weight), here), upper) in self.rule.iter().zip(at(level)).zip(at(upper)) {
                let own =
                    Lanes::from_fn(|row| 0.5 * weight * here.below.0[row] * here.change.0[row]);
                sum.add_product(&own, &upper.change);
            }
            *credit = sum;
        }
    }
}

#[inline(always)]
fn goes_left(edge: &Edge<'_>, values: &[f32; ROWS]) -> Lanes {
    let split = edge.split;
    match split.rule {
        Rule::Below(threshold) => {
            let missing = f32::from(split.missing == Side::Left);
            Lanes::from_fn(|row| match values[row] {
                value if value.is_nan() => missing,
                value => f32::from(value < threshold),
            })
        }
        Rule::OneOf(_) => Lanes::from_fn(|row| f32::from(split.side(values[row]) == Side::Left)),
    }
}
