//! The arithmetic that decides a model, written once for every device.
//!
//! Each file holds a macro that expands to plain functions. They are expanded here for the host,
//! and another device expands them again with the attribute that turns Rust into its kernels.
//!
//! Invariant: the results are the same bits everywhere. Compilers for graphics cards fuse
//! `a * b + c` and may divide inexactly, so a rounded product that feeds a sum, and every `f32`
//! division or root, goes through one of the primitives below. Each expansion supplies its own.

mod gain;
mod loss;
mod rows;

crate::gain_formulas!(#[inline(always)]; #[derive(Clone, Copy, Debug)]);
crate::loss_formulas!(#[inline(always)]);
crate::row_formulas!(#[inline(always)]);

/// `a * b`, rounded before anything is added to it.
#[inline(always)]
fn product(a: f32, b: f32) -> f32 {
    a * b
}

/// [`product`] in double precision.
#[inline(always)]
fn wide_product(a: f64, b: f64) -> f64 {
    a * b
}

/// `a / b`, correctly rounded.
#[inline(always)]
fn quotient(a: f32, b: f32) -> f32 {
    a / b
}

/// The square root, correctly rounded.
#[inline(always)]
fn root(x: f32) -> f32 {
    x.sqrt()
}

#[inline(always)]
fn floor(x: f32) -> f32 {
    x.floor()
}

#[inline(always)]
fn to_bits(x: f32) -> u32 {
    x.to_bits()
}

#[inline(always)]
fn from_bits(bits: u32) -> f32 {
    f32::from_bits(bits)
}

#[inline(always)]
fn wrapping_product(a: u32, b: u32) -> u32 {
    a.wrapping_mul(b)
}

#[inline(always)]
fn select<T>(condition: bool, then: T, otherwise: T) -> T {
    if condition { then } else { otherwise }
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
