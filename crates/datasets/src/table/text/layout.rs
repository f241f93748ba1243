//! Finds a text file's separator, and where its table starts.

use std::collections::BTreeMap;

use boskage_tensor_core::cell::{is_value, tidy};

use super::fields::{Fields, unquote};
use super::header::{Record, Sample, Verdict, add_row_names};
use super::scan::Dialect;
use crate::table::error::{ErrorKind, excerpt};
use crate::table::input::line_after;
use crate::table::note::Note;
use crate::table::reader::TableReader;

/// In rising order of preference: a comma is the likeliest to be there for another reason.
const SEPARATORS: [u8; 4] = *b",|;\t";
const SAMPLED_RECORDS: usize = 100;

/// How a delimited file is laid out.
#[derive(Clone, Debug)]
pub struct Layout {
    pub dialect: Dialect,
    /// Whether a quoted field that seems to hold whole rows is an error.
    pub doubts_quotes: bool,
    /// The number of fields in a row.
    pub width: usize,
    /// Whether the first of them is the row's name, which is no column.
    pub has_row_names: bool,
    /// Whether a blank line is a missing value, as it is in a table of one column.
    pub blank_lines_are_rows: bool,
    /// The offset of the header, if there is one.
    pub header: Option<usize>,
    /// The header's cells, unless a row of data could be the same.
    pub repeatable_names: Vec<String>,
    /// The offset of the first row of data.
    pub data_start: usize,
    pub skipped_lines: usize,
    /// The mean length of the first rows.
    pub row_bytes: u64,
    /// The guesses that a user should hear of.
    pub notes: Vec<Note>,
}

impl Layout {
    /// The layout and column names of the file that begins with `head`.
    pub fn find(
        file: &str,
        head: &str,
        options: &TableReader,
        known: &[&str],
    ) -> Result<(Self, Vec<String>), ErrorKind> {
        let (dialect, top) = find_dialect(head, options)?;
        let untabbed = dialect.aligned.then(|| head.replace('\t', " "));
        let head = untabbed.as_deref().unwrap_or(head);
        let mut records = records(head, top, dialect, usize::MAX);
        if records.iter().all(Record::is_empty) {
            let has_quote = dialect.quotes && head[top..].contains('"');
            return Err(if has_quote { ErrorKind::OpenQuote } else { ErrorKind::Empty });
        }
        let usual_width = usual_width(&records).0;
        let row_names = add_row_names(&mut records, usual_width, head, options);
        let sample = Sample::new(&records, usual_width, options, known);
        let (first, verdict) =
            row_names.map_or_else(|| sample.find_start(), |at| (at, Verdict::Header));
        let start = &records[first];
        let has_header = verdict != Verdict::Data;
        let width = if row_names.is_some() { usual_width } else { sample.width_from(first) };

        let rule = records.get(first + 1).filter(|next| has_header && next.is_rule());
        let data_start = match rule.unwrap_or(start).bytes.end {
            _ if !has_header => start.bytes.start,
            end => end + usize::from(head.as_bytes()[end - 1..].starts_with(b"\r\n")),
        };
        let cells = &start.cells[usize::from(row_names.is_some())..width];
        let can_repeat = has_header
            && row_names.is_none()
            && cells.iter().any(|cell| !cell.is_empty() && !is_value(cell))
            && (width > 1 || options.header.is_none());
        let title = records[..first].iter().find(|record| !record.is_empty());
        let is_blank = if width == 1 { blank_lines(&head[data_start..]) } else { Vec::new() };
        let blank_lines_are_rows = width == 1 && !is_double_spaced(head, &is_blank);
        let lines =
            line_after(&head.as_bytes()[..start.bytes.start]).map_or(0, |line| line as usize - 1);
        let title = title.map(|title| excerpt(head[title.bytes.clone()].trim()));
        let has_blank_rows = blank_lines_are_rows && is_blank.contains(&true);
        let notes = [
            title.map(|first| Note::SkippedLines { file: file.into(), lines, first }),
            (verdict == Verdict::NumericHeader).then(|| Note::NumericHeader { file: file.into() }),
            row_names.map(|_| Note::RowNames { file: file.into() }),
            has_blank_rows.then(|| Note::BlankRows { file: file.into() }),
            rule.map(|_| Note::Dashes { file: file.into() }),
        ];
        let layout = Self {
            dialect,
            doubts_quotes: options.quotes.is_none(),
            width,
            has_row_names: row_names.is_some(),
            blank_lines_are_rows,
            header: has_header.then_some(start.bytes.start),
            repeatable_names: cells
                .iter()
                .filter(|_| can_repeat)
                .map(|cell| cell.to_string())
                .collect(),
            data_start,
            skipped_lines: lines,
            row_bytes: (records[records.len() - 1].bytes.end / records.len()).max(width) as u64,
            notes: notes.into_iter().flatten().collect(),
        };
        let names = cells.iter().enumerate().map(|(column, cell)| match tidy(cell) {
            name if has_header && !name.is_empty() => name.into_owned(),
            _ => column.to_string(),
        });
        Ok((layout, names.collect()))
    }
}

/// The dialect, and the offset of the first line that is not skipped unseen.
fn find_dialect(head: &str, options: &TableReader) -> Result<(Dialect, usize), ErrorKind> {
    let skipped = options.skip_lines.unwrap_or(0).min(head.len());
    let mut top = (0..skipped).fold(0, |start, _| next_line(head, start));
    let mut separator = options.separator;
    // Excel's way to state the separator.
    if let [b's', b'e', b'p', b'=', stated, b'\r' | b'\n', ..] = head.as_bytes()[top..] {
        separator = separator.or(Some(stated));
        top = next_line(head, top);
    }
    let quotes = options.quotes.unwrap_or(true);
    let dialect = match separator {
        None => guess_dialect(head, top, quotes),
        Some(b' ') => space_dialect(head, top, quotes),
        Some(separator @ (b'\x01'..=b'\t' | b'\x1c'..=b'!' | b'#'..=b'/' | b':'..=b'~')) => {
            Dialect { separator, quotes, aligned: false }
        }
        Some(separator) => return Err(ErrorKind::BadSeparator { separator: separator.into() }),
    };
    Ok((dialect, top))
}

fn next_line(text: &str, start: usize) -> usize {
    match text[start..].find(['\n', '\r']).map(|end| start + end) {
        Some(end) if text[end..].starts_with("\r\n") => end + 2,
        Some(end) => end + 1,
        None => text.len(),
    }
}

/// Whether each line is blank, up to the last that is not.
fn blank_lines(data: &str) -> Vec<bool> {
    let data = data.trim_end();
    let (mut start, mut is_blank) = (0, Vec::new());
    while start < data.len() {
        let end = next_line(data, start);
        is_blank.push(data[start..end].trim().is_empty());
        start = end;
    }
    is_blank
}

/// Whether a blank line stands between every two rows, as Python's `csv` leaves on Windows.
fn is_double_spaced(head: &str, is_blank: &[bool]) -> bool {
    // In fewer lines than this, values and gaps can take turns by chance.
    const FEWEST_LINES: usize = 8;
    let take_turns = is_blank.windows(2).all(|pair| pair[0] != pair[1]);
    head.trim_end().contains("\r\r\n") || (is_blank.len() >= FEWEST_LINES && take_turns)
}

/// The first records from the offset `top` on, without the blank lines.
fn records(head: &str, top: usize, dialect: Dialect, limit: usize) -> Vec<Record<'_>> {
    let text = &head[top..];
    let (mut fields, mut scratch) = (Fields::default(), String::new());
    // A wrong separator can make quotes look broken. Reading reports those that are.
    let _ = fields.find(text.as_bytes(), dialect);
    let mut cell = |field| match fields.raw(text, field) {
        raw if raw.contains('"') => unquote(raw, dialect, &mut scratch).trim().to_owned().into(),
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

/// How well a dialect splits the first records.
#[derive(Clone, Copy)]
struct Fit {
    dialect: Dialect,
    width: usize,
    /// The share of the records that have that width.
    regular: f64,
    /// The share of the cells, below the first record, that are numbers or dates.
    values: f64,
}

impl Fit {
    fn new(head: &str, top: usize, dialect: Dialect) -> Self {
        let records = records(head, top, dialect, SAMPLED_RECORDS);
        let (width, regular) = usual_width(&records);
        let rows = records.iter().skip(usize::from(records.len() > 1)).take(10);
        let cells = rows.flat_map(|record| &record.cells);
        let values = cells.clone().filter(|cell| is_value(cell)).count() as f64;
        Self { dialect, width, regular, values: values / cells.count().max(1) as f64 }
    }
}

/// Spaces in a run are one separator, unless the rows are more regular with empty fields between them.
fn space_dialect(head: &str, top: usize, quotes: bool) -> Dialect {
    let single = Fit::new(head, top, Dialect { separator: b' ', quotes, aligned: false });
    let aligned = Dialect { aligned: true, ..single.dialect };
    let aligned = Fit::new(&head.replace('\t', " "), top, aligned);
    let differ = aligned.width != single.width || aligned.regular != single.regular;
    if differ && aligned.regular >= single.regular { aligned.dialect } else { single.dialect }
}

/// The separator that gives the most rows of one width or, of two that do, the most numbers.
fn guess_dialect(head: &str, top: usize, quotes: bool) -> Dialect {
    let dialect = |separator| Dialect { separator, quotes, aligned: false };
    let present = SEPARATORS.into_iter().filter(|&sign| head.as_bytes().contains(&sign));
    let fits = present.map(|separator| Fit::new(head, top, dialect(separator)));
    let best = (fits.filter(|fit| fit.width > 1))
        .max_by(|a, b| a.regular.total_cmp(&b.regular).then(a.values.total_cmp(&b.values)));
    match best {
        Some(best) if best.dialect.separator != b'\t' || best.values > 0.0 => best.dialect,
        _ => guess_spaces(head, top, quotes)
            .or(best.map(|best| best.dialect))
            .unwrap_or(dialect(b',')),
    }
}

/// Spaces also stand inside the cells of a single column, as in `12 kg`, `1 234` and `9 Feb 2024`.
fn guess_spaces(head: &str, top: usize, quotes: bool) -> Option<Dialect> {
    const LEAST_REGULAR: f64 = 0.6;
    let whole_lines = Fit::new(head, top, Dialect { separator: b'\n', quotes, aligned: false });
    let dialect = space_dialect(head, top, quotes);
    let untabbed = dialect.aligned.then(|| head.replace('\t', " "));
    let fit = Fit::new(untabbed.as_deref().unwrap_or(head), top, dialect);
    let first = records(head, top, dialect, 1).pop()?;
    let is_table = match fit.width {
        0 | 1 => false,
        _ if dialect.aligned || head[first.bytes].starts_with('"') => fit.values > 0.0,
        2 => fit.values > 0.5,
        width => {
            fit.values >= 0.5
                || (fit.values > 0.0 && fit.regular == 1.0 && first.cells.len() == width)
        }
    };
    (is_table && fit.regular >= LEAST_REGULAR && whole_lines.values < 0.5).then_some(dialect)
}
