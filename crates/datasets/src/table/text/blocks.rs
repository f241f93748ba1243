//! Cuts a stream of text into blocks of whole rows.

use std::io::{self, Read};

use super::scan::Scanner;
use super::{Layout, TextBlock};
use crate::table::error::Fault;
use crate::table::origin::Mark;
use crate::table::{ErrorKind, TableReader};

/// A block, its cell positions and its values fit in a core's second-level cache together.
const BLOCK_BYTES: usize = 1 << 18;

/// The limit on one row. It also bounds what a quote that never closes can swallow.
pub const MAX_RECORD_BYTES: usize = 1 << 27;

/// Appends to `bytes` until it has `len`, and returns whether the text ended first.
fn top_up(text: &mut dyn Read, bytes: &mut Vec<u8>, len: usize) -> io::Result<bool> {
    let wanted = len - bytes.len();
    bytes.reserve_exact(wanted);
    Ok(text.take(wanted as u64).read_to_end(bytes)? < wanted)
}

/// The first whole lines of a file, enough to find its layout by. Each byte that is not UTF-8
/// becomes `?`, so that offsets stay true.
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
            return Err(ErrorKind::LongRow);
        }
    }
    // UTF-16 without its mark passes for UTF-8, with a zero in every other byte.
    if memchr::memchr_iter(0, &bytes).count() > bytes.len() / 4 {
        return Err(ErrorKind::Encoding);
    }
    let pieces = bytes.utf8_chunks();
    Ok(pieces
        .fold(String::new(), |head, piece| head + piece.valid() + &"???"[..piece.invalid().len()]))
}

fn line_start(text: &[u8]) -> usize {
    memchr::memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1)
}

pub struct TextBlocks {
    text: Box<dyn Read + Send>,
    /// `None` for text that has no fields or quotes.
    separator: Option<u8>,
    /// What was read past the last block.
    carry: Vec<u8>,
    next: Mark,
    ended: bool,
}

impl TextBlocks {
    pub fn new(
        mut text: Box<dyn Read + Send>,
        file: Mark,
        layout: Option<&Layout>,
    ) -> io::Result<Self> {
        let start = layout.map_or(0, |layout| layout.data_start);
        io::copy(&mut text.by_ref().take(start as u64), &mut io::sink())?;
        let separator = layout.map(|layout| layout.separator);
        Ok(Self { text, separator, carry: Vec::new(), next: file.plus(start), ended: false })
    }

    /// The next block, in the buffers of `block`.
    pub fn next(&mut self, mut block: TextBlock) -> Result<Option<TextBlock>, Fault> {
        let bytes = block.reuse(self.next);
        bytes.append(&mut self.carry);
        while !self.ended {
            if bytes.len() >= MAX_RECORD_BYTES {
                return Err(Fault::new(self.next, ErrorKind::LongRow));
            }
            let len = (2 * bytes.len()).clamp(BLOCK_BYTES, MAX_RECORD_BYTES);
            self.ended = top_up(&mut self.text, bytes, len)
                .map_err(|error| Fault::new(Mark::whole(self.next.part), ErrorKind::Io(error)))?;
            if self.ended {
                bytes.push(b'\n');
            }
            let cut = self.cut(bytes);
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
        let mut end = line_start(bytes);
        let Some(separator) = self.separator else { return end };
        if memchr::memchr(b'"', bytes).is_some() {
            let mut scanner = Scanner::new(bytes, separator);
            let last = scanner.by_ref().filter(|window| window.line_ends != 0).last();
            if self.ended && scanner.is_inside_quotes() {
                return bytes.len();
            }
            end = last.map_or(0, |last| last.start + 64 - last.line_ends.leading_zeros() as usize);
        }
        while end > 0 {
            let start = line_start(&bytes[..end - 1]);
            let line = &bytes[start..end - 1];
            let mut fields = line.split(|&byte| byte == separator);
            // A lone `""` is how a table of one column spells a missing value.
            if line == b"\"\"" || !fields.all(|field| matches!(field.trim_ascii(), b"" | b"\"\"")) {
                break;
            }
            end = start;
        }
        end
    }
}
