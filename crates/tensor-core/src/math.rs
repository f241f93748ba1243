//! Elementary functions that give the same bits on every platform.
//!
//! The system's `exp` and `ln` differ between C libraries and CPUs. These use only IEEE addition,
//! multiplication and division, and choose between values in place of branching, so loops over
//! them vectorise. Unless it says otherwise, each is within two units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E, PI};

/// The leading 32 bits of ln 2, so that its product with an exponent is exact.
const LN_2_HIGH: f64 = 2_977_044_471.0 / 4_294_967_296.0;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
const TWO_TO_52: f64 = (1u64 << 52) as f64;
/// Adding this rounds a small number to a whole one, which then sits in the low bits.
const ROUNDER: f64 = 1.5 * TWO_TO_52;

/// `e` to the power `x`.
#[inline(always)]
pub const fn exp(x: f64) -> f64 {
    // Beyond these the result is infinite or zero anyway. NaN passes through.
    let x = if x > 710.0 { 710.0 } else { x };
    let x = if x < -746.0 { -746.0 } else { x };
    let k = round(x * LOG2_E);
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    // Taylor's series to r^13 suffices for |r| <= ln(2) / 2. Pairing terms shortens the chain.
    let (r2, r4) = (r * r, (r * r) * (r * r));
    let low = (1.0 / 2.0 + r * (1.0 / 6.0)) + r2 * (1.0 / 24.0 + r * (1.0 / 120.0));
    let middle = (1.0 / 720.0 + r * (1.0 / 5040.0)) + r2 * (1.0 / 40320.0 + r * (1.0 / 362880.0));
    let high = (1.0 / 3628800.0 + r * (1.0 / 39916800.0))
        + r2 * (1.0 / 479001600.0 + r * (1.0 / 6227020800.0));
    let series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)));
    // Two factors reach the subnormals and infinity, which one cannot.
    let half = round(0.5 * k);
    series * power_of_two(half) * power_of_two(k - half)
}

/// The natural logarithm: negative infinity at zero and NaN below it.
#[inline(always)]
pub const fn ln(x: f64) -> f64 {
    let subnormal = x < f64::MIN_POSITIVE;
    let bits = (if subnormal { x * TWO_TO_52 } else { x }).to_bits();
    // Write x as 2^k (1 + f), with 1 + f between the roots of 1/2 and 2.
    let shifted = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let biased = f64::from_bits(TWO_TO_52.to_bits() | shifted >> 52) - TWO_TO_52;
    let k = biased - if subnormal { 1075.0 } else { 1023.0 };
    let f = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    // ln(1 + f) = 2 atanh(s) = 2s + s tail, and 2s = f - s f.
    let s = f / (2.0 + f);
    let z = s * s;
    let (z2, z4) = (z * z, (z * z) * (z * z));
    let low = (2.0 / 3.0 + z * (2.0 / 5.0)) + z2 * (2.0 / 7.0 + z * (2.0 / 9.0));
    let middle = (2.0 / 11.0 + z * (2.0 / 13.0)) + z2 * (2.0 / 15.0 + z * (2.0 / 17.0));
    let tail = z * (low + z4 * (middle + z4 * (2.0 / 19.0 + z * (2.0 / 21.0))));
    let result = k * LN_2_HIGH + (f - (s * (f - tail) - k * LN_2_LOW));
    let edge = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let result = if x > 0.0 { result } else { edge };
    if x == f64::INFINITY { x } else { result }
}

/// `ln(1 + x)`, accurate for small `x` too.
#[inline(always)]
pub const fn ln_1p(x: f64) -> f64 {
    let rounded = 1.0 + x;
    let correction = (x - (rounded - 1.0)) / rounded;
    ln(rounded) + if correction.is_nan() { 0.0 } else { correction }
}

/// `base` to the power `exponent`, for a base that is not negative. The error, in units in the
/// last place, is about the size of the result's logarithm.
#[inline(always)]
pub const fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 0.0 { 1.0 } else { exp(exponent * ln(base)) }
}

/// The logarithm of the gamma function, for positive `x`. The error is below 2e-14 times the
/// greater of 1 and the result.
#[inline(always)]
pub const fn ln_gamma(x: f64) -> f64 {
    // Stirling's series needs a large argument; gamma(x + 10) = x (x + 1) ... (x + 9) gamma(x).
    let rising = (x * (x + 1.0) * (x + 2.0) * (x + 3.0) * (x + 4.0))
        * ((x + 5.0) * (x + 6.0) * (x + 7.0) * (x + 8.0) * (x + 9.0));
    let (z, divisor) = if x < 10.0 { (x + 10.0, rising) } else { (x, 1.0) };
    let w = 1.0 / (z * z);
    let far = 1.0 / 1188.0 - w * (691.0 / 360360.0 - w * (1.0 / 156.0));
    let series = 1.0 / 12.0 - w * (1.0 / 360.0 - w * (1.0 / 1260.0 - w * (1.0 / 1680.0 - w * far)));
    let constant = const { 0.5 * ln(2.0 * PI) - 0.5 };
    let result = ((z - 0.5) * (ln(z) - 1.0) - ln(divisor)) + (constant + series / z);
    let result = if x == 1.0 || x == 2.0 { 0.0 } else { result };
    if x < 0.0 { f64::NAN } else { result }
}

/// The complementary error function, to a relative error below 2e-15 far into the tail.
#[inline]
pub fn erfc(x: f64) -> f64 {
    if x.abs() < 0.5 {
        return 1.0 - erf_near_zero(x);
    }
    let tail = erfc_of_large(x.abs());
    if x < 0.0 { 2.0 - tail } else { tail }
}

/// Taylor's series, for |x| below 1/2.
#[inline]
fn erf_near_zero(x: f64) -> f64 {
    const COEFFICIENTS: [f64; 13] = {
        let (mut table, mut factorial, mut n) = ([1.0; 13], 1.0, 1);
        while n < table.len() {
            factorial *= -(n as f64);
            table[n] = 1.0 / (factorial * (2 * n + 1) as f64);
            n += 1;
        }
        table
    };
    FRAC_2_SQRT_PI * x * COEFFICIENTS.iter().rfold(0.0, |sum, c| sum * (x * x) + c)
}

/// The trapezoid rule, with step 1/2, on erfc(x) = (x / pi) e^(-x^2) times the integral of
/// e^(-t^2) / (t^2 + x^2). With the term for the integrand's pole, it errs by e^(-4 pi^2).
#[inline]
fn erfc_of_large(x: f64) -> f64 {
    const NODES: [(f64, f64); 12] = {
        let (mut table, mut k) = ([(0.0, 0.0); 12], 0);
        while k < table.len() {
            let square = ((k + 1) * (k + 1)) as f64 / 4.0;
            table[k] = (square, exp(-square));
            k += 1;
        }
        table
    };
    // From 28 on the result is zero.
    let x = if x > 28.0 { 28.0 } else { x };
    let sum = NODES.iter().rfold(0.0, |sum, (square, height)| sum + height / (square + x * x));
    // The square of a short number is exact; rounding x^2 would cost hundreds of units.
    let short = f64::from(x as f32);
    let gaussian = exp(-short * short) * exp((short - x) * (short + x));
    let pole = if x < 2.0 * PI { 2.0 / (exp(4.0 * PI * x) - 1.0) } else { 0.0 };
    (x * sum + 0.5 / x) / PI * gaussian - pole
}

#[inline(always)]
const fn round(x: f64) -> f64 {
    (x + ROUNDER) - ROUNDER
}

/// 2^k for a whole `k` from -1022 to 1023.
#[inline(always)]
const fn power_of_two(k: f64) -> f64 {
    f64::from_bits((k + (ROUNDER + 1023.0)).to_bits() << 52)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vectorised;

    fn steps(from: f64, to: f64) -> impl Iterator<Item = f64> {
        (0..=20_011).map(move |i| from + (to - from) * f64::from(i) / 20_011.0)
    }

    #[track_caller]
    fn assert_near(ours: f64, system: f64) {
        assert!(ours.to_bits().abs_diff(system.to_bits()) <= 2, "{ours:e} against {system:e}");
    }

    #[test]
    fn exp_and_ln_follow_the_system_library() {
        for x in steps(-750.0, 712.0).chain(steps(-1.0, 1.0)) {
            assert_near(exp(x), x.exp());
            assert_near(ln(x.exp()), x.exp().ln());
            assert_near(ln_1p(x.exp()), x.exp().ln_1p());
        }
        steps(-1.0, 1.0).for_each(|x| assert_near(ln_1p(x), x.ln_1p()));
    }

    #[test]
    fn edges_are_those_of_ieee() {
        let infinity = f64::INFINITY;
        assert_eq!([exp(0.0), exp(-infinity), exp(infinity)], [1.0, 0.0, infinity]);
        assert_eq!([ln(1.0), ln(0.0), ln(infinity)], [0.0, -infinity, infinity]);
        assert_eq!([pow(0.0, 0.0), pow(0.0, 0.5), pow(0.0, -1.0)], [1.0, 0.0, infinity]);
        assert_eq!([erfc(infinity), erfc(-infinity)], [0.0, 2.0]);
        let undefined = [exp(f64::NAN), ln(f64::NAN), ln(-1.0), ln_1p(-2.0), erfc(f64::NAN)];
        assert!(undefined.iter().all(|value| value.is_nan()));
    }

    #[test]
    fn ln_gamma_gives_factorials() {
        let mut ln_factorial = crate::ExactSum::new();
        for n in (1..300).map(f64::from) {
            let expected = ln_factorial.value();
            assert!((ln_gamma(n) - expected).abs() <= 2e-14 * expected.max(1.0), "{n}");
            ln_factorial.add(n.ln());
        }
        assert!((ln_gamma(0.5) - 0.5 * PI.ln()).abs() < 2e-14);
    }

    #[test]
    fn erfc_matches_the_c_library() {
        let table = [
            (-1.7, 1.9837904585907746),
            (0.01, 0.9887165844441503),
            (0.49, 0.4883317388114769),
            (0.5, 0.4795001221869535),
            (1.0, 0.15729920705028513),
            (2.3, 0.0011431765973566523),
            (6.2, 1.816675617238127e-18),
            (6.3, 5.124221687395715e-19),
            (11.1, 1.5665132986633388e-55),
            (26.1, 3.0812174933145936e-298),
        ];
        for (x, expected) in table {
            assert!((erfc(x) / expected - 1.0).abs() < 2e-15, "{x}: {:e}", erfc(x));
        }
    }

    #[test]
    fn vector_code_gives_the_bits_of_plain_code() {
        let mut values: Vec<f64> = steps(-750.0, 712.0).collect();
        let plain: Vec<f64> = values.iter().map(|&x| ln(std::hint::black_box(exp(x)))).collect();
        vectorised(
            #[inline(always)]
            || {
                for value in &mut values {
                    *value = ln(exp(*value));
                }
            },
        );
        assert_eq!(values, plain);
    }
}
