//! The Rust type of each [`DType`], and checked conversion between them.

use bytemuck::{CheckedBitPattern, NoUninit};
use half::{bf16, f16};

use self::private::{Convert, Number};
use super::{F8E4M3, F8E5M2};
use crate::DType;

/// A Rust type that tensors can hold.
pub trait Element: NoUninit + CheckedBitPattern + Send + Sync + Convert {
    /// Its run-time name.
    const DTYPE: DType;
}

mod private {
    /// Holds any element exactly.
    #[derive(Clone, Copy)]
    pub enum Number {
        Signed(i64),
        Unsigned(u64),
        Float(f64),
    }

    pub trait Convert: Sized {
        /// Reads native-order bytes, which need not be aligned.
        fn from_bytes(bytes: &[u8]) -> Self;
        fn widen(self) -> Number;
        /// `None` when the value is out of range, or would change and `may_round` is off.
        fn narrow(number: Number, may_round: bool) -> Option<Self>;
    }
}

impl Number {
    #[inline]
    fn as_integer(self) -> Option<i128> {
        match self {
            Self::Signed(value) => Some(value.into()),
            Self::Unsigned(value) => Some(value.into()),
            // The cast saturates, far outside the range of every element type.
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }

    /// Whether the float `rounded` may stand for this number.
    #[inline]
    fn accepts(self, rounded: f64, may_round: bool) -> bool {
        match self {
            Self::Float(value) if !value.is_finite() => value.is_nan() || value == rounded,
            _ if may_round => rounded.is_finite(),
            Self::Float(value) => value == rounded,
            integer => integer.as_integer() == Some(rounded as i128),
        }
    }
}

macro_rules! integers {
    ($($type:ty: $dtype:ident, $kind:ident;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl Convert for $type {
            #[inline]
            fn from_bytes(bytes: &[u8]) -> Self {
                bytemuck::pod_read_unaligned(bytes)
            }

            #[inline]
            fn widen(self) -> Number {
                Number::$kind(self.into())
            }

            #[inline]
            fn narrow(number: Number, _may_round: bool) -> Option<Self> {
                number.as_integer()?.try_into().ok()
            }
        }
    )*};
}

integers! {
    i8: I8, Signed; i16: I16, Signed; i32: I32, Signed; i64: I64, Signed;
    u8: U8, Unsigned; u16: U16, Unsigned; u32: U32, Unsigned; u64: U64, Unsigned;
}

macro_rules! floats {
    ($($type:ty: $dtype:ident, |$value:ident| $nearest:expr;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl Convert for $type {
            #[inline]
            fn from_bytes(bytes: &[u8]) -> Self {
                bytemuck::pod_read_unaligned(bytes)
            }

            #[inline]
            fn widen(self) -> Number {
                Number::Float(self.into())
            }

            #[inline]
            #[allow(clippy::unnecessary_cast, reason = "one expression serves three types")]
            fn narrow(number: Number, may_round: bool) -> Option<Self> {
                let rounded = match number {
                    Number::Signed($value) => $nearest,
                    Number::Unsigned($value) => $nearest,
                    Number::Float($value) => $nearest,
                };
                number.accepts(rounded.into(), may_round).then_some(rounded)
            }
        }
    )*};
}

// The short floats round by way of `f32`, as torch does, which gives one result on every CPU.
floats! {
    F8E4M3: F8E4M3, |value| F8E4M3::from_f32(value as f32);
    F8E5M2: F8E5M2, |value| F8E5M2::from_f32(value as f32);
    f16: F16, |value| f16::from_f32(value as f32);
    bf16: BF16, |value| bf16::from_f32(value as f32);
    f32: F32, |value| value as f32;
    f64: F64, |value| value as f64;
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

impl Convert for bool {
    #[inline]
    fn from_bytes(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }

    #[inline]
    fn widen(self) -> Number {
        Number::Unsigned(self.into())
    }

    #[inline]
    fn narrow(number: Number, _may_round: bool) -> Option<Self> {
        number.as_integer().filter(|value| matches!(value, 0 | 1)).map(|value| value == 1)
    }
}

/// `$function` for the Rust type of `$dtype`.
macro_rules! for_dtype {
    ($dtype:expr, $function:ident) => {
        match $dtype {
            DType::Bool => $function::<bool>,
            DType::I8 => $function::<i8>,
            DType::I16 => $function::<i16>,
            DType::I32 => $function::<i32>,
            DType::I64 => $function::<i64>,
            DType::U8 => $function::<u8>,
            DType::U16 => $function::<u16>,
            DType::U32 => $function::<u32>,
            DType::U64 => $function::<u64>,
            DType::F16 => $function::<f16>,
            DType::BF16 => $function::<bf16>,
            DType::F32 => $function::<f32>,
            DType::F64 => $function::<f64>,
            DType::F8E4M3 => $function::<F8E4M3>,
            DType::F8E5M2 => $function::<F8E5M2>,
        }
    };
}

/// One conversion of native-order elements.
#[derive(Clone, Copy)]
pub(super) struct Cast {
    pub from: DType,
    pub to: DType,
    pub may_round: bool,
}

impl Cast {
    /// Fills `target` from `source`, or gives the position and text of the first misfit.
    ///
    /// Going through [`Number`] takes a loop per type rather than one per pair of types.
    pub fn apply(self, source: &[u8], target: &mut [u8]) -> Result<(), (usize, String)> {
        const STEP: usize = 512;
        // Models take `f32`, so this conversion has loops of its own, which vectorise.
        if self.to == DType::F32
            && self.may_round
            && for_dtype!(self.from, round_all)(source, target)
        {
            return Ok(());
        }
        let (widen, narrow) = (for_dtype!(self.from, widen_all), for_dtype!(self.to, narrow_all));
        let mut numbers = Vec::with_capacity(STEP);
        let targets = target.chunks_mut(STEP * self.to.size());
        for (step, (from, to)) in source.chunks(STEP * self.from.size()).zip(targets).enumerate() {
            widen(from, &mut numbers);
            narrow(&numbers, to, self.may_round).map_err(|at| {
                let text = match numbers[at] {
                    Number::Signed(value) => value.to_string(),
                    Number::Unsigned(value) => value.to_string(),
                    Number::Float(value) => format!("{value:?}"),
                };
                (step * STEP + at, text)
            })?;
        }
        Ok(())
    }
}

/// Rounds to `f32`, and says whether it met no infinity, which might be an overflow.
fn round_all<T: Element>(source: &[u8], target: &mut [u8]) -> bool {
    let mut any_infinite = false;
    for (from, to) in source.chunks_exact(size_of::<T>()).zip(target.as_chunks_mut().0) {
        let rounded = match T::from_bytes(from).widen() {
            Number::Signed(value) => value as f32,
            Number::Unsigned(value) => value as f32,
            Number::Float(value) => value as f32,
        };
        any_infinite |= rounded.is_infinite();
        *to = rounded.to_ne_bytes();
    }
    !any_infinite
}

fn widen_all<T: Element>(bytes: &[u8], numbers: &mut Vec<Number>) {
    numbers.clear();
    numbers.extend(bytes.chunks_exact(size_of::<T>()).map(|bytes| T::from_bytes(bytes).widen()));
}

fn narrow_all<T: Element>(numbers: &[Number], to: &mut [u8], may_round: bool) -> Result<(), usize> {
    for (at, (&number, to)) in numbers.iter().zip(to.chunks_exact_mut(size_of::<T>())).enumerate() {
        to.copy_from_slice(bytemuck::bytes_of(&T::narrow(number, may_round).ok_or(at)?));
    }
    Ok(())
}
