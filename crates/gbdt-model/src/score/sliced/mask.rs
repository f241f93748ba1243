//! A bit, a number or a value for each row of a block.
//!
//! Row `16 * v + l` is lane `l` of vector `v`, and bit `v` of a mask's lane `l`. Bits thus move
//! between masks and vectors without crossing lanes, in plain loops that every target vectorises.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::{Pod, Zeroable};

use crate::search::{LANES, VECTORS, lanes};

pub(in crate::score) const BLOCK: usize = LANES * VECTORS;

/// A set of rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Mask(pub [u32; LANES]);

/// A whole number for each row.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Numbers(pub [[u32; LANES]; VECTORS]);

/// A real number for each row.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Values(pub [[f32; LANES]; VECTORS]);

impl Mask {
    pub const NONE: Self = Self([0; LANES]);
    pub const ALL: Self = Self([u32::MAX; LANES]);

    #[inline(always)]
    pub fn insert(&mut self, row: usize) {
        self.0[row % LANES] |= 1 << (row / LANES);
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == Self::NONE.0
    }

    /// `yes` for the rows of this set, and `no` for the others.
    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        (self & yes) | (!self & no)
    }
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(lanes(|lane| self.0[lane].$method(other.0[lane])))
            }
        }
    )*};
}
lane_by_lane!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for Mask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}

/// Turns eight masks, each one bit of a byte per row, into the bytes; see [`byte_vector`].
#[inline(always)]
pub(super) fn transpose(mut planes: [Mask; 8]) -> [Mask; 8] {
    // The recursive block swap of Hacker's Delight, section 7-3.
    #[inline(always)]
    fn swap_blocks(planes: &mut [Mask; 8], size: usize, low_bits: u32, firsts: [usize; 4]) {
        for first in firsts {
            let (low, high) = (planes[first].0, planes[first + size].0);
            planes[first] = Mask(lanes(|l| (low[l] & low_bits) | (high[l] << size & !low_bits)));
            planes[first + size] =
                Mask(lanes(|l| (low[l] >> size & low_bits) | (high[l] & !low_bits)));
        }
    }
    swap_blocks(&mut planes, 4, 0x0f0f_0f0f, [0, 1, 2, 3]);
    swap_blocks(&mut planes, 2, 0x3333_3333, [0, 1, 4, 5]);
    swap_blocks(&mut planes, 1, 0x5555_5555, [0, 2, 4, 6]);
    planes
}

/// The bytes of one vector's rows, out of what [`transpose`] returned.
#[inline(always)]
pub(super) fn byte_vector(bytes: &[Mask; 8], vector: usize) -> [u32; LANES] {
    lanes(|lane| bytes[vector % 8].0[lane] >> (vector / 8 * 8) & 0xff)
}
