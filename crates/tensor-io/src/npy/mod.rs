//! NumPy's `.npy`: one array a file.
//!
//! To read part of a large file, [`map`] it and take [`Tensor::rows`] or [`Tensor::gather`].

mod append;
pub(crate) mod header;

use std::io::Write;
use std::path::Path;

use boskage_tensor_core::tensor::Layout;
use boskage_tensor_core::{AsTensor, Tensor};

pub use self::append::Appender;
use self::header::Header;
use crate::error::in_file;
use crate::source::Source;
use crate::{Access, Result, replace_file, write_elements};

/// Reads the array into memory.
///
/// # Errors
/// When the file is not npy, is damaged, or holds a type that tensors cannot.
pub fn read(path: impl AsRef<Path>) -> Result<Tensor> {
    let path = path.as_ref();
    in_file(path, || Ok(load(path, Access::InMemory)?.to_native()?))
}

/// Maps the array without reading it; see [`Access::Mapped`].
///
/// # Errors
/// As [`read`].
pub fn map(path: impl AsRef<Path>) -> Result<Tensor> {
    let path = path.as_ref();
    in_file(path, || load(path, Access::Mapped))
}

/// The type, shape and order of the array, from the header alone.
///
/// # Errors
/// As [`read`].
pub fn layout(path: impl AsRef<Path>) -> Result<Layout> {
    Ok(map(path)?.layout().clone())
}

/// The number of axes, from the header alone.
///
/// # Errors
/// As [`read`]; a torch file is one.
pub fn rank(path: impl AsRef<Path>) -> Result<usize> {
    Ok(layout(path)?.shape().rank())
}

fn load(path: &Path, access: Access) -> Result<Tensor> {
    let source = Source::open(path)?;
    let header = Header::read(&source.bytes()[..], source.bytes().len())?;
    let layout = header.supported_layout()?;
    let bytes = source.get(header.len..header.len + layout.span(), access)?;
    Ok(Tensor::new(layout, &bytes)?)
}

/// Replaces `path` atomically with the array, little-endian and in C order.
///
/// # Errors
/// When writing fails, or the type is `bfloat16`, which NumPy lacks.
pub fn write(path: impl AsRef<Path>, array: impl AsTensor) -> Result<()> {
    replace_file(path, |file| write_to(file, array))
}

/// As [`write`](fn@write), to any stream.
///
/// # Errors
/// As [`write`](fn@write).
pub fn write_to(mut writer: impl Write, array: impl AsTensor) -> Result<()> {
    let array = array.as_tensor()?;
    writer.write_all(&header::encode(array.layout().dtype(), array.layout().shape())?)?;
    write_elements(&mut writer, &array)
}
