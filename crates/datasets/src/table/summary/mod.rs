//! How files were understood: their layout, and each column's type and range.

mod sketch;
mod statistics;

use rayon::prelude::*;
use serde::Serialize;

use self::statistics::Statistics;
use super::columns::{Dictionary, Sink, Type};
use super::part::{Format, Part};
use super::{Decimal, Error, LABEL, Note, TableFiles, libsvm};

/// What [`TableFiles::summarize`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Each file's layout.
    pub files: Vec<FileSummary>,
    /// The number of rows in all.
    pub rows: usize,
    /// The columns. Of LIBSVM files, only the label.
    pub columns: Vec<ColumnSummary>,
    /// The features of LIBSVM files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sparse: Option<SparseSummary>,
    /// What the user should be told.
    pub notes: Vec<Note>,
}

/// The layout of one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileSummary {
    /// The path as it was given.
    pub name: String,
    /// `csv`, whatever the separator; `libsvm`; or `parquet`.
    pub format: &'static str,
    /// Whether it is gzipped.
    pub gzip: bool,
    /// What stands between the fields of a CSV file.
    pub separator: Option<char>,
    /// Whether it names its columns.
    pub header: bool,
    /// The number of lines above the table.
    pub skipped_lines: usize,
    /// Whether any column has decimal commas.
    pub decimal_comma: bool,
}

/// The features of LIBSVM files.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SparseSummary {
    /// One more than the largest index.
    pub columns: usize,
    /// The number of stored values.
    pub entries: usize,
    /// The number of ranking queries; 0 without any.
    pub queries: usize,
}

/// One column.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its name.
    pub name: String,
    /// Its type and values.
    #[serde(flatten)]
    pub contents: Contents,
    /// The number of missing cells.
    pub missing: usize,
    /// Whether the cells that are not missing all have one value.
    pub constant: bool,
    /// Whether it has 20 values or more and they hardly repeat: 95% of its texts are distinct, or
    /// its first 50,000 whole numbers are.
    pub id_like: bool,
}

/// A column's type and values.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Contents {
    /// Every cell is missing.
    Empty,
    /// Numbers. The range and mean are those of the finite ones, and NaN without any.
    Number {
        /// The least.
        min: f64,
        /// The greatest.
        max: f64,
        /// The mean.
        mean: f64,
        /// Whether all are whole.
        whole: bool,
        /// How many differ, if all are whole and within half a million of zero.
        levels: Option<usize>,
        /// The number of infinite cells.
        infinite: usize,
    },
    /// Dates or moments.
    Date {
        /// The earliest, in ISO 8601.
        min: String,
        /// The latest.
        max: String,
    },
    /// Categories.
    Category {
        /// How many there are.
        levels: usize,
        /// Whether there are more than 100,000, so that `levels` is an estimate, good to about 1%.
        estimated: bool,
        /// The commonest five with their counts, unless `estimated`.
        commonest: Vec<(String, usize)>,
    },
}

impl FileSummary {
    fn new(part: &Part) -> Self {
        let layout = part.layout();
        Self {
            name: part.input.name.clone(),
            format: match part.format {
                Format::Delimited(_) => "csv",
                Format::Libsvm => "libsvm",
                #[cfg(feature = "parquet")]
                Format::Parquet(_) => "parquet",
            },
            gzip: part.input.is_gzip(),
            separator: layout.map(|layout| layout.separator.into()),
            header: layout.map_or(!part.is_sparse(), |layout| layout.header.is_some()),
            skipped_lines: layout.map_or(0, |layout| layout.skipped_lines),
            decimal_comma: false,
        }
    }
}

impl Summary {
    pub(super) fn of(opened: &TableFiles) -> Result<Self, Error> {
        let mut files: Vec<FileSummary> =
            opened.origin.parts.iter().map(FileSummary::new).collect();
        if opened.is_sparse() {
            return Self::of_libsvm(opened, files);
        }
        let selection = opened.select()?;
        let (plan, outcome) = opened.job(&selection).run::<Statistics>()?;
        for (file, spellings) in files.iter_mut().zip(&plan.spellings) {
            file.decimal_comma = spellings.iter().any(|s| s.decimal == Some(Decimal::Comma));
        }
        let columns = outcome.columns.into_par_iter().enumerate();
        let columns = columns.map(|(at, c)| c.sink.describe(selection.name(at), &c.dictionary));
        let rows = outcome.block_rows.iter().sum();
        Ok(Self { files, rows, columns: columns.collect(), sparse: None, notes: outcome.notes })
    }

    fn of_libsvm(opened: &TableFiles, files: Vec<FileSummary>) -> Result<Self, Error> {
        let mut labels = Statistics::new(&Type::Number);
        let survey = libsvm::Survey::take(opened, |rows| {
            labels.push(&Vec::from_iter(rows.labels.iter().map(|&label| f64::from(label))));
        })?;
        let (columns, entries, queries) = (survey.columns, survey.entries, survey.queries());
        Ok(Self {
            files,
            rows: survey.block_rows.iter().sum(),
            columns: vec![labels.describe(LABEL, &Dictionary::default())],
            sparse: Some(SparseSummary { columns, entries, queries }),
            notes: survey.notes(),
        })
    }
}
