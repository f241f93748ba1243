//! Gradient quantization: the integer units of one tree.
//!
//! Integer sums do not depend on their order, which is what makes a model the same everywhere.
//! The scale follows the *typical* row, not the largest, so that one huge label or weight does not
//! round the others away.

use crate::device::{Pair, Sum};

/// A row at the 90th percentile gets this many bits, so about 2^16 such rows fit 31 bits together.
const UPPER_BITS: i32 = 14;
/// The median row gets at least this many, however far below that it lies.
const MEDIAN_BITS: i32 = 9;
/// Smaller magnitudes count as zero; some devices flush them.
const MIN_EXPONENT: i32 = -100;
/// The bits that the sum of all rows can have in an `i32` and in an `i64`, with one to spare.
const NARROW_TOTAL_BITS: i32 = 30;
const MAX_TOTAL_BITS: i32 = 61;
const F32_EXPONENT_BIAS: i32 = 127;

/// How many units make a gradient of 1 and a hessian of 1; both are powers of two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quantizer {
    grad: f64,
    hess: f64,
    /// The score of a leaf of one typical row, in units.
    pub(super) typical_score: f64,
}

impl Quantizer {
    pub(super) fn new(largest: Pair, probes: &[Pair], rows: u64) -> Self {
        let (grad, typical_grad) = scale(largest.grad, probes.iter().map(|p| p.grad), rows);
        let (hess, typical_hess) = scale(largest.hess, probes.iter().map(|p| p.hess), rows);
        Self { grad, hess, typical_score: typical_grad * typical_grad / typical_hess }
    }

    pub(super) fn scale(&self) -> Pair {
        Pair { grad: self.grad as f32, hess: self.hess as f32 }
    }

    pub(super) fn of_grad(&self, grad: f64) -> f64 {
        grad * self.grad
    }

    pub(super) fn of_hess(&self, hess: f64) -> f64 {
        hess * self.hess
    }

    pub(super) fn of_weight(&self, weight: f64) -> f64 {
        weight * self.grad / self.hess
    }

    pub(super) fn of_gain(&self, gain: f64) -> f64 {
        gain * self.grad * self.grad / self.hess
    }

    pub(super) fn cover(&self, sum: Sum) -> f64 {
        sum.hess as f64 / self.hess
    }

    pub(super) fn weight(&self, units: f64) -> f64 {
        units / self.of_weight(1.0)
    }

    pub(super) fn gain(&self, units: f64) -> f64 {
        units / self.of_gain(1.0)
    }
}

/// The units that make 1, and the units of a typical value.
fn scale(largest: f32, probes: impl Iterator<Item = f32>, rows: u64) -> (f64, f64) {
    let exponent = |value: f32| (value.abs().to_bits() >> 23) as i32 - F32_EXPONENT_BIAS;
    let mut counts = [0; 256];
    let mut total = 0;
    for exponent in probes.map(exponent).filter(|&exponent| exponent >= MIN_EXPONENT) {
        counts[(exponent + F32_EXPONENT_BIAS) as usize] += 1;
        total += 1;
    }
    let top = exponent(largest).max(MIN_EXPONENT);
    let percentile = |percent: u32| {
        let mut above = 0;
        for exponent in (MIN_EXPONENT..=top).rev() {
            above += counts[(exponent + F32_EXPONENT_BIAS) as usize];
            if above * 100 > total * (100 - percent) {
                return exponent;
            }
        }
        top
    };
    let upper = percentile(90);
    let median = percentile(50);

    // All rows together stay below 2^total_bits, so few rows can have more bits at no cost.
    let total_bits = top + 1 + rows.next_power_of_two().ilog2() as i32;
    let wanted = (UPPER_BITS - upper).max(MEDIAN_BITS - median).max(NARROW_TOTAL_BITS - total_bits);
    let bits = wanted.min(MAX_TOTAL_BITS - total_bits).clamp(1 - F32_EXPONENT_BIAS, -MIN_EXPONENT);
    let power_of_two = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    (power_of_two(bits), power_of_two(bits + median))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_huge_value_leaves_the_others_their_bits() {
        let typical = || std::iter::repeat_n(1.5, 500);
        assert_eq!(scale(1.5, typical(), 1 << 20).0, 16384.0);
        assert_eq!(scale(1.5e7, typical().chain([1.5e7]), 1 << 20).0, 16384.0);
    }

    #[test]
    fn the_sum_of_all_rows_always_fits() {
        for (largest, rows) in [(1e30, 1 << 20), (f32::MAX, 1 << 40), (0.0, 0), (1e-40, 3)] {
            let (units, _) = scale(largest, [1e-9].into_iter(), rows);
            assert!(f64::from(largest) * units * rows as f64 <= 2f64.powi(62));
            assert!((units as f32).is_normal());
        }
    }
}
