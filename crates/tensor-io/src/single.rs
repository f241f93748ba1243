//! Files of one tensor, with the format stated by the caller.

use std::fs;
use std::path::Path;

use crate::convert::write_items;
use crate::error::in_file;
use crate::item::Item;
use crate::{
    Access, AsTensor, Compression, Conversion, Error, Format, Result, Tensor, TensorFile,
    replace_file,
};

/// Reads a file that holds one tensor.
///
/// # Errors
/// When the file is of another format, is damaged, or holds several tensors.
pub fn read(path: impl AsRef<Path>, format: Format, access: Access) -> Result<Tensor> {
    let file = open_as(path.as_ref(), format)?;
    file.get(file.only_name()?, access, access == Access::InMemory)
}

/// Replaces `path` atomically with one tensor in C order, and creates its folder if need be.
///
/// Where the format needs a name, it is `arr_0` in npz and `tensor` in safetensors.
///
/// # Errors
/// When writing fails, or the format lacks the element type.
pub fn save(path: impl AsRef<Path>, format: Format, array: impl AsTensor) -> Result<()> {
    create_folder_of(path.as_ref())?;
    replace_file(path, |file| {
        write_items(file, format, vec![Item::new("", array)?], Compression::Stored, &[])
    })
}

/// Writes the one tensor of `input` to `output`, which may be the same file, as npy in C order.
/// A vector that `is_feature` becomes a column.
///
/// This is the step that prepares arrays for mapping, so npy is the only target; [`Conversion`]
/// writes the others.
///
/// # Errors
/// When `to` is not [`Format::Npy`], or as [`read`] and [`save`].
pub fn copy_or_convert(
    input: impl AsRef<Path>,
    output: impl AsRef<Path>,
    from: Format,
    to: Format,
    is_feature: bool,
) -> Result<()> {
    if to != Format::Npy {
        let what = format_args!("copying to the {to} format");
        return Err(Error::unsupported(what, "copy to npy, or use `save` or `Conversion`"));
    }
    let file = open_as(input.as_ref(), from)?;
    let conversion = Conversion::new(&file).pick(file.only_name()?).vectors_as_columns(is_feature);
    create_folder_of(output.as_ref())?;
    conversion.write(output, to)
}

fn open_as(path: &Path, expected: Format) -> Result<TensorFile> {
    let file = TensorFile::open(path)?;
    in_file(path, || match file.format() {
        found if found == expected => Ok(file),
        found => Err(Error::mismatch(format_args!("the {expected} format"), found)),
    })
}

fn create_folder_of(path: &Path) -> Result<()> {
    in_file(path, || Ok(path.parent().map_or(Ok(()), fs::create_dir_all)?))
}
