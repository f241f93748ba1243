//! The files of `torch.save`. Read one with [`TensorFile`](crate::TensorFile).
//!
//! The reader recognises tensors and plain containers and runs nothing. What is written opens
//! with `torch.load(weights_only=True, mmap=True)`.

mod numpy;
mod opcode;
mod pickle;
mod read;
mod storage;
mod tensor;
mod walk;
mod write;

use std::io::{Seek, Write};
use std::path::Path;

pub(crate) use self::read::{index_legacy, index_zip};
pub(crate) use self::write::write_items;
use crate::item::Item;
use crate::{AsTensor, Result, replace_file};

/// Replaces `path` atomically with one bare tensor, in C order.
///
/// # Errors
/// When writing fails.
pub fn write(path: impl AsRef<Path>, tensor: impl AsTensor) -> Result<()> {
    replace_file(path, |file| write_to(file, tensor))
}

/// As [`write`](fn@write), to any stream that can seek.
///
/// # Errors
/// When writing fails.
pub fn write_to(writer: impl Write + Seek, tensor: impl AsTensor) -> Result<()> {
    write_items(writer, &[Item::new("", tensor)?], true)
}

/// Replaces `path` atomically with a state dict, in the given order.
///
/// # Errors
/// When a name repeats, or writing fails.
pub fn write_dict(
    path: impl AsRef<Path>,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, impl AsTensor)>,
) -> Result<()> {
    replace_file(path, |file| write_dict_to(file, tensors))
}

/// As [`write_dict`], to any stream that can seek.
///
/// # Errors
/// As [`write_dict`].
pub fn write_dict_to(
    writer: impl Write + Seek,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, impl AsTensor)>,
) -> Result<()> {
    write_items(writer, &Item::all(tensors)?, false)
}
