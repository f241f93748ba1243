//! Tells titles, the header and data apart in a file's first records.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use boskage_tensor_core::cell::{Decimal, is_value, parse_number};

use crate::table::reader::TableReader;

/// How many records are compared with a possible header.
const COMPARED: usize = 50;

pub struct Record<'a> {
    pub bytes: Range<usize>,
    pub cells: Vec<Cow<'a, str>>,
}

impl Record<'_> {
    pub fn is_empty(&self) -> bool {
        self.extent() == 0
    }

    pub fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#')
    }

    /// Whether it underlines the header. A lone `-` is a missing value.
    pub fn is_rule(&self) -> bool {
        let is_line =
            |cell: &Cow<str>| cell.bytes().all(|byte| matches!(byte, b'-' | b'=' | b'+' | b':'));
        self.cells.iter().all(is_line) && self.cells.iter().any(|cell| cell.len() > 1)
    }

    fn repeats(&self, header: &Self) -> bool {
        let cells = self.cells.iter().map(|cell| cell.trim_start_matches('\u{feff}'));
        self.cells.len() == header.cells.len()
            && cells.zip(&header.cells).all(|(cell, name)| cell.eq_ignore_ascii_case(name))
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last that holds anything.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// The record's numbers, if it has several and they rise by one step throughout.
    fn even_run(&self) -> Option<Vec<f64>> {
        let number = |cell: &Cow<str>| parse_number(cell, Decimal::Point);
        let run: Vec<f64> = self.cells.iter().filter_map(number).collect();
        let step = run.get(1)? - run[0];
        (step > 0.0 && run.windows(2).all(|pair| pair[1] - pair[0] == step)).then_some(run)
    }
}

/// R writes a name before each row, and none above those names. This gives such a header an empty
/// first cell, and returns its position.
pub fn add_row_names(
    records: &mut [Record],
    width: usize,
    text: &str,
    options: &TableReader,
) -> Option<usize> {
    let at = records.iter().position(|record| !record.is_empty() && !record.is_comment())?;
    let (header, rows) = (&records[at], &records[at + 1..records.len().min(at + 1 + COMPARED)]);
    let is_quoted = |record: &Record| text[record.bytes.clone()].starts_with('"');
    let mut names = HashSet::new();
    // A title can be one field short too, but then a header follows it, and that has no numbers.
    let is_named_by_r = header.cells.len() + 1 == width
        && options.header != Some(false)
        && header.cells.iter().all(|cell| !cell.is_empty() && !is_value(cell))
        && rows.len() > 1
        && rows.iter().all(|row| row.cells.len() == width && names.insert(&row.cells[0]))
        && rows.iter().any(|row| row.extent() == width)
        && rows[0].cells.iter().any(|cell| is_value(cell))
        && (width > 2 || (is_quoted(header) && is_quoted(&rows[0])));
    is_named_by_r.then(|| records[at].cells.insert(0, "".into())).map(|()| at)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Header,
    /// A header such as `Letter,1,2,3` or `country,2023,2024`.
    NumericHeader,
    Data,
}

pub struct Sample<'a> {
    records: &'a [Record<'a>],
    options: &'a TableReader,
    /// The column names that are expected, in lower case.
    known: HashSet<String>,
    /// The usual number of fields, and how many are left without the empty ones at the end.
    width: usize,
    used: usize,
}

impl<'a> Sample<'a> {
    pub fn new(
        records: &'a [Record<'a>],
        width: usize,
        options: &'a TableReader,
        known: &[&str],
    ) -> Self {
        let usual = records.iter().filter(|record| record.cells.len() == width);
        let used = usual.map(Record::extent).max().unwrap_or(0);
        let known = known.iter().map(|name| name.to_lowercase()).collect();
        Self { records, options, known, width, used }
    }

    /// The record at which the table starts, and what that record is.
    pub fn find_start(&self) -> (usize, Verdict) {
        let top = self.records.iter().position(|record| !record.is_empty()).unwrap_or(0);
        let first = match self.options.skip_lines {
            Some(_) => top,
            None => self.header_below_titles().unwrap_or_else(|| self.below_titles(top)),
        };
        let verdict = match self.options.header {
            Some(true) => Verdict::Header,
            Some(false) => Verdict::Data,
            None => self.judge(first),
        };
        (first, verdict)
    }

    /// The width of a table that starts at this record. Trailing separators add no columns.
    pub fn width_from(&self, first: usize) -> usize {
        let record = &self.records[first];
        let number =
            |name: &String| name.parse().ok().filter(|&at: &usize| at < record.cells.len());
        let end = |name| number(name).map_or(self.known.len(), |at| at + 1);
        let expected = self.known.iter().map(end).max().unwrap_or(0);
        record.extent().max(self.used).max(expected).min(record.cells.len())
    }

    fn fits(&self, record: &Record) -> bool {
        record.cells.len() >= self.used && record.extent() <= self.width
    }

    /// The first well-filled record, if it is a header. Anything may stand above a header.
    fn header_below_titles(&self) -> Option<usize> {
        let is_full = |record: &Record| self.fits(record) && 2 * record.filled() > self.used;
        let mut lead = self.records.iter().position(is_full)?;
        // A comment or a row of group names can be well filled too.
        while let Some(next) = self.records.get(lead + 1) {
            let record = &self.records[lead];
            let gives_way = record.is_comment() || next.filled() > record.filled();
            let (typed, words) = self.words_over_values(lead + 1);
            if !(gives_way && self.fits(next) && typed > 0 && words == typed) {
                break;
            }
            lead += 1;
        }
        (self.options.header != Some(false) && self.judge(lead) != Verdict::Data).then_some(lead)
    }

    /// Above bare data, only what cannot be a broken row is skipped.
    fn below_titles(&self, top: usize) -> usize {
        let is_title = |at: usize| {
            let record = &self.records[at];
            let lone_word = record.extent() == 1 && self.used > 1 && !is_value(&record.cells[0]);
            let set_apart = || self.records.get(at + 1).is_some_and(Record::is_empty);
            record.is_empty()
                || (record.is_comment() && !self.fits(record))
                || (lone_word && (!self.fits(record) || set_apart()))
                || (lone_word && self.words_over_values(at).1 > 0)
        };
        (top..self.records.len()).find(|&at| !is_title(at)).unwrap_or(top)
    }

    /// The cells of a column in the records below `at`, less the missing ones.
    fn below(&self, at: usize, column: usize) -> impl Iterator<Item = &str> {
        let records = self.records[at + 1..].iter().take(COMPARED);
        // Files that were joined end to end have their header again.
        let own = &self.records[at];
        let records = records.filter(move |record| own.cells.len() == 1 || !record.repeats(own));
        let cells = records.filter_map(move |record| record.cells.get(column)).map(|cell| &**cell);
        cells.filter(|cell| !self.options.markers.is_missing_value(cell))
    }

    fn holds_values(&self, at: usize, column: usize) -> bool {
        self.below(at, column).map(|cell| if is_value(cell) { 1 } else { -1 }).sum::<i32>() > 0
    }

    /// How many of a record's cells stand over numbers or dates, and how many of those are words.
    fn words_over_values(&self, at: usize) -> (usize, usize) {
        let cells = self.records[at].cells.iter().enumerate();
        let present = cells.filter(|(_, cell)| !self.options.markers.is_missing_value(cell));
        let over_values = present.filter(|&(column, _)| self.holds_values(at, column));
        over_values
            .fold((0, 0), |(all, words), (_, cell)| (all + 1, words + usize::from(!is_value(cell))))
    }

    fn judge(&self, at: usize) -> Verdict {
        let record = &self.records[at];
        let verdict = |is_header| if is_header { Verdict::Header } else { Verdict::Data };
        let names = record.cells.iter().filter(|cell| self.known.contains(&cell.to_lowercase()));
        let (numerals, words): (Vec<_>, Vec<_>) = names.partition(|cell| is_value(cell));
        if !words.is_empty() && 2 * (words.len() + numerals.len()) >= self.known.len() {
            return Verdict::Header;
        }
        let (typed, words) = self.words_over_values(at);
        if typed > 0 && 2 * words >= typed {
            return Verdict::Header;
        }
        let recurs = |&(column, cell): &(usize, &Cow<str>)| {
            self.below(at, column).any(|below| below.eq_ignore_ascii_case(cell))
        };
        if record.cells.iter().any(|cell| is_value(cell)) {
            let cells = record.cells.iter().enumerate();
            let labels: Vec<_> = cells.filter(|(_, c)| !c.is_empty() && !is_value(c)).collect();
            let labelled = !labels.is_empty() && !labels.iter().any(recurs);
            let expected = !numerals.is_empty() && numerals.len() == self.known.len();
            // Rows seldom hold every one of five or more names by chance.
            let distinct = numerals.iter().collect::<HashSet<_>>().len();
            if expected && distinct == numerals.len() && distinct >= 5 && labelled {
                return Verdict::Header;
            }
            let names_columns = self.is_numeric_header(at, labelled || words > 0, expected);
            return if names_columns { Verdict::NumericHeader } else { Verdict::Data };
        }
        // All is text. Names do not come again in their own columns, and values do.
        let positional = !self.known.is_empty() && self.known.iter().all(|name| is_value(name));
        let repeated = record.cells.iter().enumerate().filter(recurs).count();
        let is_missing = |cell: &Cow<str>| self.options.markers.is_missing_value(cell);
        verdict(
            !positional && 2 * repeated < record.filled() && !record.cells.iter().all(is_missing),
        )
    }

    /// Whether a record counts its columns off, unlike the rows below it.
    fn is_numeric_header(&self, at: usize, labelled: bool, expected: bool) -> bool {
        let Some(run) = self.records[at].even_run() else { return false };
        let below = || self.records[at + 1..].iter().take(COMPARED);
        let alike = |other: &Vec<f64>| other[1] - other[0] == run[1] - run[0];
        if 2 * below().filter_map(Record::even_run).filter(alike).count() >= below().count() {
            return false;
        }
        let years = run.iter().all(|year| (1800.0..2200.0).contains(year) && year.fract() == 0.0);
        // What pandas writes for an array: 0, 1, 2 and so on.
        let counts = run[0] <= 1.0 && run[0] >= 0.0 && run[1] == run[0] + 1.0;
        let over_fractions = || {
            let cells = (0..self.width).flat_map(|column| self.below(at, column));
            cells.filter_map(|cell| parse_number(cell, Decimal::Point)).any(|x| x.fract() != 0.0)
        };
        let bare = self.records[at].cells.iter().all(|cell| !cell.contains('.'));
        match run.len() {
            2 => labelled && years,
            3 | 4 => bare && ((labelled && years) || (counts && (expected || over_fractions()))),
            _ => labelled || counts || years || expected,
        }
    }
}
