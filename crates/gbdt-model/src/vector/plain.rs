//! Vectors as plain loops, for every target.

use std::ops::{BitAnd, BitOr, BitXor};

use bytemuck::{Pod, Zeroable, cast};

use super::{BYTES, LANES, Vector};

/// Also the form in which vectors are stored between kernels.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Plain(pub [u32; LANES]);

/// `array::from_fn`, but certain to be inlined into the caller's instruction set.
#[inline(always)]
fn each<T: Zeroable + Copy, const N: usize>(mut value: impl FnMut(usize) -> T) -> [T; N] {
    let mut all = [T::zeroed(); N];
    for (at, place) in all.iter_mut().enumerate() {
        *place = value(at);
    }
    all
}

impl Plain {
    #[inline(always)]
    fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane])
    }
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Plain {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each(|lane| self.0[lane].$method(other.0[lane])))
            }
        }
    )*};
}
lane_by_lane!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Vector for Plain {
    #[inline(always)]
    fn splat(lane: u32) -> Self {
        Self([lane; LANES])
    }

    #[inline(always)]
    fn from_quads(quads: [[f32; 4]; 4]) -> Self {
        cast(quads)
    }

    #[inline(always)]
    fn and_not(self, other: Self) -> Self {
        Self(each(|lane| !self.0[lane] & other.0[lane]))
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(each(|lane| self.0[lane] << bits))
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(each(|lane| self.0[lane] >> bits))
    }

    #[inline(always)]
    fn wrapping_sub(self, other: Self) -> Self {
        Self(each(|lane| self.0[lane].wrapping_sub(other.0[lane])))
    }

    #[inline(always)]
    fn add_floats(self, other: Self) -> Self {
        Self(each(|lane| (self.float(lane) + other.float(lane)).to_bits()))
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        Self(each(|lane| u32::from(self.float(lane) >= other.float(lane)).wrapping_neg()))
    }

    #[inline(always)]
    fn count_at_least(self, other: Self) -> u32 {
        self.at_least(other).0.iter().map(|lane| lane & 1).sum()
    }

    #[inline(always)]
    fn bytes_above(self, other: Self) -> Self {
        let [own, other]: [[i8; BYTES]; 2] = cast([self, other]);
        cast(each::<_, BYTES>(|at| -i8::from(own[at] > other[at])))
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        let both = [self.0, other.0];
        let from = |first: usize| Self(each(|at| both[at % 2][at / 4 * 4 + first + at % 4 / 2]));
        [from(0), from(2)]
    }

    #[inline(always)]
    fn gather(&self, table: &[f32]) -> Self {
        let last = table.len().checked_sub(1).expect("a table has an entry");
        // The mask changes no valid position, and spares a check of each.
        Self(each(|lane| table[self.0[lane] as usize & last].to_bits()))
    }

    #[inline(always)]
    fn look_up_bytes(self, table: &[[u8; 16]]) -> Self {
        let positions: [u8; BYTES] = cast(self);
        cast(each::<_, BYTES>(|at| table.as_flattened()[usize::from(positions[at])]))
    }
}
