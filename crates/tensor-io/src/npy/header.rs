//! The header of an npy file: a Python dictionary, which is respelt as JSON to be parsed.

use std::io::Read;

use boskage_tensor_core::tensor::{ByteOrder, Layout};
use boskage_tensor_core::{DType, Shape};
use serde_json::Value;

use crate::index::Unsupported;
use crate::{Error, ErrorKind, Result};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// NumPy leaves room for the first axis to grow to this many digits.
const GROWTH_DIGITS: usize = 21;

/// A header as the file states it.
pub(crate) struct Header {
    /// The type as NumPy spells it, such as `'<f4'`.
    pub descr: String,
    /// `None` for a type that tensors cannot hold.
    pub layout: Option<Layout>,
    /// Where the data starts.
    pub len: usize,
}

impl Header {
    /// Reads the header of a file of `file_len` bytes, and checks that its data is all there.
    pub fn read(mut reader: impl Read, file_len: usize) -> Result<Self> {
        let mut len = 0;
        let mut take = |count: usize| -> Result<Vec<u8>> {
            len += count;
            if len > file_len {
                return Err(Error::cut_short(len, file_len));
            }
            let mut bytes = vec![0; count];
            reader.read_exact(&mut bytes)?;
            Ok(bytes)
        };
        if !MAGIC.starts_with(&take(MAGIC.len().min(file_len))?) {
            return Err(Error::mismatch("an npy file", "another kind of file"));
        }
        let length_bytes = match take(2)?[..] {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            ref version => {
                let what = format!("npy version {}.{}", version[0], version[1]);
                return Err(Error::unsupported(what, "save it in a version from 1.0 to 3.0"));
            }
        };
        let length = take(length_bytes)?.iter().rfold(0, |n, &byte| n << 8 | usize::from(byte));
        Error::check_limit("the length of the npy header in bytes", length, MAX_HEADER_BYTES)?;
        let (descr, layout) = parse(&take(length)?)?;
        match layout.as_ref().map(|layout| len + layout.size()) {
            Some(needed) if needed > file_len => Err(Error::cut_short(needed, file_len)),
            _ => Ok(Self { descr, layout, len }),
        }
    }

    pub fn supported_layout(&self) -> Result<Layout, Unsupported> {
        self.layout.clone().ok_or_else(|| Unsupported::of_type(self.type_name()))
    }

    fn type_name(&self) -> String {
        let kind = match self.descr.as_bytes() {
            [b'[', ..] => "structured",
            [_, _, b'c', ..] => "complex",
            [_, _, b'O', ..] => "pickled object",
            [_, _, b'S' | b'a' | b'U', ..] => "string",
            [_, _, b'M' | b'm', ..] => "date or time",
            _ => "NumPy",
        };
        format!("the {kind} type {}", self.descr)
    }
}

fn parse(text: &[u8]) -> Result<(String, Option<Layout>)> {
    let bad =
        |reason: &str| Error::damaged(format_args!("its npy header cannot be read ({reason})"));
    let header: Value =
        serde_json::from_str(&as_json(text)).map_err(|error| bad(&error.to_string()))?;
    let lengths = header["shape"].as_array().and_then(|lengths| {
        lengths.iter().map(|len| usize::try_from(len.as_u64()?).ok()).collect::<Option<Vec<_>>>()
    });
    let lengths = lengths.ok_or_else(|| bad("its shape is not a tuple of lengths"))?;
    let is_fortran = header["fortran_order"].as_bool().ok_or_else(|| bad("it has no order"))?;
    let name = match &header["descr"] {
        Value::String(name) => name,
        fields @ Value::Array(_) => return Ok((fields.to_string(), None)),
        _ => return Err(bad("it has no type")),
    };
    let descr = format!("'{name}'");
    let (order, own_code) = match name.split_at_checked(1) {
        Some(("<" | "|", code)) => (ByteOrder::Little, code),
        Some((">", code)) => (ByteOrder::Big, code),
        Some(("=", code)) => (ByteOrder::NATIVE, code),
        _ => (ByteOrder::NATIVE, name.as_str()),
    };
    let Some(dtype) = dtype_named(own_code) else {
        return Ok((descr, None));
    };
    let layout = if is_fortran { Layout::fortran_order } else { Layout::c_order };
    Ok((descr, Some(layout(dtype, Shape::new(lengths)?).with_byte_order(order))))
}

/// Tuples become lists. Whatever is not plain ASCII in a string becomes `?`, since it occurs only
/// in the field names of structured types, which are refused.
fn as_json(text: &[u8]) -> String {
    let mut json = String::with_capacity(text.len());
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (Some(open), _) if byte == open => {
                quote = None;
                json.push('"');
            }
            (Some(_), b'\\') => json.extend(bytes.next().map(|_| '?')),
            (Some(_), ..b' ' | b'"' | 0x7f..) => json.push('?'),
            (Some(_), _) => json.push(byte.into()),
            (None, b'\'' | b'"') => {
                quote = Some(byte);
                json.push('"');
            }
            (None, b'(') => json.push('['),
            (None, b')' | b']' | b'}') => {
                let last = json.trim_end();
                json.truncate(last.strip_suffix(',').unwrap_or(last).len());
                json.push(if byte == b'}' { '}' } else { ']' });
            }
            // Python 2 wrote `3L`.
            (None, b'L') if json.ends_with(|last: char| last.is_ascii_digit()) => {}
            (None, _) => json.push(byte.to_ascii_lowercase().into()),
        }
    }
    json
}

/// The type that NumPy spells `name`, such as `f4`.
pub(crate) fn dtype_named(name: &str) -> Option<DType> {
    DType::ALL.into_iter().find(|&dtype| code(dtype) == Some(name))
}

fn code(dtype: DType) -> Option<&'static str> {
    Some(match dtype {
        DType::Bool => "b1",
        DType::I8 => "i1",
        DType::I16 => "i2",
        DType::I32 => "i4",
        DType::I64 => "i8",
        DType::U8 => "u1",
        DType::U16 => "u2",
        DType::U32 => "u4",
        DType::U64 => "u8",
        DType::F16 => "f2",
        DType::BF16 | DType::F8E4M3 | DType::F8E5M2 => return None,
        DType::F32 => "f4",
        DType::F64 => "f8",
    })
}

/// The header that NumPy writes for a little-endian array in C order, byte for byte. Its length
/// does not depend on the first axis, so a stream can rewrite it in place.
pub(crate) fn encode(dtype: DType, shape: &Shape) -> Result<Vec<u8>> {
    let code = code(dtype).ok_or(match dtype {
        DType::BF16 => ErrorKind::NumpyLacksBf16,
        _ => ErrorKind::NumpyLacksFloat8,
    })?;
    let mark = if dtype.size() == 1 { '|' } else { '<' };
    Ok(encode_descr(&format!("{mark}{code}"), shape))
}

pub(crate) fn encode_descr(descr: &str, shape: &Shape) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}");
    let growth = shape.first().map_or(0, |rows| GROWTH_DIGITS - rows.to_string().len());
    let before_text = MAGIC.len() + 4;
    // At least one more space, and the newline. `MAX_RANK` axes always fit version 1's length.
    let length = (before_text + text.len() + growth + 2).next_multiple_of(64) - before_text;
    let text = format!("{text:width$}\n", width = length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), text.as_bytes()].concat()
}
