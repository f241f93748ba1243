//! Data whose columns are known and whose rows are yet to be read, whole or in batches.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use boskage_datasets::table::{TableFiles, TableReader};
use boskage_tensor_core::{BatchSource, Table};
use boskage_tensor_io::{DenseMatrix, Matrix, npy};

use super::{Data, Places, Rows, is_array};
use crate::outputs::has_extension;
use crate::setting::option;
use crate::{Context, Error, ErrorKind, Result};

/// Opened data, with any columns that were given apart from it.
pub struct Opened {
    pub(super) source: Source,
    pub(super) attached: Vec<Attached>,
}

pub(super) enum Source {
    ArrayFile(PathBuf),
    TableFiles(Box<TableFiles>),
    Memory(Rows),
}

/// Columns that came apart from the data, such as an array of labels.
pub(super) struct Attached {
    pub columns: Table,
    places: Places,
}

impl Opened {
    pub fn new(data: Data, reader: &TableReader) -> Result<Self> {
        let source = match data {
            Data::Files(paths) => match &paths[..] {
                [path] if is_array(path) => Source::ArrayFile(path.clone()),
                _ if paths.iter().any(is_array) => {
                    return Err(Error::new(ErrorKind::Data, "an array must be the only data file"));
                }
                _ => Source::TableFiles(reader.open(paths)?.into()),
            },
            Data::Table(table) => Source::Memory(Rows::of_table(table, None, Vec::new())),
            Data::Array(array) => {
                Source::Memory(Rows::of_matrix(Matrix::Dense(DenseMatrix::new(&array)?)))
            }
            Data::Sparse(matrix) => {
                Source::Memory(Rows::of_matrix(Matrix::Sparse(Arc::unwrap_or_clone(matrix))))
            }
        };
        Ok(Self { source, attached: Vec::new() })
    }

    /// The names of a table's columns; arrays and LIBSVM files have none.
    pub fn header(&self) -> Option<Vec<String>> {
        match &self.source {
            Source::TableFiles(files) if !files.is_sparse() => Some(files.names().to_vec()),
            Source::Memory(rows) => Some(rows.table()?.schema().names().map(Into::into).collect()),
            _ => None,
        }
    }

    /// Whether the table reader reads the rows, so that its options apply.
    pub fn has_reader(&self) -> bool {
        matches!(self.source, Source::TableFiles(_))
    }

    pub fn is_libsvm(&self) -> bool {
        matches!(&self.source, Source::TableFiles(files) if files.is_sparse())
    }

    /// Whether the columns are a file's, and have no names but `0`, `1` and so on.
    pub fn is_headerless(&self) -> bool {
        matches!(&self.source, Source::TableFiles(files) if !files.is_sparse() && !files.has_header())
    }

    /// Changes how table files are read. Other data has nothing to change.
    pub fn configure(&mut self, change: impl FnOnce(TableReader) -> TableReader) -> Result<()> {
        if let Source::TableFiles(files) = &mut self.source {
            **files = files.with(change)?;
        }
        Ok(())
    }

    /// Splits lists at their commas, except where the whole is the name of a column.
    pub fn column_names(&self, lists: &[String]) -> Vec<String> {
        let header = self.header().unwrap_or_default();
        let names = lists.iter().flat_map(|list| match header.contains(list) {
            true => vec![list.as_str()],
            false => list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect(),
        });
        names.map(String::from).collect()
    }

    /// Has a table file also give these columns as they were typed, and returns their names.
    pub fn keep(&mut self, lists: &[String]) -> Result<Vec<String>> {
        let names = self.column_names(lists);
        if names.is_empty() {
            return Ok(names);
        } else if !self.has_reader() || self.is_libsvm() {
            return Err(Error::advising(ErrorKind::Options, |spell| {
                let keep = option(spell, "keep");
                format!("{keep} needs a table file, not an array or a LIBSVM file")
            }));
        }
        self.configure(|reader| reader.keep(&names))?;
        Ok(names)
    }

    /// Adds other data as further columns, and returns their names. Those of a table in memory
    /// stay, and any others are named after their role.
    pub fn attach(&mut self, role: &str, data: Data, context: &Context<'_>) -> Result<Vec<String>> {
        let is_named = matches!(data, Data::Table(_));
        let (rows, places) = Self::new(data, &TableReader::new())?.whole(context)?;
        let mut columns = rows.to_table()?;
        if !is_named {
            let count = columns.schema().len();
            let name = |at| if count == 1 { role.to_owned() } else { format!("{role}_{at}") };
            columns = super::rows::renamed(&columns, (0..count).map(name))?;
        }
        let names = columns.schema().names().map(String::from).collect();
        self.attached.push(Attached { columns, places });
        Ok(names)
    }

    pub fn is_attached(&self, name: &str) -> bool {
        self.attached.iter().any(|other| other.columns.schema().position(name).is_some())
    }

    /// Every row at once. An array file is mapped, not read.
    pub fn whole(self, context: &Context<'_>) -> Result<(Rows, Places)> {
        let (rows, places) = match &self.source {
            Source::ArrayFile(path) => {
                (Rows::of_matrix(boskage_tensor_io::read_matrix(path)?), Places::of_array(path))
            }
            Source::TableFiles(files) => {
                let loaded = files.read()?;
                context.note_reading(&loaded.notes);
                let rows = Rows::of_table(loaded.table, loaded.sparse, loaded.kept);
                (rows, Places::of_tables(loaded.origin))
            }
            Source::Memory(rows) => (rows.clone(), Places::in_memory()),
        };
        let places = self.with_attached_places(places, rows.len())?;
        Ok((self.with_attached(rows)?, places))
    }

    /// Visits the rows in order, at most `most` at a time, in memory that does not grow with them.
    pub fn batches(
        self,
        most: usize,
        context: &Context<'_>,
        mut visit: impl FnMut(&Rows, &Places) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |rows: Rows, places: &Places| {
            rows.windows(most).try_for_each(|rows| {
                context.check_cancelled()?;
                visit(&rows, places)
            })
        };
        match &self.source {
            Source::ArrayFile(path) if has_extension(path, "npy") => {
                self.npy_batches(path, most, visit)
            }
            Source::TableFiles(files) => {
                let stream = files.stream()?;
                context.note_reading(stream.notes());
                let places = Places::of_tables(stream.origin().clone());
                let places = self.with_attached_places(places, stream.rows())?;
                let mut first = 0;
                for chunk in stream.chunks(0..stream.rows()) {
                    let chunk = chunk?;
                    let rows = Rows::of_table(chunk.table, chunk.sparse, chunk.kept).at(first);
                    first += rows.len();
                    visit(self.with_attached(rows)?, &places)?;
                }
                Ok(())
            }
            _ => self.whole(context).and_then(|(rows, places)| visit(rows, &places)),
        }
    }

    /// Reads the file piece by piece, because a mapped one would come to be resident in full.
    fn npy_batches(
        &self,
        path: &Path,
        most: usize,
        mut visit: impl FnMut(Rows, &Places) -> Result<()>,
    ) -> Result<()> {
        const MOST_VALUES: usize = 1 << 23;
        let file = npy::Rows::open(path)?;
        let places = self.with_attached_places(Places::of_array(path), file.rows())?;
        let step = most.min(MOST_VALUES.div_ceil(file.schema().len().max(1)));
        for first in (0..file.rows()).step_by(step) {
            let rows = Rows::of_matrix(Matrix::Dense(file.matrix(first..first + step)?)).at(first);
            visit(self.with_attached(rows)?, &places)?;
        }
        Ok(())
    }

    /// The rows with their share of the attached columns.
    pub(super) fn with_attached(&self, rows: Rows) -> Result<Rows> {
        self.attached.iter().try_fold(rows, |rows, other| rows.with_columns(&other.columns))
    }

    /// The places of the attached columns too, once those are known to have as many rows.
    pub(super) fn with_attached_places(&self, mut places: Places, rows: usize) -> Result<Places> {
        for other in &self.attached {
            if other.columns.rows() != rows {
                let message = format!(
                    "{} has {rows} rows, but {} has {}; they must match row for row",
                    places.file().unwrap_or_else(|| "the data".to_owned()),
                    other
                        .places
                        .file()
                        .unwrap_or_else(|| other.columns.schema().fields()[0].name.clone()),
                    other.columns.rows()
                );
                return Err(Error::new(ErrorKind::Data, message));
            }
            places.attach(other.columns.schema(), &other.places);
        }
        Ok(places)
    }
}
