#![doc = include_str!("../README.md")]

pub mod batch;
pub use batch::{Batch, BatchSource};

pub mod collective;
pub use collective::{Collective, CollectiveError};

mod csr;
pub use csr::{Csr, CsrError, CsrView};

mod exact_sum;
pub use exact_sum::ExactSum;

pub mod math;

pub mod random;

mod schema;
pub use schema::{Field, Kind, Levels, MAX_LEVELS, Schema};

pub mod simd;

mod table;
pub use table::{Aligned, Table, TableBuilder, TableError};

mod dtype;
pub use dtype::{DType, UnknownDType};

mod shape;
pub use shape::{MAX_RANK, Shape, ShapeError};

pub mod tensor;
pub use tensor::{AsTensor, Element, Tensor, TensorError};
