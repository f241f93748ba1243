//! What can go wrong in reading, and where.

use std::{fmt, io};

use boskage_tensor_core::cell::{DATE_DIRECTIVES, DateOrder, parse_date};
use boskage_tensor_core::{CollectiveError, MAX_LEVELS};

use super::place::{Offset, Place};
use super::setting::Setting;

/// A table could not be read. The message has the place, the cause and the fix.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    place: Option<Place>,
    column: Option<String>,
    problem: ErrorKind,
    others: Vec<Error>,
}

impl Error {
    pub(super) fn new(place: Option<Place>, column: Option<String>, problem: ErrorKind) -> Self {
        Self(Box::new(Details { place, column, problem, others: Vec::new() }))
    }

    pub(super) fn in_file(name: &str, problem: ErrorKind) -> Self {
        Self::new(Some(Place::file(name)), None, problem)
    }

    pub(super) fn with_others(mut self, others: Vec<Self>) -> Self {
        self.0.others = others;
        self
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

    /// The files' other faults, which only [`summarize`](super::TableFiles::summarize) looks for.
    pub fn others(&self) -> &[Self] {
        &self.0.others
    }

    /// The message, with each option that it suggests spelt by `spell`.
    pub fn worded(&self, spell: &dyn Fn(&Setting) -> String) -> String {
        let place = match (self.place(), self.column()) {
            (Some(place), Some(column)) => format!("{place}, column {column:?}: "),
            (Some(place), None) => format!("{place}: "),
            (None, Some(column)) => format!("column {column:?}: "),
            (None, None) => String::new(),
        };
        let (lead, settings) = self.remedy();
        let settings = Vec::from_iter(settings.iter().map(spell)).join(" or ");
        format!("{place}{}{lead}{settings}", self.kind())
    }

    /// The options of which one may settle the error.
    pub fn settings(&self) -> Vec<Setting> {
        self.remedy().1
    }

    /// The words that lead up to the settings, and the settings.
    fn remedy(&self) -> (&'static str, Vec<Setting>) {
        use ErrorKind as Kind;
        let (named, with) = (Setting::named, Setting::with);
        let drop = || vec![Setting { name: "drop", value: self.0.column.clone() }];
        let is_date = |cell| DateOrder::BOTH.iter().any(|&order| parse_date(cell, order).is_some());
        match self.kind() {
            Kind::Encoding => (
                "; name its encoding, such as ",
                vec![with("encoding", "windows-1252"), with("encoding", "utf-16")],
            ),
            Kind::Ragged { has_quote, .. } => {
                let quote = has_quote.then(|| with("quote", "none"));
                (
                    ", or set ",
                    [named("separator"), named("skip_lines")].into_iter().chain(quote).collect(),
                )
            }
            Kind::OpenQuote | Kind::LongRow { .. } => {
                (", or if quotes are plain text here, pass ", vec![with("quote", "none")])
            }
            Kind::QuotedRows { .. } => (
                "; say whether quotes enclose fields here, with ",
                vec![with("quote", "none"), with("quote", "double")],
            ),
            Kind::DuplicateName { .. } => {
                (", or if this row is data, pass ", vec![named("no_header")])
            }
            Kind::Unnamed { .. } => (", or if its first row is one, pass ", vec![named("header")]),
            Kind::Misfit { value, expected: "a number" } if is_date(value) => (
                ", or if the column holds dates, give the numbers that stood for them in \
                 training, such as days since 1970",
                Vec::new(),
            ),
            Kind::Misfit { value, .. } => (", or pass ", vec![with("missing", value)]),
            Kind::Stray { value, column, .. } => {
                (", or pass ", vec![with("missing", value), with("categorical", column)])
            }
            Kind::AmbiguousNumber { .. } => {
                ("; pass ", vec![with("decimal", "point"), with("decimal", "comma")])
            }
            Kind::AmbiguousDate { .. } => {
                ("; pass ", vec![named("day_first"), named("month_first")])
            }
            Kind::AmbiguousDateFormat { formats, .. } => {
                let formats = formats.iter().map(|format| with("date_format", format));
                ("; pass ", formats.chain([named("categorical")]).collect())
            }
            Kind::AmbiguousCentury => {
                (", or for the years 1969 to 2068 pass ", vec![named("date_format")])
            }
            Kind::Totals { column } => {
                (", or if it is data, pass ", vec![with("categorical", column)])
            }
            Kind::TooManyLevels { .. } => ("; pass ", drop()),
            Kind::CategoriesOverLimit { .. } | Kind::UnreadableColumn { .. } => {
                (", or pass ", drop())
            }
            _ => ("", Vec::new()),
        }
    }
}

impl From<ErrorKind> for Error {
    fn from(problem: ErrorKind) -> Self {
        Self::new(None, None, problem)
    }
}

impl From<CollectiveError> for Error {
    fn from(error: CollectiveError) -> Self {
        ErrorKind::Job(error).into()
    }
}

impl From<CollectiveError> for Fault {
    fn from(error: CollectiveError) -> Self {
        Self::new(Offset::default(), ErrorKind::Job(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(&Setting::to_string))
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
    #[error("this folder holds no Parquet files; name the files to read")]
    NoParquetFiles,
    #[error("the file is empty")]
    Empty,
    #[error("the file changed while it was being read; run again once it is complete")]
    Changed,
    #[error("this is {format}, which is not read here; {fix}")]
    Unsupported { format: &'static str, fix: &'static str },
    #[error("LIBSVM files and tables cannot be read as one; give files of one sort")]
    MixedFormats,
    #[error("this is not UTF-8 text")]
    Encoding,
    #[error("{label:?} is not an encoding; try windows-1252, latin1, utf-16le, shift_jis or gbk")]
    UnknownEncoding { label: String },
    #[error(
        "{format:?} is not a date format; it needs %Y or %y, and after % only one of {DATE_DIRECTIVES}"
    )]
    BadDateFormat { format: String },
    #[error("{separator:?} cannot separate fields; choose an ASCII sign such as ',' or ';'")]
    BadSeparator { separator: char },
    #[error(
        "this row has {found} fields, but the table has {expected}; complete the row, or put quotes \
         around any text that holds {separator:?}"
    )]
    Ragged { expected: usize, found: usize, separator: char, has_quote: bool },
    #[error("a quote opens here and does not close with its field; close it, or double it (\"\")")]
    OpenQuote,
    #[error("a quote in this row joins {lines} lines that each look like a row of the table")]
    QuotedRows { lines: usize },
    #[error(
        "this row is longer than the limit of {mebibytes} MiB; look for a quote that never closes"
    )]
    LongRow { mebibytes: usize },
    #[error("columns {first} and {second} are both named {name:?}; rename one")]
    DuplicateName { name: String, first: usize, second: usize },
    #[error(
        "this row is the header with its columns in another order; give each table as a file of its own"
    )]
    ReorderedHeader,
    #[error("there is no column {name:?}; {hint}")]
    NoSuchColumn { name: String, hint: String },
    #[error("the file has no header and {found} columns, but {expected} are needed; add a header")]
    Unnamed { expected: usize, found: usize },
    #[error("{value:?} is not {expected}; correct it")]
    Misfit { value: String, expected: &'static str },
    #[error(
        "{value:?} is not {expected}, unlike {fitting} other values here ({strays} in all are \
         not); correct it"
    )]
    Stray { value: String, expected: &'static str, fitting: u64, strays: u64, column: String },
    #[error("in {value:?} the mark may be a decimal mark or group thousands")]
    AmbiguousNumber { value: String },
    #[error("{value:?} may have the day or the month first")]
    AmbiguousDate { value: String },
    #[error("{value:?} may have the day, the month or the year first")]
    AmbiguousDateFormat { value: String, formats: Vec<&'static str> },
    #[error("its two-digit years take every value, so their century is unknown; write four digits")]
    AmbiguousCentury,
    #[error("{value:?} and {other:?} disagree on {what}; write the column one way")]
    Inconsistent { value: String, other: String, what: &'static str },
    #[error("this looks like a row of totals; remove it")]
    Totals { column: String },
    #[error("there are {found} categories, more than the limit of {MAX_LEVELS}")]
    TooManyLevels { found: usize },
    #[error(
        "the memory limit is too small for the names of about {levels} categories, of which this \
         column takes the most; about {needed} MB would do"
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
    #[error("the other files have a .weight file; add one")]
    NoWeightFile,
    #[error("the column holds {what}; store it another way")]
    UnreadableColumn { what: &'static str },
    #[error("cannot read this Parquet file: {reason}")]
    Parquet { reason: String },
    #[error("the ranks see files of different sizes; give all of them the same files")]
    OtherFiles,
    #[error(transparent)]
    Job(CollectiveError),
}

/// So many broken rows are reported, at most.
pub(super) const MAX_BROKEN_ROWS: usize = 20;

/// A problem whose line has not been counted yet, which takes a pass over the file.
#[derive(Debug)]
pub(super) struct Fault {
    pub offset: Offset,
    pub column: Option<String>,
    pub problem: Box<ErrorKind>,
}

impl Fault {
    pub fn new(offset: Offset, problem: ErrorKind) -> Self {
        Self { offset, column: None, problem: Box::new(problem) }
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
