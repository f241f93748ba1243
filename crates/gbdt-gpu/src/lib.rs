#![doc = include_str!("../README.md")]

mod check;
mod driver;
mod error;
mod gpu;
mod kernels;
mod learner;
mod matrix;
mod score;

pub use boskage_gbdt_core as gbdt_core;
pub use boskage_gbdt_core::device::Device;
pub use boskage_gbdt_core::model::Accelerator;
pub use boskage_gbdt_core::{GpuApi, GpuRequest};
pub use driver::{Timing, Usage};
pub use error::GpuError;
pub use gpu::Gpu;
