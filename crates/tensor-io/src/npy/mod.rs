//! NumPy's `.npy`: one array a file.
//!
//! To read part of a large file, [`map`] it and take [`Tensor::rows`] or [`Tensor::gather`].

mod append;
pub(crate) mod header;
mod rows;

use std::io::Write;
use std::path::Path;

use boskage_tensor_core::tensor::Layout;
use boskage_tensor_core::{AsTensor, Tensor};

pub use self::append::Appender;
use self::header::Header;
pub use self::rows::Rows;
use crate::index::{Entry, Index, Region, Stored};
use crate::item::Item;
use crate::source::InputBytes;
use crate::{Access, Format, Result, replace_file};

/// Reads the array into memory.
///
/// # Errors
/// When the file is not npy, is damaged, or holds a type that tensors cannot.
pub fn read(path: impl AsRef<Path>) -> Result<Tensor> {
    crate::read(path, Format::Npy, Access::InMemory)
}

/// Maps the array without reading it; see [`Access::Mapped`].
///
/// # Errors
/// As [`read`].
pub fn map(path: impl AsRef<Path>) -> Result<Tensor> {
    crate::read(path, Format::Npy, Access::Mapped)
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

pub(crate) fn index(source: &InputBytes) -> Result<Index> {
    let len = source.bytes().len();
    let header = Header::read(&source.bytes()[..], len)?;
    let layout = header.supported_layout()?;
    let stored = Stored { layout, region: Region::Plain(0..len), offset: header.len };
    Ok(Index { entries: vec![Entry::new("", Ok(stored))], ..Index::default() })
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
    write_item(&mut writer, &Item::new("", array)?)
}

pub(crate) fn write_item(writer: &mut dyn Write, item: &Item<'_>) -> Result<()> {
    let header = header::encode(item.dtype, &item.shape);
    writer.write_all(&header.map_err(|error| error.in_entry(&item.name))?)?;
    item.write_elements(writer)
}
