//! NumPy's `.npz`: a zip of named npy files. Read one with [`TensorFile`](crate::TensorFile).

pub(crate) mod sparse;

use std::io::{Read, Seek, Write};
use std::path::Path;

pub use self::sparse::write_sparse;
use crate::archive::{self, Member};
use crate::index::{Index, Region, Stored, Unsupported};
use crate::item::Item;
use crate::npy::header::Header;
use crate::source::InputBytes;
use crate::{AsTensor, Compression, Entry, Error, Result, Value, npy, replace_file};

/// A zip states the length of a name in 16 bits.
const MAX_NAME_BYTES: usize = u16::MAX as usize - ".npy".len();

/// Replaces `path` atomically with the named arrays.
///
/// # Errors
/// When a name repeats, an array is `bfloat16`, or writing fails.
pub fn write(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl AsTensor)>,
    compression: Compression,
) -> Result<()> {
    replace_file(path, |file| write_to(file, arrays, compression))
}

/// As [`write`](fn@write), to any stream that can seek.
///
/// # Errors
/// As [`write`](fn@write).
pub fn write_to(
    writer: impl Write + Seek,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl AsTensor)>,
    compression: Compression,
) -> Result<()> {
    write_items(writer, &Item::all(arrays)?, compression)
}

pub(crate) fn write_items(
    writer: impl Write + Seek,
    items: &[Item<'_>],
    compression: Compression,
) -> Result<()> {
    let mut zip = archive::Writer::new(writer);
    items.iter().try_for_each(|item| add(&mut zip, item, compression))?;
    zip.finish()
}

fn add(
    zip: &mut archive::Writer<impl Write + Seek>,
    item: &Item<'_>,
    compression: Compression,
) -> Result<()> {
    Error::check_limit("the length of a name in bytes", item.name.len(), MAX_NAME_BYTES)?;
    npy::write_item(zip.start(&format!("{}.npy", item.name), item.size(), compression)?, item)
}

pub(crate) fn index(source: &InputBytes, members: &[Member]) -> Result<Index> {
    let has = |name: &str| members.iter().any(|member| member.name == name);
    let may_be_sparse = has("shape.npy") && has("data.npy");
    let mut index = Index::default();
    for Member { name, packed } in members {
        let Some(name) = name.strip_suffix(".npy") else {
            let what = "a member that is not an npy file".to_owned();
            let unsupported = Unsupported { what, fix: "remove it, or pick another by name" };
            index.entries.push(Entry::new(name, Err(unsupported)));
            continue;
        };
        let mut reader = packed.reader(source);
        let header = Header::read(&mut reader, packed.len).map_err(|e| e.in_entry(name))?;
        if may_be_sparse && name == "format" && ["'|S3'", "'<U3'"].contains(&&*header.descr) {
            let mut text = Vec::new();
            reader.take(12).read_to_end(&mut text).map_err(|e| Error::from(e).in_entry(name))?;
            text.retain(|&byte| byte != 0);
            index.values.push((name.to_owned(), Value::Text(text.escape_ascii().to_string())));
            continue;
        }
        let region = Region::Member(packed.clone());
        let offset = header.len;
        let stored = header.supported_layout().map(|layout| Stored { layout, region, offset });
        index.entries.push(Entry::new(name, stored));
    }
    Ok(index)
}
