//! How files were understood: their layout, and each column's type and range.

mod columns;
mod statistics;

use boskage_tensor_core::cell::{Decimal, Notation};
use rayon::prelude::*;
use serde::Serialize;

pub use self::columns::{ColumnSummary, Contents};
use self::statistics::Statistics;
use super::columns::{ColumnPlan, Sink, Type};
use super::error::Error;
use super::file::{DataFile, Format};
use super::files::TableFiles;
use super::libsvm::{self, LABEL};
use super::note::Note;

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

impl FileSummary {
    fn new(file: &DataFile) -> Self {
        let layout = file.layout();
        Self {
            name: file.input.name.clone(),
            format: match file.format {
                Format::Delimited(_) => "csv",
                Format::Libsvm => "libsvm",
                Format::Memory(_) => "table",
                #[cfg(feature = "parquet")]
                Format::Parquet(_) => "parquet",
            },
            gzip: file.input.is_gzip(),
            separator: layout.map(|layout| layout.dialect.separator.into()),
            header: layout.map_or(!file.is_sparse(), |layout| layout.header.is_some()),
            skipped_lines: layout.map_or(0, |layout| layout.skipped_lines),
            decimal_comma: false,
        }
    }
}

impl TableFiles {
    /// Describes how the files are understood, without holding their rows.
    ///
    /// # Errors
    /// As [`read`](Self::read). The error has the files' [other](Error::others) faults too.
    pub fn summarize(&self) -> Result<Summary, Error> {
        let mut files = Vec::from_iter(self.locator.files.iter().map(FileSummary::new));
        if self.is_sparse() {
            return self.summarize_libsvm(files);
        }
        let selection = self.select()?;
        let reading = self.reading(&selection);
        let (mut plan, outcome) = reading.run::<Statistics>().map_err(|error| {
            let mut others = reading.all_faults();
            others
                .retain(|other| (other.place(), other.column()) != (error.place(), error.column()));
            error.with_others(others)
        })?;
        for (file, conventions) in files.iter_mut().zip(&plan.conventions) {
            file.decimal_comma = conventions.iter().any(|c| c.decimal == Some(Decimal::Comma));
        }
        let columns = outcome.columns.into_par_iter().zip(&plan.columns).zip(&selection.columns);
        let (columns, notes): (_, Vec<_>) = columns
            .map(|((mut column, plan), wanted)| {
                // Past the levels that are counted, how many names were seen depends on the threads.
                let groups = (!column.sink.takes_fingerprints()).then(|| column.take_groups(plan));
                let guessed = groups.as_ref().filter(|_| wanted.given.is_none());
                let note = column.note(plan, wanted).or_else(|| guessed?.lookalikes(&wanted.name));
                (column.sink.describe(&wanted.name, groups.as_ref()), note)
            })
            .unzip();
        plan.notes.extend(notes.into_iter().flatten());
        let rows = outcome.block_rows.iter().sum();
        Ok(Summary { files, rows, columns, sparse: None, notes: plan.notes })
    }

    fn summarize_libsvm(&self, files: Vec<FileSummary>) -> Result<Summary, Error> {
        let mut labels = Statistics::new(&ColumnPlan::new(Type::Number, Notation::default()));
        let survey =
            libsvm::Survey::take(&self.locator, &self.options, |rows| labels.push(&rows.labels))
                .map_err(|error| {
                    let mut others = libsvm::broken_rows(&self.locator, &self.options);
                    others.retain(|other| other.place() != error.place());
                    error.with_others(others)
                })?;
        let (columns, entries, queries) = (survey.columns, survey.entries, survey.queries());
        Ok(Summary {
            files,
            rows: survey.block_rows.iter().sum(),
            columns: vec![labels.describe(LABEL, None)],
            sparse: Some(SparseSummary { columns, entries, queries }),
            notes: survey.notes(),
        })
    }
}
