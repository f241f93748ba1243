//! `exp` and `ln` in single precision, with the same bits on every processor and graphics card.
//!
//! They are a macro so that a GPU crate can expand them as kernel code. Each expansion supplies the
//! primitives below, since compilers for graphics cards fuse `a * b + c` and may divide inexactly.

/// Expands to `larger`, `exp` and `ln`, each with the given attributes.
#[doc(hidden)]
#[macro_export]
macro_rules! math32_formulas {
    ($(#[$function:meta])*) => {
        /// The larger of two numbers.
        $(#[$function])*
        pub fn larger(a: f32, b: f32) -> f32 {
            select(a < b, b, a)
        }

        /// `e^x`, with `x` clamped to ±80 so that the result is a normal number.
        $(#[$function])*
        pub fn exp(x: f32) -> f32 {
            let x = -larger(-larger(x, -80.0f32), -80.0f32);
            let twos = floor(product(x, 1.442_695_1f32) + 0.5f32);
            // ln 2 in two parts; the first has so few bits that its product is exact.
            let rest = x - product(twos, 0.693_359_4f32) + product(twos, 2.121_944_4e-4f32);
            let mut sum = product(rest, 1.984_127e-4f32) + 1.388_888_9e-3f32;
            sum = product(rest, sum) + 8.333_334e-3f32;
            sum = product(rest, sum) + 4.166_666_8e-2f32;
            sum = product(rest, sum) + 0.166_666_67f32;
            sum = product(rest, sum) + 0.5f32;
            sum = product(rest, sum) + 1.0f32;
            sum = product(rest, sum) + 1.0f32;
            // Adding 1.5 * 2^23 + 127 leaves the biased exponent in the low bits.
            product(sum, from_bits(to_bits(twos + 12_583_039.0f32) << 23u32))
        }

        /// The natural logarithm of a positive normal number.
        $(#[$function])*
        #[allow(clippy::approx_constant, reason = "kernels take literals")]
        pub fn ln(x: f32) -> f32 {
            // Splits x into a power of two and a factor between the square roots of 1/2 and 2.
            let shifted = to_bits(x) + 0x004a_fb0du32;
            let twos = (shifted >> 23u32) as f32 - 127.0f32;
            let factor = from_bits((shifted & 0x007f_ffffu32) + 0x3f35_04f3u32);
            let ratio = quotient(factor - 1.0f32, factor + 1.0f32);
            let square = product(ratio, ratio);
            let mut sum = product(square, 0.222_222_22f32) + 0.285_714_3f32;
            sum = product(square, sum) + 0.4f32;
            sum = product(square, sum) + 0.666_666_7f32;
            sum = product(square, sum) + 2.0f32;
            product(ratio, sum) + product(twos, 0.693_147_2f32)
        }
    };
}

use host::{floor, from_bits, product, quotient, select, to_bits};

crate::math32_formulas!(#[inline(always)]);

/// The primitives as a processor computes them.
#[doc(hidden)]
pub mod host {
    /// `a * b`, rounded before anything is added to it.
    #[inline(always)]
    pub fn product(a: f32, b: f32) -> f32 {
        a * b
    }

    /// [`product`] in double precision.
    #[inline(always)]
    pub fn wide_product(a: f64, b: f64) -> f64 {
        a * b
    }

    /// `a / b`, correctly rounded.
    #[inline(always)]
    pub fn quotient(a: f32, b: f32) -> f32 {
        a / b
    }

    /// The square root, correctly rounded.
    #[inline(always)]
    pub fn root(x: f32) -> f32 {
        x.sqrt()
    }

    #[inline(always)]
    pub fn floor(x: f32) -> f32 {
        x.floor()
    }

    #[inline(always)]
    pub fn to_bits(x: f32) -> u32 {
        x.to_bits()
    }

    #[inline(always)]
    pub fn from_bits(bits: u32) -> f32 {
        f32::from_bits(bits)
    }

    #[inline(always)]
    pub fn wrapping_product(a: u32, b: u32) -> u32 {
        a.wrapping_mul(b)
    }

    #[inline(always)]
    pub fn select<T>(condition: bool, then: T, otherwise: T) -> T {
        if condition { then } else { otherwise }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_are_accurate_to_a_few_ulps() {
        for step in -7900..7900 {
            let x = step as f32 / 100.0;
            let exact = f64::from(x).exp();
            assert!((f64::from(exp(x)) / exact - 1.0).abs() < 3e-7, "exp({x})");
            let (y, exact) = (exact as f32, f64::from(exact as f32).ln());
            assert!((f64::from(ln(y)) - exact).abs() < 3e-7 * exact.abs().max(0.1), "ln({y})");
        }
    }
}
