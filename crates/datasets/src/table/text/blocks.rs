//! Cuts a stream of text into blocks of whole rows.

use std::io::{self, Read};

use boskage_tensor_core::simd::Simd;

use super::grid::{TextBlock, patch_utf8};
use super::layout::Layout;
use super::scan::{Dialect, Scanner};
use crate::table::error::{ErrorKind, Fault};
use crate::table::place::Offset;
use crate::table::reader::TableReader;

/// A block, its cell positions and its values fit in a core's second-level cache together.
const BLOCK_BYTES: usize = 1 << 18;

/// The limit on one row. It also bounds what a quote that never closes can swallow.
const MAX_RECORD_BYTES: usize = 1 << 27;
const LONG_ROW: ErrorKind = ErrorKind::LongRow { mebibytes: MAX_RECORD_BYTES >> 20 };

/// Appends to `bytes` until it has `len`, and returns whether the text ended first.
fn top_up(text: &mut dyn Read, bytes: &mut Vec<u8>, len: usize) -> io::Result<bool> {
    let wanted = len - bytes.len();
    bytes.reserve_exact(wanted);
    Ok(text.take(wanted as u64).read_to_end(bytes)? < wanted)
}

/// The first whole lines of a file, enough to find its layout by.
pub fn head(mut text: impl Read, options: &TableReader) -> Result<String, ErrorKind> {
    let skipped = options.skip_lines.unwrap_or(0);
    let mut bytes = Vec::new();
    loop {
        let len = (2 * bytes.len()).max(BLOCK_BYTES / 2);
        if top_up(&mut text, &mut bytes, len).map_err(ErrorKind::Io)? {
            bytes.push(b'\n');
            break;
        }
        let count = |end| memchr::memchr_iter(end, &bytes).count();
        let enough = if len < 1 << 22 { 32 } else { 2 };
        if count(b'\n').max(count(b'\r')) >= skipped.saturating_add(enough) {
            bytes.truncate(line_start(&bytes));
            break;
        }
        if len >= MAX_RECORD_BYTES {
            return Err(LONG_ROW);
        }
    }
    // UTF-16 without its mark passes for UTF-8, with a zero in every other byte.
    if memchr::memchr_iter(0, &bytes).count() > bytes.len() / 4 {
        return Err(ErrorKind::Encoding);
    }
    Ok(patch_utf8(&bytes))
}

fn line_start(text: &[u8]) -> usize {
    memchr::memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1)
}

pub struct TextBlocks {
    text: Box<dyn Read + Send>,
    /// `None` for text that has no fields or quotes.
    dialect: Option<Dialect>,
    blank_lines_are_rows: bool,
    /// Whether such a line has stood among the data, so that those at the end are rows too.
    has_gaps: bool,
    /// What was read past the last block.
    carry: Vec<u8>,
    next: Offset,
    ended: bool,
    /// Whether the text may end in the middle of a row.
    is_cut_off: bool,
}

impl TextBlocks {
    pub fn new(
        mut text: Box<dyn Read + Send>,
        file: Offset,
        layout: Option<&Layout>,
    ) -> io::Result<Self> {
        let start = layout.map_or(0, |layout| layout.data_start);
        io::copy(&mut text.by_ref().take(start as u64), &mut io::sink())?;
        Ok(Self::within(text, file.plus(start), layout))
    }

    /// Of text that starts with the row at `start`.
    pub fn within(text: Box<dyn Read + Send>, start: Offset, layout: Option<&Layout>) -> Self {
        let dialect = layout.map(|layout| layout.dialect);
        let blank_lines_are_rows = layout.is_some_and(|layout| layout.blank_lines_are_rows);
        Self {
            text,
            dialect,
            blank_lines_are_rows,
            has_gaps: false,
            carry: Vec::new(),
            next: start,
            ended: false,
            is_cut_off: false,
        }
    }

    /// The end of the last whole row, in text that may stop anywhere.
    pub fn rows_end(mut self) -> Offset {
        self.is_cut_off = true;
        let mut spare = TextBlock::default();
        while let Ok(Some(block)) = self.next(spare) {
            spare = block;
        }
        self.next
    }

    fn is_at_end_of_file(&self) -> bool {
        self.ended && !self.is_cut_off
    }

    /// The next block, in the buffers of `block`.
    pub fn next(&mut self, mut block: TextBlock) -> Result<Option<TextBlock>, Fault> {
        let bytes = block.reuse(self.next);
        bytes.append(&mut self.carry);
        while !self.ended {
            if bytes.len() >= MAX_RECORD_BYTES {
                return Err(Fault::new(self.next, LONG_ROW));
            }
            let len = (2 * bytes.len()).clamp(BLOCK_BYTES, MAX_RECORD_BYTES);
            self.ended = top_up(&mut self.text, bytes, len)
                .map_err(|error| Fault::new(Offset::whole(self.next.file), ErrorKind::Io(error)))?;
            if self.is_at_end_of_file()
                && bytes.last().is_some_and(|last| !matches!(last, b'\n' | b'\r'))
            {
                bytes.push(b'\n');
            }
            if self.dialect.is_some_and(|dialect| dialect.aligned) {
                bytes.iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' ');
            }
            let mut cut = self.cut(bytes);
            if self.blank_lines_are_rows {
                self.has_gaps = self.has_gaps || has_blank_line(&bytes[..cut]);
                if self.ended && self.has_gaps {
                    cut = bytes.len();
                }
            }
            if cut > 0 {
                self.carry.extend_from_slice(&bytes[cut..]);
                bytes.truncate(cut);
                self.next = self.next.plus(cut);
                return Ok(Some(block));
            }
        }
        Ok(None)
    }

    /// The end of the last whole row that holds anything. Rows of bare separators wait for the
    /// next block, because they are records only if data follows.
    fn cut(&self, bytes: &[u8]) -> usize {
        // A block never ends between CR and LF, where the LF would look like a blank line.
        let bytes =
            bytes.strip_suffix(b"\r").filter(|_| !self.is_at_end_of_file()).unwrap_or(bytes);
        let mut end = line_start(bytes);
        let Some(dialect) = self.dialect else { return end };
        if dialect.quotes && memchr::memchr(b'"', bytes).is_some() {
            let (unquoted_end, ends_in_quotes) = last_unquoted_line_end(bytes, dialect);
            if self.is_at_end_of_file() && ends_in_quotes {
                return bytes.len();
            }
            end = unquoted_end;
        }
        while end > 0 {
            let start = line_start(&bytes[..end - 1]);
            let line = &bytes[start..end - 1];
            let mut fields = line.split(|&byte| byte == dialect.separator);
            // A lone `""` is how a table of one column spells a missing value.
            if line == b"\"\"" || !fields.all(|field| matches!(field.trim_ascii(), b"" | b"\"\"")) {
                break;
            }
            end = start;
        }
        end + usize::from(end > 0 && bytes[end - 1..].starts_with(b"\r\n"))
    }
}

/// The byte after the last line end outside quotes, and whether a quote is open where the text ends.
fn last_unquoted_line_end(text: &[u8], dialect: Dialect) -> (usize, bool) {
    Simd::detect().run_with(
        #[inline(always)]
        |simd| {
            let (mut scanner, mut end) = (Scanner::new(simd, text, dialect), 0);
            for window in &mut scanner {
                let after = window.start + 64 - window.line_ends.leading_zeros() as usize;
                end = std::hint::select_unpredictable(window.line_ends == 0, end, after);
            }
            (end, scanner.is_inside_quotes())
        },
    )
}

fn has_blank_line(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'\n' | b'\r'))
        || [b"\n\n", b"\n\r", b"\r\r"]
            .iter()
            .any(|ends| memchr::memmem::find(text, *ends).is_some())
}
