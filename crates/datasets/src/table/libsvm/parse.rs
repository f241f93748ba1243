//! The rows of a LIBSVM file: `label [qid:N] index:value ... [# comment]`.

use std::collections::HashSet;

use crate::table::ErrorKind;
use crate::table::cell::{Markers, parse_plain};
use crate::table::error::{Fault, excerpt};
use crate::table::part::Block;

/// Every index becomes a column with a name, so a mistyped one must not ask for billions.
const INDEX_LIMIT: u32 = 1 << 24;

/// Whether the first rows of a file are LIBSVM.
pub fn recognises(head: &str) -> bool {
    let lines = head.split(['\n', '\r']).map(content).filter(|line| !line.is_empty());
    let is_pair = |token: &str| {
        token.split_once(':').is_some_and(|(key, value)| {
            (key == "qid" || key.parse::<u64>().is_ok()) && value.parse::<f64>().is_ok()
        })
    };
    // A few rows may have a label alone. A broken one is reported when it is read.
    let mut rows = lines.take(100).map(|line| line.split_ascii_whitespace().skip(1));
    let first_line = head.trim_start().split(['\n', '\r']).next().unwrap_or_default();
    let starts_right = content(first_line)
        .split_ascii_whitespace()
        .next()
        .is_none_or(|label| label.split([',', ':']).all(|number| number.parse::<f64>().is_ok()));
    starts_right && rows.find_map(|mut tokens| tokens.next()).is_some_and(is_pair)
}

fn content(line: &str) -> &str {
    line.split_once('#').map_or(line, |(content, _)| content).trim()
}

/// Which entries are kept.
pub struct Filter<'a> {
    /// A schema's width.
    pub columns: Option<usize>,
    pub dropped: HashSet<u32>,
    pub markers: &'a Markers,
}

/// Consecutive rows.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub labels: Vec<f32>,
    pub qids: Vec<Option<u64>>,
    /// Where each row's entries end.
    pub ends: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f32>,
    /// One more than the largest index.
    pub width: usize,
    /// The entries that lay past the schema's columns.
    pub extra: usize,
}

impl Rows {
    /// Overwrites the rows with those of a block.
    pub fn fill(&mut self, block: &Block, filter: &Filter<'_>) -> Result<(), Fault> {
        self.labels.clear();
        self.qids.clear();
        self.ends.clear();
        self.indices.clear();
        self.values.clear();
        (self.width, self.extra) = (0, 0);
        let (lines, mut scratch) = (block.cells(0), String::new());
        (0..block.rows()).try_for_each(|row| {
            let line = content(lines.get(row, &mut scratch));
            self.push(line, filter).map_err(|problem| Fault::new(block.mark(row), problem))
        })
    }

    fn push(&mut self, line: &str, filter: &Filter<'_>) -> Result<(), ErrorKind> {
        let wrong = |token: &str, expected| ErrorKind::Libsvm { token: excerpt(token), expected };
        let number = |token: &str| {
            let start = token.as_ptr().addr() - line.as_ptr().addr();
            let value = parse_plain(line.as_bytes(), start..start + token.len(), Some(b'.'))
                .or_else(|| token.parse().ok())
                .or_else(|| {
                    let is_missing = !token.is_empty() && filter.markers.is_missing_value(token);
                    is_missing.then_some(f64::NAN)
                })?;
            Some(if filter.markers.is_missing_number(value) { f32::NAN } else { value as f32 })
        };
        let mut tokens = line.split_ascii_whitespace().peekable();
        let label = tokens.next().unwrap_or(line);
        self.labels.push(number(label).ok_or_else(|| wrong(label, "a label"))?);
        let qid = tokens.next_if(|token| token.starts_with("qid:"));
        let parse = |token: &str| token[4..].parse().map_err(|_| wrong(token, "a query's number"));
        self.qids.push(qid.map(parse).transpose()?);

        let first = self.indices.len();
        for token in tokens {
            let colon = token.bytes().position(|byte| byte == b':');
            let pair = colon
                .and_then(|at| Some((token[..at].parse::<u64>().ok()?, number(&token[at + 1..])?)));
            let (index, value) = pair.ok_or_else(|| wrong(token, "an index and a value"))?;
            if filter.columns.is_some_and(|columns| index >= columns as u64) {
                self.extra += 1;
                continue;
            }
            if index >= INDEX_LIMIT.into() {
                return Err(wrong(token, "an entry with an index below 2^24"));
            }
            self.width = self.width.max(index as usize + 1);
            if filter.dropped.is_empty() || !filter.dropped.contains(&(index as u32)) {
                self.indices.push(index as u32);
                self.values.push(value);
            }
        }
        self.ends.push(self.indices.len());
        sort_entries(&mut self.indices[first..], &mut self.values[first..])
    }

    /// Adds what a matrix and its labels are made of.
    pub fn append(&mut self, more: &Self) {
        let before = self.indices.len();
        self.labels.extend(&more.labels);
        self.ends.extend(more.ends.iter().map(|end| before + end));
        self.indices.extend(&more.indices);
        self.values.extend(&more.values);
    }
}

fn sort_entries(indices: &mut [u32], values: &mut [f32]) -> Result<(), ErrorKind> {
    if indices.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    let mut entries: Vec<(u32, f32)> =
        indices.iter().copied().zip(values.iter().copied()).collect();
    entries.sort_by_key(|entry| entry.0);
    for (at, entry) in entries.into_iter().enumerate() {
        (indices[at], values[at]) = entry;
    }
    match indices.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(ErrorKind::RepeatedIndex { index: pair[0] }),
        None => Ok(()),
    }
}
