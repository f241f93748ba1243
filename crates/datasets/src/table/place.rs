//! Where something stands in a file.

use std::fmt;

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
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub(super) struct Offset {
    pub file: usize,
    pub position: Option<u64>,
}

impl Offset {
    pub fn whole(file: usize) -> Self {
        Self { file, position: None }
    }

    #[must_use]
    pub fn plus(self, distance: usize) -> Self {
        Self { position: Some(self.position.unwrap_or(0) + distance as u64), ..self }
    }
}
