//! gbdt-core's formulas as kernel code, and the primitives that they rest on.
//!
//! Products need no guard: both drivers compile with fused multiply-adds forbidden.

use cubecl::prelude::*;

boskage_tensor_core::math32_formulas!(#[cube]);
boskage_gbdt_core::gain_formulas!(#[cube]; #[derive(CubeType, Clone, Copy)]);
boskage_gbdt_core::loss_formulas!(#[cube]);
boskage_gbdt_core::row_formulas!(#[cube]);

#[cube]
fn product(a: f32, b: f32) -> f32 {
    a * b
}

#[cube]
fn wide_product(a: f64, b: f64) -> f64 {
    a * b
}

/// Vulkan may divide `f32` inexactly. Rounding an `f64` quotient again gives the exact result.
#[cube]
pub fn quotient(a: f32, b: f32) -> f32 {
    (a as f64 / b as f64) as f32
}

#[cube]
fn root(x: f32) -> f32 {
    f64::sqrt(x as f64) as f32
}

#[cube]
fn floor(x: f32) -> f32 {
    f32::floor(x)
}

#[cube]
pub fn to_bits(x: f32) -> u32 {
    // The CUDA that CubeCL writes can reinterpret a variable, but not a constant.
    #[allow(unused_mut)]
    let mut variable = x;
    u32::reinterpret(variable)
}

#[cube]
pub fn from_bits(bits: u32) -> f32 {
    f32::reinterpret(bits)
}

#[cube]
fn wrapping_product(a: u32, b: u32) -> u32 {
    a * b
}
