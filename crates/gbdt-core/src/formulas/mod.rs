//! The arithmetic that decides a model, written once for every device.
//!
//! Each file holds a macro that expands to plain functions. They are expanded here for the host,
//! and another device expands them again with the attribute that turns Rust into its kernels.
//!
//! Invariant: the results are the same bits everywhere. Compilers for graphics cards fuse
//! `a * b + c` and may divide inexactly, so a rounded product that feeds a sum, and every `f32`
//! division or root, goes through a primitive of `math32::host`. Each expansion supplies its own.

mod gain;
mod loss;
mod rows;

use boskage_tensor_core::math32::host::*;
pub use boskage_tensor_core::math32::{exp, larger, ln};

crate::gain_formulas!(#[inline(always)]; #[derive(Clone, Copy, Debug)]);
crate::loss_formulas!(#[inline(always)]);
crate::row_formulas!(#[inline(always)]);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_positive_hessian_never_rounds_to_zero() {
        assert_eq!(hess_units(1e-16, 1024.0) as i64, 1);
        assert_eq!(hess_units(0.0, 1024.0) as i64, 0);
        assert_eq!(grad_units(-0.3, 8.0) as i64, -2);
    }

    #[test]
    fn row_draws_are_uniform_and_differ_between_trees() {
        let kept = |key: u32| (0..100_000).filter(move |&row| row_draw(key, row) < 0.25);
        assert!(kept(1).count().abs_diff(25_000) < 500);
        let both = kept(1).filter(|&row| row_draw(2, row) < 0.25).count();
        assert!(both.abs_diff(6_250) < 300, "{both}");
    }
}
