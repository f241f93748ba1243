//! Splits text into records and fields.

use std::ops::Range;

use boskage_tensor_core::cell::trim;
use boskage_tensor_core::simd::Simd;

use super::scan::{Dialect, Scanner, positions};

/// The fields of some text. Field `i` is the bytes `starts[i]..starts[i + 1] - 1`.
#[derive(Debug, Default)]
pub struct Fields {
    pub starts: Vec<u32>,
    /// For each record, the field after its last. CRLF makes an empty record, as a blank line does.
    record_ends: Vec<u32>,
    /// Whether quotes enclose a line end anywhere.
    pub spans_lines: bool,
}

impl Fields {
    /// Finds the fields of `text`, which ends with a line end. The error is the position of a
    /// field whose quote swallows later lines.
    pub fn find(&mut self, text: &[u8], dialect: Dialect) -> Result<(), usize> {
        let quotes = Simd::detect().run_with(
            #[inline(always)]
            |simd| self.scan(simd, text, dialect),
        );
        if dialect.aligned {
            self.join_runs();
        }
        quotes
    }

    /// Gives the empty fields that a run of separators makes to the field before them.
    fn join_runs(&mut self) {
        let (mut starts, mut record_ends) = (Vec::new(), Vec::new());
        for record in self.records() {
            let before = starts.len();
            let filled = record.clone().filter(|&at| self.starts[at + 1] - self.starts[at] > 1);
            starts.extend(filled.map(|at| self.starts[at]));
            if starts.len() == before {
                starts.push(self.starts[record.start]);
            }
            record_ends.push(starts.len() as u32);
        }
        starts.push(self.starts[self.record_ends.last().map_or(0, |&end| end as usize)]);
        (self.starts, self.record_ends) = (starts, record_ends);
    }

    #[inline(always)]
    fn scan(&mut self, simd: Simd, text: &[u8], dialect: Dialect) -> Result<(), usize> {
        let Self { starts, record_ends, spans_lines } = self;
        record_ends.clear();
        *spans_lines = false;
        let mut scanner = Scanner::new(simd, text, dialect);
        let mut count = 1;
        let mut early_closes = Vec::new();
        starts.resize(starts.len().max(1), 0);
        starts[0] = 0;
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
            *spans_lines |= window.has_quoted_line_end;
        }
        starts.truncate(count);
        let mut checked = usize::MAX;
        for close in early_closes {
            let after = text[close + 1..].iter().find(|&&byte| byte != b' ');
            if after.is_none_or(|byte| [dialect.separator, b'\n', b'\r', b'"'].contains(byte)) {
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
pub fn unquote<'a>(field: &'a str, dialect: Dialect, scratch: &'a mut String) -> &'a str {
    let field = trim(field);
    enclosed(field, dialect, scratch).unwrap_or(field)
}

/// What the quotes around a trimmed field enclose, if it has them.
#[inline(always)]
pub fn enclosed<'a>(field: &'a str, dialect: Dialect, scratch: &'a mut String) -> Option<&'a str> {
    let inner = field.strip_prefix('"')?.strip_suffix('"').filter(|_| dialect.quotes)?;
    if memchr::memchr(b'"', inner.as_bytes()).is_some() {
        *scratch = inner.replace("\"\"", "\"");
        return Some(scratch);
    }
    Some(inner)
}
