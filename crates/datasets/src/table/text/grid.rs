//! Splits a block of text into rows and cells.

use std::ops::Range;

use super::Layout;
use super::scan::{Scanner, positions};
use crate::table::ErrorKind;
use crate::table::cell::trim;
use crate::table::error::Fault;
use crate::table::origin::Mark;

/// The fields of some text. Field `i` is the bytes `starts[i]..starts[i + 1] - 1`.
#[derive(Debug, Default)]
pub struct Fields {
    starts: Vec<u32>,
    /// For each record, the field after its last. CRLF makes an empty record, as a blank line does.
    record_ends: Vec<u32>,
}

impl Fields {
    /// Finds the fields of `text`, which ends with a line end. The error is the position of a
    /// field whose quote swallows later lines.
    pub fn find(&mut self, text: &[u8], separator: u8) -> Result<(), usize> {
        let Self { starts, record_ends } = self;
        record_ends.clear();
        let (mut scanner, mut count, mut early_closes) = (Scanner::new(text, separator), 1, vec![]);
        starts.resize(starts.len().max(1), 0);
        for window in &mut scanner {
            if starts.len() < count + 64 {
                starts.resize(count + 4096, 0);
            }
            let found = window.field_ends.count_ones() as usize;
            let mut bits = window.field_ends;
            // Writing eight at a time, needed or not, spares a mispredicted branch a window.
            for eight in starts[count..][..found.next_multiple_of(8)].as_chunks_mut::<8>().0 {
                for start in eight {
                    *start = window.start as u32 + bits.trailing_zeros() + 1;
                    bits &= bits.wrapping_sub(1);
                }
            }
            for at in positions(window.line_ends) {
                record_ends.push(count as u32 + (window.field_ends & ((1 << at) - 1)).count_ones());
            }
            early_closes.extend(positions(window.early_closes).map(|at| window.start + at));
            count += found;
        }
        starts.truncate(count);
        let mut checked = usize::MAX;
        for close in early_closes {
            let after = text[close + 1..].iter().find(|&&byte| byte != b' ');
            if after.is_none_or(|byte| [separator, b'\n', b'\r', b'"'].contains(byte)) {
                continue;
            }
            let start = starts[starts.partition_point(|&start| start as usize <= close) - 1];
            let start = start as usize;
            if start != checked && memchr::memchr2(b'\n', b'\r', &text[start..close]).is_some() {
                return Err(start);
            }
            checked = start;
        }
        if scanner.is_inside_quotes() { Err(starts[count - 1] as usize) } else { Ok(()) }
    }

    /// The fields of each record.
    pub fn records(&self) -> impl Iterator<Item = Range<usize>> {
        let firsts = std::iter::once(&0).chain(&self.record_ends);
        firsts.zip(&self.record_ends).map(|(&first, &end)| first as usize..end as usize)
    }

    pub fn start(&self, field: usize) -> usize {
        self.starts[field] as usize
    }

    pub fn raw<'a>(&self, text: &'a str, field: usize) -> &'a str {
        &text[self.start(field)..self.start(field + 1) - 1]
    }
}

/// A field less the spaces around it and its quotes. `scratch` holds it if it has doubled quotes.
#[inline]
pub fn unquote<'a>(field: &'a str, scratch: &'a mut String) -> &'a str {
    let field = trim(field);
    match field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if has_quote(inner) => {
            *scratch = inner.replace("\"\"", "\"");
            scratch
        }
        Some(inner) => inner,
        None => field,
    }
}

#[inline]
fn has_quote(text: &str) -> bool {
    // Without an early exit this compiles to vector code, and most texts have no quote.
    text.bytes().fold(false, |found, byte| found | (byte == b'"'))
}

/// Whole rows of a text file.
#[derive(Debug, Default)]
pub struct TextBlock {
    pub start: Mark,
    /// The text before it is checked; one buffer serves as both.
    bytes: Vec<u8>,
    text: String,
    fields: Fields,
    /// The first field of each row.
    rows: Vec<u32>,
}

impl TextBlock {
    /// Empties the block, and returns the buffer for its next text.
    pub fn reuse(&mut self, start: Mark) -> &mut Vec<u8> {
        if self.text.capacity() > 0 {
            self.bytes = std::mem::take(&mut self.text).into_bytes();
        }
        self.start = start;
        self.bytes.clear();
        &mut self.bytes
    }

    /// Without a layout, each line that is not blank or a comment is a row of one cell.
    pub fn split(&mut self, layout: Option<&Layout>) -> Result<(), Fault> {
        let start = self.start;
        let fault = |offset, problem| Fault::new(start.plus(offset), problem);
        self.text = String::from_utf8(std::mem::take(&mut self.bytes))
            .map_err(|error| fault(error.utf8_error().valid_up_to(), ErrorKind::Encoding))?;
        self.rows.clear();
        let Some(layout) = layout else {
            self.split_lines();
            return Ok(());
        };
        let quotes = self.fields.find(self.text.as_bytes(), layout.separator);
        let end = quotes.err().unwrap_or(usize::MAX);
        self.find_rows(layout, end).map_err(|(offset, problem)| fault(offset, problem))?;
        quotes.map_err(|offset| fault(offset, ErrorKind::OpenQuote))
    }

    fn split_lines(&mut self) {
        let starts = &mut self.fields.starts;
        starts.clear();
        starts.push(0);
        for end in memchr::memchr2_iter(b'\n', b'\r', self.text.as_bytes()) {
            let field = starts.len() - 1;
            let line = self.text[starts[field] as usize..end].trim_start();
            if !line.is_empty() && !line.starts_with('#') {
                self.rows.push(field as u32);
            }
            starts.push(end as u32 + 1);
        }
    }

    /// Checks the width of the records that end before the byte `end`.
    fn find_rows(&mut self, layout: &Layout, end: usize) -> Result<(), (usize, ErrorKind)> {
        let (fields, width, mut scratch) = (&self.fields, layout.width, String::new());
        let mut short_rows = Vec::new();
        for record in fields.records().take_while(|record| fields.start(record.end) <= end) {
            let raw = |field| fields.raw(&self.text, field);
            if record.len() == 1 && trim(raw(record.start)).is_empty() {
                continue;
            }
            if record.len() != width {
                let short = record.len() < width;
                let mut spare = record.clone().skip(if short { 0 } else { width });
                if !spare.all(|field| trim(unquote(raw(field), &mut scratch)).is_empty()) {
                    let (found, separator) = (record.len(), char::from(layout.separator));
                    let problem = ErrorKind::Ragged { expected: width, found, separator };
                    return Err((fields.start(record.start), problem));
                }
                short_rows.extend(short.then_some(self.rows.len()));
            }
            self.rows.push(record.start as u32);
        }
        // A short row of bare separators gets fields that end before they start: empty ones.
        for row in short_rows {
            let starts = &mut self.fields.starts;
            let start = starts[self.rows[row] as usize];
            self.rows[row] = starts.len() as u32;
            starts.extend(std::iter::repeat_n(start, width + 1));
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn mark(&self, row: usize) -> Mark {
        self.start.plus(self.fields.start(self.rows[row] as usize))
    }

    pub fn cells(&self, column: usize) -> TextCells<'_> {
        let starts = self.fields.starts.get(column..).unwrap_or_default();
        TextCells { text: &self.text, starts, rows: &self.rows }
    }
}

/// A column of a [`TextBlock`].
#[derive(Clone, Copy)]
pub struct TextCells<'a> {
    text: &'a str,
    starts: &'a [u32],
    rows: &'a [u32],
}

impl<'a> TextCells<'a> {
    /// The block's text and each cell's bytes in it, for parsers that read ahead.
    #[inline]
    pub fn spans(self) -> (&'a [u8], impl Iterator<Item = Range<usize>>) {
        (self.text.as_bytes(), self.rows.iter().map(move |&first| self.span(first)))
    }

    #[inline]
    fn span(self, first: u32) -> Range<usize> {
        let bounds = &self.starts[first as usize..first as usize + 2];
        bounds[0] as usize..bounds[1].saturating_sub(1) as usize
    }

    #[inline]
    pub fn get<'s>(&'s self, row: usize, scratch: &'s mut String) -> &'s str {
        unquote(self.text.get(self.span(self.rows[row])).unwrap_or_default(), scratch)
    }
}
