//! The two widths of a histogram cell.
//!
//! Most nodes are light enough that gradient and hessian fit 32 bits each, and one 8-byte add
//! serves both. Which width holds a sum never changes it.

use std::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};

use super::intrinsics::{MAX_TRUNCATED, prefix_sums};
use crate::device::Sum;
use crate::simd::Simd;

/// Rows fit a [`NarrowSum`] cell while their mass, the sum of each one's larger magnitude, is below
/// this. A gradient that was clamped on its way to 32 bits reaches it, and so is noticed.
pub(super) const NARROW_MASS: u64 = MAX_TRUNCATED as u64;

pub(super) trait HistogramCell:
    Pod + Default + PartialEq + Add<Output = Self> + Sub<Output = Self> + Send
{
    /// What [`approximate`](Self::approximate) multiplies by, so that a cube of its results fits an `f32`.
    const APPROXIMATE_SCALE: f32;

    fn of(sum: Sum) -> Self;

    fn sum(self) -> Sum;

    /// Writes the prefix sums of a feature's cells, and clears the cells.
    #[inline(always)]
    fn prefix_sums(cells: &mut [Self], prefix: &mut [Self], _simd: Simd) {
        let mut sum = Self::default();
        for (cell, prefix) in cells.iter_mut().zip(prefix) {
            sum = sum + std::mem::take(cell);
            *prefix = sum;
        }
    }

    /// The gradient and hessian of `self - other`, scaled and rounded.
    fn approximate(&self, other: &Self) -> (f32, f32);
}

/// The gradient in the high half, and the hessian in the low. A hessian is never negative, so it never borrows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct NarrowSum(i64);

impl NarrowSum {
    #[inline(always)]
    pub(super) fn new(grad: i32, hess: i32) -> Self {
        Self(i64::from(grad) << 32 | i64::from(hess as u32))
    }

    /// Written as two numbers, for the reason of [`halves`](Self::halves).
    #[inline(always)]
    pub(super) fn set(&mut self, grad: i32, hess: i32) {
        let [first, second]: &mut [i32; 2] = bytemuck::cast_mut(self);
        (*first, *second) =
            if cfg!(target_endian = "little") { (hess, grad) } else { (grad, hess) };
    }

    /// Read as two numbers, since a loop that holds an `i64` gets vectors of half the length.
    #[inline(always)]
    fn halves(&self) -> (i32, i32) {
        let [first, second]: &[i32; 2] = bytemuck::cast_ref(self);
        if cfg!(target_endian = "little") { (*second, *first) } else { (*first, *second) }
    }
}

impl Add for NarrowSum {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for NarrowSum {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl HistogramCell for NarrowSum {
    const APPROXIMATE_SCALE: f32 = 1.0;

    #[inline(always)]
    fn of(sum: Sum) -> Self {
        Self::new(sum.grad as i32, sum.hess as i32)
    }

    #[inline(always)]
    fn sum(self) -> Sum {
        Sum { grad: self.0 >> 32, hess: (self.0 as i32).into() }
    }

    #[inline(always)]
    fn prefix_sums(cells: &mut [Self], prefix: &mut [Self], simd: Simd) {
        prefix_sums(simd, bytemuck::cast_slice_mut(cells), bytemuck::cast_slice_mut(prefix));
    }

    #[inline(always)]
    fn approximate(&self, other: &Self) -> (f32, f32) {
        let (grad, hess) = self.halves();
        let (other_grad, other_hess) = other.halves();
        (grad.wrapping_sub(other_grad) as f32, hess.wrapping_sub(other_hess) as f32)
    }
}

impl HistogramCell for Sum {
    const APPROXIMATE_SCALE: f32 = 1.0 / (1u64 << 31) as f32;

    #[inline(always)]
    fn of(sum: Sum) -> Self {
        sum
    }

    #[inline(always)]
    fn sum(self) -> Sum {
        self
    }

    #[inline(always)]
    fn approximate(&self, other: &Self) -> (f32, f32) {
        let Self { grad, hess } = *self - *other;
        (grad as f32 * Self::APPROXIMATE_SCALE, hess as f32 * Self::APPROXIMATE_SCALE)
    }
}
