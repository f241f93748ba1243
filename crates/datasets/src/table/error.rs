//! What can go wrong in reading, and where.

use std::{fmt, io};

use boskage_tensor_core::MAX_LEVELS;

use super::Place;
use super::origin::Mark;
use super::text::MAX_RECORD_BYTES;

/// A table could not be read. The message has the place, the cause and the fix.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    place: Option<Place>,
    column: Option<String>,
    problem: ErrorKind,
}

impl Error {
    pub(super) fn new(place: Option<Place>, column: Option<String>, problem: ErrorKind) -> Self {
        Self(Box::new(Details { place, column, problem }))
    }

    /// The file and line, unless the options alone are at fault.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The column, if one is at fault.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.problem
    }
}

impl From<ErrorKind> for Error {
    fn from(problem: ErrorKind) -> Self {
        Self::new(None, None, problem)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.place(), self.column()) {
            (Some(place), Some(column)) => write!(f, "{place}, column {column:?}: ")?,
            (Some(place), None) => write!(f, "{place}: ")?,
            (None, Some(column)) => write!(f, "column {column:?}: ")?,
            (None, None) => {}
        }
        self.kind().fmt(f)
    }
}

impl std::error::Error for Error {}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum ErrorKind {
    #[error("cannot read it: {0}")]
    Io(io::Error),
    #[error("no file was given")]
    NoFiles,
    #[error("the file is empty")]
    Empty,
    #[error("the file changed while it was being read; run again once it is complete")]
    Changed,
    #[error("this is {format}, which is not read here; {fix}")]
    Unsupported { format: &'static str, fix: &'static str },
    #[error("LIBSVM files and tables cannot be read as one; give files of one sort")]
    MixedFormats,
    #[error("this is not UTF-8 text; name its encoding, such as --encoding windows-1252 or utf-16")]
    Encoding,
    #[error("{label:?} is not an encoding; try windows-1252, latin1, utf-16le, shift_jis or gbk")]
    UnknownEncoding { label: String },
    #[error("{separator:?} cannot separate fields; choose an ASCII sign such as ',' or ';'")]
    BadSeparator { separator: char },
    #[error(
        "this row has {found} fields, but the table has {expected}; complete the row, put quotes \
         around any text that holds {separator:?}, or set --separator or --skip-lines"
    )]
    Ragged { expected: usize, found: usize, separator: char },
    #[error("a quote opens here and does not close with its field; close it, or double it (\"\")")]
    OpenQuote,
    #[error(
        "this row is longer than the limit of {} MiB; look for a quote that never closes",
        MAX_RECORD_BYTES >> 20
    )]
    LongRow,
    #[error(
        "columns {first} and {second} are both named {name:?}; rename one, or pass --no-header \
         if this row is data"
    )]
    DuplicateName { name: String, first: usize, second: usize },
    #[error("there is no column {name:?}; {hint}")]
    NoSuchColumn { name: String, hint: String },
    #[error(
        "the file has no header and {found} columns, but {expected} are needed; add a header, or \
         pass --header if its first row is one"
    )]
    Unnamed { expected: usize, found: usize },
    #[error("{value:?} is not {expected}; correct it, or pass --missing {value:?}")]
    Misfit { value: String, expected: &'static str },
    #[error(
        "{value:?} is not {expected}, unlike {fitting} other values here ({strays} in all are \
         not); correct it, or pass --missing {value:?} or --categorical {column:?}"
    )]
    Stray { value: String, expected: &'static str, fitting: u64, strays: u64, column: String },
    #[error(
        "in {value:?} the mark may be a decimal mark or group thousands; pass --decimal point or \
         --decimal comma"
    )]
    AmbiguousNumber { value: String },
    #[error("{value:?} may have the day or the month first; pass --day-first or --month-first")]
    AmbiguousDate { value: String },
    #[error("{value:?} and {other:?} disagree on {what}; write the column one way")]
    Inconsistent { value: String, other: String, what: &'static str },
    #[error(
        "this looks like a row of totals; remove it, or pass --categorical {column:?} if it is data"
    )]
    Totals { column: String },
    #[error("there are {found} categories, more than the limit of {MAX_LEVELS}; --drop the column")]
    TooManyLevels { found: usize },
    #[error(
        "the memory limit is too small for the names of about {levels} categories, of which this \
         column takes the most; --drop it, or else about {needed} MB would do"
    )]
    CategoriesOverLimit { levels: usize, needed: usize },
    #[error(
        "the memory limit is too small to decode so many columns; write it with smaller \
         row groups, or else about {needed} MB would do"
    )]
    ColumnsOverLimit { needed: usize },
    #[error("{token:?} is not {expected}; a LIBSVM row is `label [qid:N] index:value ...`")]
    Libsvm { token: String, expected: &'static str },
    #[error("index {index} appears twice in this row; remove one")]
    RepeatedIndex { index: u32 },
    #[error("{reason}")]
    Queries { reason: String },
    #[error("cannot read this Parquet file: {reason}")]
    Parquet { reason: String },
}

/// A problem whose line has not been counted yet, which takes a pass over the file.
#[derive(Debug)]
pub(super) struct Fault {
    pub mark: Mark,
    pub column: Option<String>,
    pub problem: Box<ErrorKind>,
}

impl Fault {
    pub fn new(mark: Mark, problem: ErrorKind) -> Self {
        Self { mark, column: None, problem: Box::new(problem) }
    }

    pub fn in_column(self, name: &str) -> Self {
        Self { column: Some(name.to_owned()), ..self }
    }
}

/// A cell, cut short enough for a message.
pub(super) fn excerpt(cell: &str) -> String {
    const SHOWN: usize = 60;
    match cell.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{}...", &cell[..end]),
        None => cell.to_owned(),
    }
}
