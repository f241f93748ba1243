//! The rows of a LIBSVM file: `label [qid:N] index:value ... [# comment]`.

use std::collections::HashSet;

use boskage_tensor_core::Schema;
use boskage_tensor_core::cell::Markers;

use crate::table::block::Block;
use crate::table::error::{ErrorKind, Fault, excerpt};
use crate::table::fast_number::{parse_plain, parse_plain_exactly};
use crate::table::place::Offset;
use crate::table::reader::TableReader;
use crate::table::text::without_comment;

/// The largest index of features that were hashed to 24 bits and then counted from 1.
const MAX_INDEX: u32 = 1 << 24;

/// Which entries are kept.
pub struct Filter<'a> {
    /// A schema's width.
    pub columns: Option<usize>,
    dropped: HashSet<u32>,
    markers: &'a Markers,
}

impl<'a> Filter<'a> {
    pub fn new(options: &'a TableReader) -> Result<Self, Fault> {
        let unknown = |name: &String, hint: &str| {
            let problem = ErrorKind::NoSuchColumn { name: name.clone(), hint: hint.to_owned() };
            Fault::new(Offset::whole(0), problem)
        };
        if let Some(name) = options.keep.first() {
            return Err(unknown(name, "a LIBSVM file has none to keep"));
        }
        let index =
            |name: &String| name.parse().map_err(|_| unknown(name, "LIBSVM has only indices"));
        let dropped = options.drop.iter().map(index).collect::<Result<_, _>>()?;
        let columns = options.sparse_columns.or(options.schema.as_ref().map(Schema::len));
        Ok(Self { columns, dropped, markers: &options.markers })
    }
}

/// Consecutive rows.
#[derive(Clone, Debug, Default)]
pub struct SparseRows {
    pub labels: Vec<f64>,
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

impl SparseRows {
    /// Overwrites the rows with those of a block.
    pub fn fill(&mut self, block: &Block, filter: &Filter<'_>) -> Result<(), Fault> {
        self.labels.clear();
        self.qids.clear();
        self.ends.clear();
        self.indices.clear();
        self.values.clear();
        (self.width, self.extra) = (0, 0);
        self.push_all(block, filter).next().map_or(Ok(()), Err)
    }

    /// Adds the rows of a block as the iterator goes, which gives those that are broken.
    pub fn push_all(&mut self, block: &Block, filter: &Filter<'_>) -> impl Iterator<Item = Fault> {
        let (lines, mut scratch) = (block.cells(0), String::new());
        (0..block.rows()).filter_map(move |row| {
            let line = without_comment(lines.get(row, &mut scratch));
            self.push(line, filter).err().map(|problem| Fault::new(block.offset(row), problem))
        })
    }

    fn push(&mut self, line: &str, filter: &Filter<'_>) -> Result<(), ErrorKind> {
        let wrong = |token: &str, expected| ErrorKind::Libsvm { token: excerpt(token), expected };
        let number = |token: &str, is_label: bool| {
            let start = token.as_ptr().addr() - line.as_ptr().addr();
            let (bytes, span) = (line.as_bytes(), start..start + token.len());
            let plain = match is_label {
                true => parse_plain_exactly(bytes, span, Some(b'.')),
                false => parse_plain(bytes, span, Some(b'.')),
            };
            let value = plain.or_else(|| token.parse().ok()).or_else(|| {
                let is_missing = !token.is_empty() && filter.markers.is_missing_value(token);
                is_missing.then_some(f64::NAN)
            })?;
            Some(if filter.markers.is_missing_number(value) { f64::NAN } else { value })
        };
        let mut tokens = line.split_ascii_whitespace().peekable();
        let label = tokens.next().unwrap_or(line);
        self.labels.push(number(label, true).ok_or_else(|| wrong(label, "a label"))?);
        let qid = tokens.next_if(|token| token.starts_with("qid:"));
        let parse = |token: &str| token[4..].parse().map_err(|_| wrong(token, "a query's number"));
        self.qids.push(qid.map(parse).transpose()?);

        let first = self.indices.len();
        for token in tokens {
            let colon = token.bytes().position(|byte| byte == b':');
            let pair = colon.and_then(|at| {
                Some((token[..at].parse::<u64>().ok()?, number(&token[at + 1..], false)?))
            });
            let (index, value) = pair.ok_or_else(|| wrong(token, "an index and a value"))?;
            if filter.columns.is_some_and(|columns| index >= columns as u64) {
                self.extra += 1;
                continue;
            }
            if index > MAX_INDEX.into() {
                return Err(wrong(token, "an entry with an index of at most 2^24"));
            }
            self.width = self.width.max(index as usize + 1);
            if filter.dropped.is_empty() || !filter.dropped.contains(&(index as u32)) {
                self.indices.push(index as u32);
                self.values.push(value as f32);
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
