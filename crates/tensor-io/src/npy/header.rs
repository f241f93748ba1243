//! The header of an npy file. npyz parses it; this bounds its work and maps its types to ours.

use std::io::Read;

use boskage_tensor_core::tensor::{ByteOrder, Layout};
use boskage_tensor_core::{DType, Shape};
use npyz::{Endianness, NpyHeader, Order};

use crate::index::Refusal;
use crate::{Error, ErrorKind, Result};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// A plain array needs 2. The parser backtracks, so its time grows exponentially with depth.
const MAX_NESTING: usize = 4;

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
                return Err(Error::unsupported(what, "versions 1.0 to 3.0 are"));
            }
        };
        let length = take(length_bytes)?.iter().rfold(0, |n, &byte| n << 8 | usize::from(byte));
        if length > MAX_HEADER_BYTES {
            let what = "the length of the npy header in bytes";
            return Err(ErrorKind::Limit { what, limit: MAX_HEADER_BYTES }.into());
        }
        let parsed = parse(&take(length)?)?;
        let layout = layout(&parsed)?;
        match layout.as_ref().map(|layout| len + layout.size()) {
            Some(needed) if needed > file_len => Err(Error::cut_short(needed, file_len)),
            _ => Ok(Self { descr: parsed.dtype().descr(), layout, len }),
        }
    }

    pub fn supported_layout(&self) -> Result<Layout, Refusal> {
        let fix = "save an array of booleans, integers or real floats";
        self.layout.clone().ok_or_else(|| Refusal { what: self.type_name(), fix })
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

fn parse(text: &[u8]) -> Result<NpyHeader> {
    let text = prepare(text)?;
    let file = [MAGIC, &[2, 0], &(text.len() as u32).to_le_bytes(), &text].concat();
    NpyHeader::from_reader(&file[..]).map_err(|error| {
        // A syntax error goes on to draw the whole header.
        let reason = error.to_string();
        let reason = reason.split(": ").next().unwrap_or_default();
        Error::damaged(format_args!("its npy header cannot be read ({})", reason.escape_debug()))
    })
}

/// Rewrites what NumPy accepts and npyz does not (Python 2's `3L`, the byte order `=`, line
/// breaks), and refuses what would make npyz overflow or run for hours.
fn prepare(text: &[u8]) -> Result<Vec<u8>> {
    let mut prepared: Vec<u8> = Vec::with_capacity(text.len());
    let mut quote = None;
    let mut depth = 0usize;
    let mut unquoted = String::new();
    let mut bytes = text.trim_ascii().iter().copied();
    while let Some(mut byte) = bytes.next() {
        let previous = prepared.last().copied();
        match (quote, byte) {
            (Some(_), b'\\') => {
                // Escapes occur only in the field names of structured types, which are refused.
                bytes.next();
                byte = b'?';
            }
            (Some(_), 0x80..) => byte = b'?',
            (Some(_), b'=') if previous == quote => byte = order_mark(ByteOrder::NATIVE) as u8,
            (Some(open), _) if byte == open => quote = None,
            (Some(_), _) => {}
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            (None, b'L') if previous.is_some_and(|digit| digit.is_ascii_digit()) => continue,
            (None, b'\n' | b'\r') => byte = b' ',
            (None, _) => {}
        }
        if depth > MAX_NESTING {
            let what = "the nesting of the npy header, as in a nested structured type,";
            return Err(ErrorKind::Limit { what, limit: MAX_NESTING }.into());
        }
        prepared.push(byte);
        unquoted.push(if quote.is_none() { byte.into() } else { ' ' });
    }
    check_numbers(&unquoted)?;
    Ok(prepared)
}

/// npyz multiplies the lengths unchecked, and evaluates sums and other bases.
fn check_numbers(unquoted: &str) -> Result<()> {
    let mut product = 1u64;
    for word in unquoted.split(|c| " \t'\",:()[]{}".contains(c)) {
        if matches!(word, "" | "True" | "False") {
            continue;
        }
        if !word.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Error::damaged(format_args!("its npy header holds {word:.20?}")));
        }
        let next = word.parse().ok().and_then(|len: u64| product.checked_mul(len.max(1)));
        product = next.ok_or_else(|| Error::damaged("its shape is larger than any file"))?;
    }
    Ok(())
}

fn layout(header: &NpyHeader) -> Result<Option<Layout>> {
    let npyz::DType::Plain(type_str) = header.dtype() else { return Ok(None) };
    let name = type_str.to_string();
    let Some(dtype) = DType::ALL.into_iter().find(|&dtype| code(dtype) == Some(&name[1..])) else {
        return Ok(None);
    };
    let lengths = header.shape().iter().map(|&len| usize::try_from(len).unwrap_or(usize::MAX));
    let shape = Shape::new(lengths.collect::<Vec<_>>())?;
    let layout = match header.order() {
        Order::C => Layout::c_order(dtype, shape),
        Order::Fortran => Layout::fortran_order(dtype, shape),
    };
    let is_big = type_str.endianness() == Endianness::Big;
    Ok(Some(layout.with_byte_order(if is_big { ByteOrder::Big } else { ByteOrder::Little })))
}

fn order_mark(order: ByteOrder) -> char {
    if order == ByteOrder::Big { '>' } else { '<' }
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
        DType::BF16 => return None,
        DType::F32 => "f4",
        DType::F64 => "f8",
    })
}

/// The header that NumPy writes for a little-endian array in C order, byte for byte. Its length
/// does not depend on the first axis, so a stream can rewrite it in place.
pub(crate) fn encode(dtype: DType, shape: &Shape) -> Result<Vec<u8>> {
    let code = code(dtype).ok_or(ErrorKind::NumpyLacksBf16)?;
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
