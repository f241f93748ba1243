//! Hugging Face's `.safetensors`. Read one with [`TensorFile`](crate::TensorFile).
//!
//! The official crate parses, validates and lays out the header; the data is mapped or streamed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use crate::index::{Index, Region, Stored, Unsupported};
use crate::item::Item;
use crate::source::InputBytes;
use crate::{AsTensor, ByteOrder, DType, Entry, Error, Layout, Result, Shape, Value, replace_file};

/// The format's own limit.
const MAX_HEADER_BYTES: usize = 100_000_000;

/// The header follows its length, a `u64`.
const HEADER_START: usize = 8;

/// Replaces `path` atomically with the named tensors and text metadata.
///
/// # Errors
/// When a name repeats or is `__metadata__`, or writing fails.
pub fn write(
    path: impl AsRef<Path>,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, impl AsTensor)>,
    metadata: &BTreeMap<String, String>,
) -> Result<()> {
    replace_file(path, |file| write_to(file, tensors, metadata))
}

/// As [`write`](fn@write), to any stream.
///
/// # Errors
/// As [`write`](fn@write).
pub fn write_to(
    mut writer: impl Write,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, impl AsTensor)>,
    metadata: &BTreeMap<String, String>,
) -> Result<()> {
    write_items(&mut writer, Item::all(tensors)?, metadata.clone().into_iter().collect())
}

pub(crate) fn write_items(
    writer: &mut dyn Write,
    mut items: Vec<Item<'_>>,
    metadata: HashMap<String, String>,
) -> Result<()> {
    if items.iter().any(|item| item.name == "__metadata__") {
        return Err(Error::unsupported("a tensor named \"__metadata__\"", "rename it"));
    }
    // Wider types go first, which aligns every tensor without padding.
    items.sort_by_key(|item| Reverse(item.dtype.size()));
    let mut end = 0usize;
    let infos = items.iter().map(|item| {
        let start = end;
        end = start.saturating_add(item.size());
        let dtype = official(item.dtype);
        let shape = item.shape.to_vec();
        (item.name.clone(), TensorInfo { dtype, shape, data_offsets: (start, end) })
    });
    let metadata = Some(metadata).filter(|metadata| !metadata.is_empty());
    let header = Metadata::new(metadata, infos.collect()).map_err(io::Error::other)?;
    // Sorted, so that the order of a hash map does not reach the file.
    let mut header = serde_json::to_value(header).map_err(io::Error::other)?;
    header.sort_all_objects();
    let mut header = header.to_string().into_bytes();
    header.resize(check_header_len(header.len().next_multiple_of(8) as u64)?, b' ');
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    items.iter().try_for_each(|item| item.write_elements(writer))
}

pub(crate) fn index(source: &InputBytes) -> Result<Index> {
    let bytes = &source.bytes()[..];
    let length = bytes.first_chunk().ok_or_else(|| Error::cut_short(HEADER_START, bytes.len()))?;
    let start = HEADER_START + check_header_len(u64::from_le_bytes(*length))?;
    let text =
        bytes.get(HEADER_START..start).ok_or_else(|| Error::cut_short(start, bytes.len()))?;
    let header: Metadata = serde_json::from_slice(text)
        .map_err(|error| Error::damaged(format_args!("its safetensors header is bad ({error})")))?;
    match start.saturating_add(header.data_len()) {
        end if end > bytes.len() => return Err(Error::cut_short(end, bytes.len())),
        end if end < bytes.len() => return Err(Error::damaged("bytes follow its last tensor")),
        _ => {}
    }
    let mut tensors: Vec<_> = header.tensors().into_iter().collect();
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut index = Index::default();
    for (name, info) in tensors {
        let shape = Shape::new(info.shape.clone()).map_err(|e| Error::from(e).in_entry(&name))?;
        let dtype = DType::ALL.into_iter().find(|&dtype| official(dtype) == info.dtype);
        let stored = dtype.map(|dtype| Stored {
            layout: Layout::c_order(dtype, shape).with_byte_order(ByteOrder::Little),
            region: Region::Plain(start..bytes.len()),
            offset: info.data_offsets.0,
        });
        let unsupported = || Unsupported::of_type(format!("the type {}", info.dtype));
        index.entries.push(Entry::new(name, stored.ok_or_else(unsupported)));
    }
    let metadata: BTreeMap<_, _> = header.metadata().iter().flatten().collect();
    let values = metadata.into_iter().map(|(key, text)| (key.clone(), Value::Text(text.clone())));
    Ok(Index { values: values.collect(), ..index })
}

fn check_header_len(len: u64) -> Result<usize> {
    let len = usize::try_from(len).unwrap_or(usize::MAX);
    Error::check_limit("the length of the safetensors header in bytes", len, MAX_HEADER_BYTES)?;
    Ok(len)
}

fn official(dtype: DType) -> Dtype {
    match dtype {
        DType::Bool => Dtype::BOOL,
        DType::I8 => Dtype::I8,
        DType::I16 => Dtype::I16,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
        DType::U8 => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::U32 => Dtype::U32,
        DType::U64 => Dtype::U64,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 => Dtype::F64,
        DType::F8E4M3 => Dtype::F8_E4M3,
        DType::F8E5M2 => Dtype::F8_E5M2,
    }
}
