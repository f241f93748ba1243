//! The two widths of a histogram cell.
//!
//! Most nodes are light enough that gradient and hessian fit 32 bits each, and one 8-byte add
//! serves both. Which width holds a sum never changes it.

use std::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};

use super::intrinsics::running_sums;
use crate::device::Sum;
use crate::simd::Simd;

/// Rows fit a [`Narrow`] cell while their mass, the sum of each one's larger magnitude, is below
/// this: the largest `f32` that fits an `i32`.
pub(super) const NARROW_MASS: u64 = (1 << 31) - 128;

pub(super) trait Cell:
    Pod + Default + PartialEq + Add<Output = Self> + Sub<Output = Self> + Send
{
    /// What [`rough`](Self::rough) multiplies by, so that a cube of its results fits an `f32`.
    const ROUGH_SCALE: f32;

    fn of(sum: Sum) -> Self;

    fn sum(self) -> Sum;

    /// Clears a lane's cells, and writes for each the sum of those up to it.
    #[inline(always)]
    fn run_up(cells: &mut [Self], running: &mut [Self], _simd: Simd) {
        let mut sum = Self::default();
        for (cell, running) in cells.iter_mut().zip(running) {
            sum = sum + std::mem::take(cell);
            *running = sum;
        }
    }

    /// The gradient and hessian of `self - other`, scaled and rounded.
    fn rough(&self, other: &Self) -> (f32, f32);
}

/// The gradient above the hessian. A hessian is never negative, so it never borrows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Narrow(i64);

impl Narrow {
    #[inline(always)]
    pub(super) fn new(grad: i32, hess: i32) -> Self {
        Self(i64::from(grad) << 32 | i64::from(hess as u32))
    }

    /// Read as two numbers, since a loop that holds an `i64` gets vectors of half the length.
    #[inline(always)]
    fn halves(&self) -> (i32, i32) {
        let [first, second]: &[i32; 2] = bytemuck::cast_ref(self);
        if cfg!(target_endian = "little") { (*second, *first) } else { (*first, *second) }
    }
}

impl Add for Narrow {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Narrow {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Cell for Narrow {
    const ROUGH_SCALE: f32 = 1.0;

    #[inline(always)]
    fn of(sum: Sum) -> Self {
        Self::new(sum.grad as i32, sum.hess as i32)
    }

    #[inline(always)]
    fn sum(self) -> Sum {
        Sum { grad: self.0 >> 32, hess: (self.0 as i32).into() }
    }

    #[inline(always)]
    fn run_up(cells: &mut [Self], running: &mut [Self], simd: Simd) {
        running_sums(simd, bytemuck::cast_slice_mut(cells), bytemuck::cast_slice_mut(running));
    }

    #[inline(always)]
    fn rough(&self, other: &Self) -> (f32, f32) {
        let (this, other) = (self.halves(), other.halves());
        (this.0.wrapping_sub(other.0) as f32, this.1.wrapping_sub(other.1) as f32)
    }
}

impl Cell for Sum {
    const ROUGH_SCALE: f32 = 1.0 / (1u64 << 31) as f32;

    #[inline(always)]
    fn of(sum: Sum) -> Self {
        sum
    }

    #[inline(always)]
    fn sum(self) -> Sum {
        self
    }

    #[inline(always)]
    fn rough(&self, other: &Self) -> (f32, f32) {
        let Self { grad, hess } = *self - *other;
        (grad as f32 * Self::ROUGH_SCALE, hess as f32 * Self::ROUGH_SCALE)
    }
}
