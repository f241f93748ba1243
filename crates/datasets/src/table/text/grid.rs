//! Splits a block of text into rows and cells.

use std::ops::Range;

use boskage_tensor_core::cell::{Markers, is_value, trim};

use super::fields::{Fields, enclosed, unquote};
use super::layout::Layout;
use super::scan::Dialect;
use crate::table::error::{ErrorKind, Fault, MAX_BROKEN_ROWS};
use crate::table::place::Offset;

/// The dialect of text whose every line is one cell.
const LINES: Dialect = Dialect { separator: b'\n', quotes: false, aligned: false };

/// Whole rows of a text file.
#[derive(Debug, Default)]
pub struct TextBlock {
    pub start: Offset,
    /// The first row that was left out because it repeats the header.
    pub repeated_header: Option<Offset>,
    /// The text before it is checked; one buffer serves as both.
    bytes: Vec<u8>,
    text: String,
    fields: Fields,
    /// The first field of each row.
    rows: Vec<u32>,
    /// How many fields of each row come before its first column.
    skipped_fields: usize,
    dialect: Option<Dialect>,
}

impl TextBlock {
    /// Empties the block, and returns the buffer for its next text.
    pub fn reuse(&mut self, start: Offset) -> &mut Vec<u8> {
        if self.text.capacity() > 0 {
            self.bytes = std::mem::take(&mut self.text).into_bytes();
        }
        self.start = start;
        self.bytes.clear();
        &mut self.bytes
    }

    /// Finds the rows, and returns the first few that are broken. Without a layout, each line that
    /// is not blank or a comment is a row of one cell.
    pub fn split(&mut self, layout: Option<&Layout>) -> Vec<Fault> {
        let mut faults = Vec::new();
        self.text = String::from_utf8(std::mem::take(&mut self.bytes)).unwrap_or_else(|error| {
            let offset = self.start.plus(error.utf8_error().valid_up_to());
            faults.push(Fault::new(offset, ErrorKind::Encoding));
            patch_utf8(error.as_bytes())
        });
        self.rows.clear();
        self.repeated_header = None;
        self.dialect = layout.map(|layout| layout.dialect);
        self.skipped_fields = layout.map_or(0, |layout| layout.has_row_names.into());
        let Some(layout) = layout else {
            self.split_lines();
            return faults;
        };
        let open_quote = self.fields.find(self.text.as_bytes(), layout.dialect).err();
        self.find_rows(layout, open_quote.unwrap_or(usize::MAX), &mut faults);
        faults.extend(open_quote.map(|at| Fault::new(self.start.plus(at), ErrorKind::OpenQuote)));
        faults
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

    /// Checks the records that end before the byte `end`.
    fn find_rows(&mut self, layout: &Layout, end: usize, faults: &mut Vec<Fault>) {
        let Self { fields, text, rows, .. } = self;
        let mut short_rows = Vec::new();
        for record in fields.records().take_while(|record| fields.start(record.end) <= end) {
            let start = fields.start(record.start);
            let row = Record { text, fields, range: record.clone(), layout };
            if record.len() == 1 && trim(row.raw(0)).is_empty() {
                let ends_crlf = start > 0 && text.as_bytes()[start - 1..].starts_with(b"\r\n");
                if ends_crlf || !layout.blank_lines_are_rows {
                    continue;
                }
            }
            if let Some(problem) = row.problem() {
                if faults.len() < MAX_BROKEN_ROWS {
                    faults.push(Fault::new(self.start.plus(start), problem));
                }
            } else if record.len() < layout.width {
                short_rows.push(rows.len());
                rows.push(record.start as u32);
            } else if row.repeats_header() {
                self.repeated_header.get_or_insert(self.start.plus(start));
            } else {
                rows.push(record.start as u32);
            }
        }
        // A short row of bare separators gets fields that end before they start: empty ones.
        for row in short_rows {
            let start = fields.starts[rows[row] as usize];
            rows[row] = fields.starts.len() as u32;
            fields.starts.extend(std::iter::repeat_n(start, layout.width + 1));
        }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn offset(&self, row: usize) -> Offset {
        self.start.plus(self.fields.start(self.rows[row] as usize))
    }

    pub fn cells(&self, column: usize) -> TextCells<'_> {
        let starts = self.fields.starts.get(self.skipped_fields + column..).unwrap_or_default();
        let dialect = self.dialect.unwrap_or(LINES);
        TextCells { text: &self.text, starts, rows: &self.rows, dialect }
    }
}

/// The text with `?` for each byte that is not UTF-8, so that offsets stay true.
pub fn patch_utf8(bytes: &[u8]) -> String {
    let patched = bytes.utf8_chunks().flat_map(|run| [run.valid(), &"???"[..run.invalid().len()]]);
    patched.collect()
}

/// One record, on its way to being a row.
struct Record<'a> {
    text: &'a str,
    fields: &'a Fields,
    range: Range<usize>,
    layout: &'a Layout,
}

impl Record<'_> {
    #[inline]
    fn raw(&self, column: usize) -> &str {
        self.fields.raw(self.text, self.range.start + column)
    }

    fn cell<'s>(&'s self, column: usize, scratch: &'s mut String) -> &'s str {
        trim(unquote(self.raw(column), self.layout.dialect, scratch))
    }

    fn line(&self) -> &str {
        &self.text[self.fields.start(self.range.start)..self.fields.start(self.range.end)]
    }

    #[inline]
    fn problem(&self) -> Option<ErrorKind> {
        if self.range.len() != self.layout.width {
            self.wrong_width()
        } else if self.fields.spans_lines && self.layout.doubts_quotes {
            self.quoted_rows().map(|lines| ErrorKind::QuotedRows { lines })
        } else {
            None
        }
    }

    fn wrong_width(&self) -> Option<ErrorKind> {
        let (found, expected) = (self.range.len(), self.layout.width);
        let mut spare = if found < expected { 0..found } else { expected..found };
        let Dialect { separator, quotes, .. } = self.layout.dialect;
        spare.any(|column| !self.cell(column, &mut String::new()).is_empty()).then(|| {
            let has_quote = quotes && self.line().contains('"');
            ErrorKind::Ragged { expected, found, separator: separator.into(), has_quote }
        })
    }

    /// The number of lines in the record, if each would be a good row were its quotes plain text.
    fn quoted_rows(&self) -> Option<usize> {
        let (width, separator) = (self.layout.width, char::from(self.layout.dialect.separator));
        let lines = || self.line().split(['\n', '\r']).filter(|line| !line.is_empty());
        lines().nth(1)?;
        if width == 1 || lines().any(|line| line.split(separator).count() != width) {
            return None;
        }
        let holds_value = |column| is_value(self.cell(column, &mut String::new()));
        let typed = Vec::from_iter((0..width).map(holds_value));
        let is_row = |line: &str| {
            let cells = line.split(separator).zip(&typed).filter(|(_, typed)| **typed);
            let mut cells = cells.map(|(cell, _)| trim(cell));
            cells.clone().any(is_value)
                && cells.all(|cell| is_value(cell) || Markers::default().is_missing_value(cell))
        };
        // Prose has commas, so a few narrow lines can fit by chance. It seldom has tabs.
        let values = typed.iter().filter(|&&typed| typed).count();
        let fewest_lines = match values + usize::from(separator == '\t' || width >= 4) {
            0 => 8,
            1 => 3,
            _ => 2,
        };
        let count = lines().count();
        (count >= fewest_lines && (values == 0 || lines().all(is_row))).then_some(count)
    }

    /// Whether it is the header again, as in files that were joined end to end.
    #[inline]
    fn repeats_header(&self) -> bool {
        let names = &self.layout.repeatable_names;
        let Some(last) = names.last() else { return false };
        // The first letter of one field clears nearly every row.
        let start = self.fields.start(self.range.start + names.len() - 1);
        let letter = |byte: &u8| !matches!(byte, b' ' | b'"' | 0x80..);
        let first_letter = |text: &[u8]| text.iter().copied().find(letter).map(|byte| byte | 0x20);
        let end = self.fields.start(self.range.start + names.len()) - 1;
        first_letter(&self.text.as_bytes()[start..end]) == first_letter(last.as_bytes())
            && self.has_cells(names)
    }

    #[inline(never)]
    fn has_cells(&self, names: &[String]) -> bool {
        let mut scratch = String::new();
        names.iter().enumerate().rev().all(|(column, name)| {
            let field = self.raw(column).trim_start_matches('\u{feff}');
            trim(unquote(field, self.layout.dialect, &mut scratch)).eq_ignore_ascii_case(name)
        })
    }
}

/// A column of a [`TextBlock`].
#[derive(Clone, Copy)]
pub struct TextCells<'a> {
    text: &'a str,
    starts: &'a [u32],
    rows: &'a [u32],
    dialect: Dialect,
}

impl<'a> TextCells<'a> {
    /// The block's text and each cell's bytes in it, for parsers that read ahead.
    #[inline]
    pub fn spans(self) -> (&'a [u8], impl Iterator<Item = Range<usize>>) {
        (self.text.as_bytes(), self.rows.iter().map(move |&first| self.span(first)))
    }

    /// The bytes of the cells in four rows from this one on, if there are that many.
    #[inline(always)]
    pub fn four_spans(self, row: usize) -> Option<[Range<usize>; 4]> {
        let &[a, b, c, d] = self.rows.get(row..)?.first_chunk()?;
        Some([self.span(a), self.span(b), self.span(c), self.span(d)])
    }

    #[inline(always)]
    pub fn span_of_row(self, row: usize) -> Range<usize> {
        self.span(self.rows[row])
    }

    pub fn may_be_quoted(self) -> bool {
        self.dialect.quotes
    }

    #[inline]
    fn span(self, first: u32) -> Range<usize> {
        let bounds = &self.starts[first as usize..first as usize + 2];
        bounds[0] as usize..bounds[1].saturating_sub(1) as usize
    }

    #[inline]
    fn raw(self, row: usize) -> &'a str {
        self.text.get(self.span_of_row(row)).unwrap_or_default()
    }

    #[inline]
    pub fn get<'s>(&'s self, row: usize, scratch: &'s mut String) -> &'s str {
        unquote(self.raw(row), self.dialect, scratch)
    }

    #[inline(always)]
    pub fn verbatim<'s>(&'s self, row: usize, scratch: &'s mut String) -> Option<&'s str> {
        let raw = if self.dialect.aligned { trim(self.raw(row)) } else { self.raw(row) };
        if raw.is_empty() { None } else { enclosed(trim(raw), self.dialect, scratch).or(Some(raw)) }
    }
}
