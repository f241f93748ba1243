//! Writing the tensors of one file in another format, one tensor in memory at a time.

use std::io::{Seek, Write};
use std::path::Path;
use std::slice;

use crate::item::{Item, write_elements};
use crate::{
    AsTensor, Compression, DType, Entry, Error, Format, Result, Shape, TensorFile, Value, npy,
    replace_file,
};

/// Which tensors of a file to write, and how. They are always written in C order.
///
/// Nested names stay joined by dots, and tensors that shared storage are each written in full.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Conversion<'a> {
    file: &'a TensorFile,
    picked: Option<&'a str>,
    vectors_as_columns: bool,
    dtype: Option<DType>,
    compression: Compression,
}

impl<'a> Conversion<'a> {
    /// Every tensor of `file`, as it is.
    pub fn new(file: &'a TensorFile) -> Self {
        let compression = Compression::Stored;
        Self { file, picked: None, vectors_as_columns: false, dtype: None, compression }
    }

    /// Only this tensor. A torch file then holds it bare, and the other formats keep its name.
    pub fn pick(self, name: impl Into<Option<&'a str>>) -> Self {
        Self { picked: name.into(), ..self }
    }

    /// Gives each tensor of shape `(n,)` the shape `(n, 1)`.
    pub fn vectors_as_columns(self, vectors_as_columns: bool) -> Self {
        Self { vectors_as_columns, ..self }
    }

    /// Casts each tensor. Floats round to a narrower float; any other change is an error.
    ///
    /// A float of 16 bits or fewer cannot hold ids and counters. So if the file has floats, a cast
    /// to such a type skips its integer and boolean tensors, such as BERT's `position_ids`.
    pub fn dtype(self, dtype: impl Into<Option<DType>>) -> Self {
        Self { dtype: dtype.into(), ..self }
    }

    /// How to pack an npz archive.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    /// The file's [values](TensorFile::values) that `format` will not carry over.
    pub fn left_out(&self, format: Format) -> &'a [(String, Value)] {
        if self.keeps_metadata(format) { &[] } else { self.file.values() }
    }

    /// Replaces `path`, which may be the file being read, atomically.
    ///
    /// # Errors
    /// When a tensor cannot be read, cast or held by the format, when npy would have to hold
    /// several, or when writing fails.
    pub fn write(self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        replace_file(path, |file| self.write_to(file, format))
    }

    /// As [`write`](Self::write), to any stream.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    pub fn write_to(self, mut writer: impl Write + Seek, format: Format) -> Result<()> {
        let entries = self.entries(format)?;
        // One picked tensor must not cost a pass over the whole storage that it is a part of.
        if self.picked.is_none() {
            self.file.check_together(entries.iter().map(Entry::name))?;
        }
        let is_short_float = self.dtype.is_some_and(|dtype| dtype.is_float() && dtype.size() <= 2);
        let casts_only_floats = is_short_float && entries.iter().any(Entry::is_float);
        let items = entries.iter().map(|entry| {
            self.item(entry, self.dtype.filter(|_| !casts_only_floats || entry.is_float()))
        });
        let mut items = items.collect::<Result<Vec<_>>>()?;
        if self.picked.is_some() && format == Format::Torch {
            items[0].name.clear();
        }
        let metadata = if self.keeps_metadata(format) { self.file.values() } else { &[] };
        write_items(&mut writer, format, items, self.compression, metadata)
    }

    fn keeps_metadata(&self, format: Format) -> bool {
        format == Format::Safetensors && self.file.format() == format
    }

    fn entries(&self, format: Format) -> Result<&'a [Entry]> {
        let file = self.file;
        match (self.picked, file.sparse_format()) {
            (Some(name), _) => file.entry(name).map(slice::from_ref),
            (None, Some(_)) => file.locate("", || {
                let fix = "pick one of its arrays by name, or save it dense";
                Err(Error::unsupported("converting a whole sparse matrix", fix))
            }),
            _ if format == Format::Npy => file.only_name().map(|_| file.entries()),
            _ => Ok(file.entries()),
        }
    }

    fn item(self, entry: &'a Entry, cast_to: Option<DType>) -> Result<Item<'a>> {
        let file = self.file;
        let name = entry.name();
        let layout = entry.layout()?;
        let dtype = cast_to.unwrap_or(layout.dtype());
        let shape = match layout.shape()[..] {
            [rows] if self.vectors_as_columns => Shape::new([rows, 1])?,
            _ => layout.shape().clone(),
        };
        let produce = move |writer: &mut dyn Write| {
            let tensor = file.map_verified(name)?;
            let is_float = tensor.dtype().is_float();
            let cast = if is_float { tensor.cast_rounding(dtype) } else { tensor.cast(dtype) };
            write_elements(writer, &file.locate(name, || Ok(cast?))?.as_tensor()?)
        };
        Ok(Item { name: name.to_owned(), dtype, shape, produce: Box::new(produce) })
    }
}

/// Writes in any format. One item without a name is a bare tensor.
#[allow(unused_variables, unused_mut, reason = "which are used depends on the features")]
pub(crate) fn write_items(
    writer: &mut (impl Write + Seek),
    format: Format,
    mut items: Vec<Item<'_>>,
    compression: Compression,
    metadata: &[(String, Value)],
) -> Result<()> {
    let is_bare = matches!(&items[..], [only] if only.name.is_empty());
    match format {
        Format::Npy => npy::write_item(writer, &items[0]),
        #[cfg(feature = "npz")]
        Format::Npz => {
            if is_bare {
                items[0].name = "arr_0".to_owned();
            }
            crate::npz::write_items(writer, &items, compression)
        }
        #[cfg(feature = "torch")]
        Format::Torch => crate::torch::write_items(writer, &items, is_bare),
        #[cfg(feature = "safetensors")]
        Format::Safetensors => {
            if is_bare {
                items[0].name = "tensor".to_owned();
            }
            let metadata = metadata.iter().map(|(key, value)| (key.clone(), value.to_string()));
            crate::safetensors::write_items(writer, items, metadata.collect())
        }
        #[allow(unreachable_patterns)]
        _ => Err(format.not_built()),
    }
}
