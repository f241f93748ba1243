#![doc = include_str!("../README.md")]
// A build with only some formats leaves part of the shared code unused.
#![cfg_attr(
    not(all(feature = "npz", feature = "safetensors", feature = "torch")),
    allow(dead_code)
)]

pub mod npy;
#[cfg(feature = "npz")]
pub mod npz;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "torch")]
pub mod torch;

#[cfg(any(feature = "npz", feature = "torch"))]
mod archive;
mod convert;
mod error;
mod file;
mod format;
mod index;
mod item;
mod matrix;
mod replace;
mod shards;
mod single;
mod source;

pub use boskage_tensor_core::tensor::{ByteOrder, F8E4M3, F8E5M2, Layout, bf16, f16};
pub use boskage_tensor_core::{AsTensor, Csr, CsrView, DType, Shape, Tensor, TensorError};
/// The version of ndarray that this crate's arrays are of.
pub use ndarray;

pub use crate::convert::Conversion;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::file::TensorFile;
pub use crate::format::Format;
pub use crate::index::{Entry, Value};
pub use crate::item::Compression;
pub use crate::matrix::{DenseMatrix, Matrix, read_matrix};
pub use crate::replace::replace_file;
pub use crate::single::{copy_or_convert, read, save};
pub use crate::source::Access;
pub use boskage_tensor_core::atomic::{AtomicFile, discard_unfinished};
