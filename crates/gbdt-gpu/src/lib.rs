#![doc = include_str!("../README.md")]

mod check;
mod driver;
mod error;
mod gpu;
mod kernels;
mod learner;
mod matrix;
mod score;

pub use driver::{Timing, Usage};
pub use error::GpuError;
pub use gpu::{Api, Gpu};
