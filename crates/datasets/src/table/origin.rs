//! From a row or a byte back to a line of the user's file.
//!
//! Nothing counts lines while reading. A message is rare, and replays the file to find its line.

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use super::Error;
use super::error::Fault;
use super::input::line_after;
use super::part::{Block, Part, Source};

/// A file, and a line or row in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The path as it was given, or `standard input`.
    pub file: String,
    /// The line of a text file, from 1.
    pub line: Option<u64>,
    /// The row, from 1, where there is no line to name.
    pub row: Option<u64>,
}

impl Place {
    pub(super) fn file(name: &str) -> Self {
        Self { file: name.to_owned(), line: None, row: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.row) {
            (Some(line), _) => write!(f, "{}, line {line}", self.file),
            (None, Some(row)) => write!(f, "{}, row {row}", self.file),
            (None, None) => f.write_str(&self.file),
        }
    }
}

/// A file and, unless the whole of it is meant, a byte of its text or one of its Parquet rows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    pub part: usize,
    pub position: Option<u64>,
}

impl Mark {
    pub fn whole(part: usize) -> Self {
        Self { part, position: None }
    }

    #[must_use]
    pub fn plus(self, offset: usize) -> Self {
        Self { position: Some(self.position.unwrap_or(0) + offset as u64), ..self }
    }
}

/// The files that a table came from, for messages about its rows.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(super) parts: Arc<[Part]>,
}

impl Origin {
    /// Where a row, counted from 0, stands in its file. This reads the files up to that row.
    pub fn locate(&self, row: usize) -> Place {
        match self.find(row) {
            Ok(Some(mark)) => self.place(mark),
            _ => Place { row: Some(row as u64 + 1), ..self.place(Mark::whole(0)) },
        }
    }

    fn find(&self, mut row: usize) -> Result<Option<Mark>, Fault> {
        let (mut source, mut block) = (Source::new(&self.parts), Block::default());
        while source.fill(&mut block)? {
            block.split(&self.parts)?;
            match row.checked_sub(block.rows()) {
                Some(rest) => row = rest,
                None => return Ok(Some(block.mark(row))),
            }
        }
        Ok(None)
    }

    pub(super) fn place(&self, mark: Mark) -> Place {
        let part = &self.parts[mark.part];
        let mut place = Place::file(&part.input.name);
        if let Some(position) = mark.position {
            if part.has_lines() {
                place.line = part.text().and_then(|text| line_after(text.take(position))).ok();
            } else {
                place.row = Some(position + 1);
            }
        }
        place
    }

    pub(super) fn error(&self, fault: Fault) -> Error {
        Error::new(Some(self.place(fault.mark)), fault.column, *fault.problem)
    }
}
