//! A bit for each row of a block.
//!
//! Row `16 * v + l` is lane `l` of vector `v`, and bit `v` of a mask's lane `l`. Bits thus move
//! between masks and vectors without crossing lanes.

use crate::search::VECTORS;
use crate::vector::{LANES, Vector};

pub(in crate::score) const BLOCK: usize = LANES * VECTORS;

/// A vector as a set of rows.
pub(super) trait Mask: Vector {
    #[inline(always)]
    fn none() -> Self {
        Self::splat(0)
    }

    #[inline(always)]
    fn all() -> Self {
        Self::splat(u32::MAX)
    }

    #[inline(always)]
    fn others(self) -> Self {
        self ^ Self::all()
    }

    #[inline(always)]
    fn insert(&mut self, row: usize) {
        bytemuck::cast_mut::<_, [u32; LANES]>(self)[row % LANES] |= 1 << (row / LANES);
    }
}

impl<V: Vector> Mask for V {}

/// Turns eight masks, each one bit of a byte per row, into the bytes; see [`for_each_vector`].
#[inline(always)]
pub(super) fn transpose<V: Vector>(mut planes: [V; 8]) -> [V; 8] {
    // The recursive block swap of Hacker's Delight, section 7-3.
    #[inline(always)]
    fn swap_blocks<V: Vector>(planes: &mut [V; 8], size: u32, low_bits: u32, firsts: [usize; 4]) {
        let low_bits = V::splat(low_bits);
        for first in firsts {
            let second = first + size as usize;
            let (low, high) = (planes[first], planes[second]);
            planes[first] = low_bits.select(low, high.shift_left(size));
            planes[second] = low_bits.select(low.shift_right(size), high);
        }
    }
    swap_blocks(&mut planes, 4, 0x0f0f_0f0f, [0, 1, 2, 3]);
    swap_blocks(&mut planes, 2, 0x3333_3333, [0, 1, 4, 5]);
    swap_blocks(&mut planes, 1, 0x5555_5555, [0, 2, 4, 6]);
    planes
}

/// Gives `visit` each vector's index and the bytes of its rows, out of what [`transpose`] returned.
#[inline(always)]
pub(super) fn for_each_vector<V: Vector>(bytes: [V; 8], mut visit: impl FnMut(usize, V)) {
    for byte in 0..4 {
        for (at, bytes) in bytes.iter().enumerate() {
            visit(8 * byte + at, bytes.shift_right(8 * byte as u32) & V::splat(0xff));
        }
    }
}

/// The reverse: a mask for each bit of one byte of the rows' numbers.
#[inline(always)]
pub(super) fn bit_planes<V: Vector>(numbers: &[V; VECTORS], byte: u32) -> [V; 8] {
    let mut bytes = [V::none(); 8];
    for (at, bytes) in bytes.iter_mut().enumerate() {
        for place in 0..4 {
            let own = numbers[8 * place + at].shift_right(8 * byte) & V::splat(0xff);
            *bytes = *bytes | own.shift_left(8 * place as u32);
        }
    }
    transpose(bytes)
}
