//! Vectors of 64 bytes, for loops that are written once and compiled for each instruction set.
//!
//! The compiler turns short plain loops into vector instructions only at `opt-level = 3`, and never
//! finds a permute. So the few operations that scoring and binning need are spelt out for x86-64.

mod plain;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::{BitAnd, BitOr, BitXor};

use boskage_tensor_core::simd::Simd;
use bytemuck::Pod;

pub(crate) use plain::Plain;

/// The lanes of a vector, each of 32 bits.
pub const LANES: usize = 16;
/// The same vector's bytes.
pub(crate) const BYTES: usize = 4 * LANES;
/// How many entries must be readable from the start of a table, however few are used.
pub(crate) const MIN_TABLE: usize = 32;

/// Work that is generic over the vector. [`run`](Kernel::run) and all that it calls in its hot loops
/// must be `#[inline(always)]`, or each operation becomes a call.
pub(crate) trait Kernel: Sized {
    type Output;

    fn run<V: Vector>(self) -> Self::Output;

    /// Runs with the vectors of this instruction set.
    #[inline]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn run_on(self, simd: Simd) -> Self::Output {
        #[cfg(target_arch = "x86_64")]
        return x86::run(simd, self);
        #[cfg(not(target_arch = "x86_64"))]
        self.run::<Plain>()
    }
}

/// Every kind has the size and alignment of [`Plain`], so their slices can be cast to each other.
/// A comparison gives all ones where it holds, and else zeros.
pub(crate) trait Vector:
    Pod + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    fn splat(lane: u32) -> Self;

    fn from_quads(quads: [[f32; 4]; 4]) -> Self;

    /// The bits of `other` that are not set here.
    fn and_not(self, other: Self) -> Self;

    fn shift_left(self, bits: u32) -> Self;

    fn shift_right(self, bits: u32) -> Self;

    fn wrapping_sub(self, other: Self) -> Self;

    fn add_floats(self, other: Self) -> Self;

    /// Compares the lanes as floats.
    fn at_least(self, other: Self) -> Self;

    /// How many lanes that comparison holds in.
    fn count_at_least(self, other: Self) -> u32;

    /// Compares the bytes as signed numbers.
    fn bytes_above(self, other: Self) -> Self;

    /// Within each four lanes, takes turns between the two vectors' first pairs, and their second pairs.
    fn interleave(self, other: Self) -> [Self; 2];

    /// The table's entry at each byte, which must be a position in it.
    fn look_up_bytes(self, table: &[[u8; 16]]) -> Self;

    /// The table's entry at each lane, by one load each. Its length must be a power of two.
    fn gather(&self, table: &[f32]) -> Self;

    /// Gives `receive` each vector with its index and the table's entries at its lanes, which must
    /// be below `2^bits`. A small table stays in registers meanwhile.
    #[inline(always)]
    fn look_up(
        table: &[f32],
        bits: u32,
        positions: &mut [Self],
        receive: impl FnMut(usize, &mut Self, Self),
    ) {
        gather_each(&table[..1 << bits], positions, receive);
    }

    /// Any other 64 bytes as a vector.
    #[inline(always)]
    fn of<T: Pod>(values: T) -> Self {
        bytemuck::must_cast(values)
    }

    /// Sets `bits` in the lanes where `value` is [at least](Vector::at_least) `threshold`.
    #[inline(always)]
    fn or_where_at_least(self, bits: Self, value: Self, threshold: Self) -> Self {
        self | (value.at_least(threshold) & bits)
    }

    /// The bits of `yes` where this is set, and else those of `no`.
    #[inline(always)]
    fn select(self, yes: Self, no: Self) -> Self {
        (self & yes) | self.and_not(no)
    }
}

#[inline(always)]
fn gather_each<V: Vector>(table: &[f32], all: &mut [V], mut receive: impl FnMut(usize, &mut V, V)) {
    for (index, positions) in all.iter_mut().enumerate() {
        let entries = positions.gather(table);
        receive(index, positions, entries);
    }
}
