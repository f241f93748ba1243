#![doc = include_str!("../README.md")]
// Each format needs only some of what they share.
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
mod atomic;
mod convert;
mod disk;
mod error;
mod file;
mod format;
mod index;
mod item;
mod matrix;
mod single;
mod source;

pub use boskage_tensor_core::tensor::{ByteOrder, Layout, bf16, f16};
pub use boskage_tensor_core::{AsTensor, Csr, CsrView, DType, Shape, Tensor, TensorError};

pub use crate::atomic::{AtomicFile, discard_unfinished, replace_file};
pub use crate::convert::Conversion;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::file::TensorFile;
pub use crate::format::Format;
pub use crate::index::{Entry, Value};
pub use crate::item::Compression;
pub use crate::matrix::{DenseMatrix, Matrix, read_matrix};
pub use crate::single::{copy_or_convert, read, save};
pub use crate::source::Access;
