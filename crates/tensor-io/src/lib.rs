//! Read and write NumPy, torch and safetensors files without Python.

mod atomic;
mod error;
mod format;
mod matrix;
pub mod npy;
mod source;

use std::io::Write;

use boskage_tensor_core::tensor::{ByteOrder, TensorRef};
pub use boskage_tensor_core::tensor::{Layout, bf16, f16};
pub use boskage_tensor_core::{AsTensor, DType, Shape, Tensor};

pub use crate::atomic::{AtomicFile, replace_file};
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::format::Format;
pub use crate::matrix::{DenseMatrix, Matrix, read_matrix};
pub use crate::source::Access;

/// Writes the elements as every format here stores them: little-endian, in C order.
fn write_elements(writer: &mut dyn Write, tensor: &TensorRef<'_>) -> Result<()> {
    tensor.for_each_block(ByteOrder::Little, |block| Ok(writer.write_all(block)?))
}
