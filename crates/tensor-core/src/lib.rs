#![doc = include_str!("../README.md")]

/// The version of ndarray that this crate's arrays are of.
pub use ndarray;

// Arrays.
mod csr;
mod dtype;
mod shape;
#[cfg(feature = "tensor")]
pub mod tensor;
pub use csr::{Csr, CsrError, CsrView};
pub use dtype::{DType, UnknownDType};
pub use shape::{MAX_RANK, Shape, ShapeError};
#[cfg(feature = "tensor")]
pub use tensor::{AsTensor, Element, Tensor, TensorError};

// Tables.
pub mod batch;
pub mod calendar;
pub mod cell;
pub mod table;
pub use batch::{Batch, BatchSource};
pub use table::{
    Aligned, Field, Kind, Levels, MAX_LEVELS, Number, Schema, Table, TableBuilder, TableError,
};

// The same bits on any machine, thread and rank.
mod aft;
pub mod collective;
mod exact_sum;
pub mod math;
pub mod math32;
pub mod random;
pub mod simd;
pub use aft::AftDistribution;
pub use collective::{Collective, CollectiveError};
pub use exact_sum::ExactSum;

// The operating system.
#[cfg(feature = "atomic-file")]
pub mod atomic;
#[cfg(feature = "system")]
pub mod system;
