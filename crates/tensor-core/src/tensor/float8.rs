//! The two 8-bit floats of the Open Compute Project, for storage only: they have no arithmetic.

use std::fmt;

use bytemuck::{Pod, Zeroable};

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;

/// How the seven bits after the sign are read.
struct Encoding {
    fraction_bits: i32,
    /// That of the least normal number, which the subnormal ones share.
    least_exponent: i32,
    /// The first code past the finite ones: infinity, or NaN if the type has none.
    overflow: u8,
}

impl Encoding {
    #[inline]
    fn decode(&self, bits: u8) -> f32 {
        let code = bits & !SIGN;
        let magnitude = if code < self.overflow {
            let doublings = (i32::from(code >> self.fraction_bits) - 1).max(0);
            let steps = i32::from(code) - (doublings << self.fraction_bits);
            (f64::from(steps) * two_to(self.least_exponent + doublings - self.fraction_bits)) as f32
        } else if code == self.overflow && code != NAN {
            f32::INFINITY
        } else {
            f32::NAN
        };
        if bits & SIGN == 0 { magnitude } else { -magnitude }
    }

    #[inline]
    fn encode(&self, value: f32) -> u8 {
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        if value.is_nan() {
            return sign | NAN;
        }
        let exponent = ((value.abs().to_bits() >> 23) as i32 - 127).max(self.least_exponent);
        let steps = f64::from(value.abs()) * two_to(self.fraction_bits - exponent);
        // A fraction that rounds up to 1 carries into the exponent by itself.
        let first_code = (exponent - self.least_exponent) << self.fraction_bits;
        let code = f64::from(first_code) + steps.round_ties_even();
        sign | (code as u8).min(self.overflow)
    }
}

#[inline]
fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

macro_rules! float8 {
    ($(#[$doc:meta])* $name:ident: $encoding:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            /// The nearest value, with ties to even.
            #[inline]
            pub fn from_f32(value: f32) -> Self {
                Self($encoding.encode(value))
            }

            /// The same value.
            #[inline]
            pub fn to_f32(self) -> f32 {
                $encoding.decode(self.0)
            }
        }

        impl From<$name> for f64 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f32().into()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }
    };
}

float8! {
    /// torch's `float8_e4m3fn`. It has no infinity, so what rounds past 448 becomes NaN.
    F8E4M3: Encoding { fraction_bits: 3, least_exponent: -6, overflow: NAN }
}

float8! {
    /// torch's `float8_e5m2`, which is the high byte of an `f16` and reaches 57,344.
    F8E5M2: Encoding { fraction_bits: 2, least_exponent: -14, overflow: 0x7c }
}
