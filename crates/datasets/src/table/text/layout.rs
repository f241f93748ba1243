//! Finds a text file's separator, and where its table starts.

use std::collections::BTreeMap;

use super::grid::{Fields, unquote};
use super::header::{Record, Sample, Verdict};
use crate::table::cell::{is_value, tidy};
use crate::table::error::excerpt;
use crate::table::input::line_after;
use crate::table::{ErrorKind, Note, TableReader};

/// In rising order of preference: a comma is the likeliest to be there for another reason.
const SEPARATORS: [u8; 4] = *b",|;\t";
const SAMPLED_RECORDS: usize = 100;

/// How a delimited file is laid out.
#[derive(Clone, Debug)]
pub struct Layout {
    pub separator: u8,
    pub width: usize,
    /// The offset of the header, if there is one.
    pub header: Option<usize>,
    /// The offset of the first row of data.
    pub data_start: usize,
    pub skipped_lines: usize,
    /// The mean length of the first rows.
    pub row_bytes: u64,
    title: Option<String>,
    numeric_header: bool,
    dashes: bool,
}

impl Layout {
    /// The layout and column names of the file that begins with `head`.
    pub fn find(
        head: &str,
        options: &TableReader,
        known: &[&str],
    ) -> Result<(Self, Vec<String>), ErrorKind> {
        let mut top = (0..options.skip_lines.unwrap_or(0).min(head.len()))
            .fold(0, |start, _| next_line(head, start));
        let mut separator = options.separator;
        // Excel's way to state the separator.
        if let [b's', b'e', b'p', b'=', stated, b'\r' | b'\n', ..] = head.as_bytes()[top..] {
            separator = separator.or(Some(stated));
            top = next_line(head, top);
        }
        let separator = separator.unwrap_or_else(|| guess_separator(head, top));
        if !matches!(separator, b'\x01'..=b'\t' | b'\x1c'..=b'!' | b'#'..=b'/' | b':'..=b'~') {
            return Err(ErrorKind::BadSeparator { separator: separator.into() });
        }

        let records = records(head, top, separator, usize::MAX);
        if records.iter().all(Record::is_empty) {
            return Err(if head[top..].contains('"') {
                ErrorKind::OpenQuote
            } else {
                ErrorKind::Empty
            });
        }
        let sample = Sample::new(&records, usual_width(&records).0, options, known);
        let (first, verdict) = sample.find_start();
        let (start, has_header) = (&records[first], verdict != Verdict::Data);
        let width = sample.width_from(first);
        let name = |column: usize| match tidy(&start.cells[column]) {
            name if has_header && !name.is_empty() => name.into_owned(),
            _ => column.to_string(),
        };
        let title = records[..first].iter().find(|record| !record.is_empty());
        let layout = Self {
            separator,
            width,
            header: has_header.then_some(start.bytes.start),
            data_start: if has_header { start.bytes.end } else { start.bytes.start },
            skipped_lines: line_after(&head.as_bytes()[..start.bytes.start])
                .map_or(0, |line| line as usize - 1),
            row_bytes: (records[records.len() - 1].bytes.end / records.len()).max(width) as u64,
            title: title.map(|title| excerpt(head[title.bytes.clone()].trim())),
            numeric_header: verdict == Verdict::NumericHeader,
            dashes: has_header && records.get(first + 1).is_some_and(Record::is_dashes),
        };
        Ok((layout, (0..width).map(name).collect()))
    }

    /// The guesses that a user should hear of.
    pub fn notes(&self, file: &str) -> impl Iterator<Item = Note> {
        let skipped = self.title.clone().map(|first| Note::SkippedLines {
            file: file.to_owned(),
            lines: self.skipped_lines,
            first,
        });
        let numeric = self.numeric_header.then(|| Note::NumericHeader { file: file.to_owned() });
        let dashes = self.dashes.then(|| Note::Dashes { file: file.to_owned() });
        [skipped, numeric, dashes].into_iter().flatten()
    }
}

fn next_line(text: &str, start: usize) -> usize {
    match text[start..].find(['\n', '\r']).map(|end| start + end) {
        Some(end) if text[end..].starts_with("\r\n") => end + 2,
        Some(end) => end + 1,
        None => text.len(),
    }
}

/// The first records from the offset `top` on, without the blank lines.
fn records(head: &str, top: usize, separator: u8, limit: usize) -> Vec<Record<'_>> {
    let (text, mut fields, mut scratch) = (&head[top..], Fields::default(), String::new());
    // A wrong separator can make quotes look broken. Reading reports those that are.
    let _ = fields.find(text.as_bytes(), separator);
    let mut cell = |field| match fields.raw(text, field) {
        raw if raw.contains('"') => unquote(raw, &mut scratch).trim().to_owned().into(),
        raw => raw.trim().into(),
    };
    let records = fields.records().map(|record| Record {
        bytes: top + fields.start(record.start)..top + fields.start(record.end),
        cells: record.map(&mut cell).collect(),
    });
    let is_blank = |record: &Record| record.cells.len() == 1 && record.is_empty();
    records.filter(|record| !is_blank(record)).take(limit).collect()
}

/// The commonest number of fields, and the share of records that have it. Comments count only if
/// there is nothing else.
fn usual_width(records: &[Record]) -> (usize, f64) {
    let mut counts = BTreeMap::new();
    let filled = || records.iter().filter(|record| !record.is_empty());
    let all_comments = filled().all(Record::is_comment);
    for record in filled().filter(|record| all_comments || !record.is_comment()) {
        *counts.entry(record.cells.len()).or_insert(0_u32) += 1;
    }
    let total: u32 = counts.values().sum();
    let usual = counts.into_iter().max_by_key(|&(width, count)| (count, width));
    usual.map_or((0, 0.0), |(width, count)| (width, f64::from(count) / f64::from(total)))
}

/// The separator that gives the most rows of one width or, of two that do, the most numbers.
fn guess_separator(head: &str, top: usize) -> u8 {
    let score = |separator: u8| {
        memchr::memchr(separator, head.as_bytes())?;
        let records = records(head, top, separator, SAMPLED_RECORDS);
        let (width, regular) = usual_width(&records);
        let cells = || records.iter().take(10).flat_map(|record| &record.cells);
        let values = cells().filter(|cell| is_value(cell)).count() as f64;
        (width > 1).then(|| ((regular, values / cells().count() as f64), separator))
    };
    let scores = SEPARATORS.into_iter().filter_map(score);
    let best = scores.max_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    best.map_or(b',', |(_, separator)| separator)
}
