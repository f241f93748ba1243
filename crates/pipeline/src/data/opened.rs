//! Data whose columns are known and whose rows are yet to be read, whole or in batches.

use std::ops::Range;
use std::path::{Path, PathBuf};

use boskage_datasets::table::{TableFiles, TableReader};
use boskage_gbdt_core::{Absent, Features};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::table::Names;
use boskage_tensor_core::{BatchSource, DType, Schema, Table, Tensor, batch};
use boskage_tensor_io::{DenseMatrix, Format, TensorFile, npy};

use super::array::{self, ArrayRule};
use super::rows::renamed;
use super::{Data, DataRows, Places, ReadOptions, in_memory, is_array, libsvm};
use crate::error::advice;
use crate::{Context, Error, ErrorKind, Note, Result};

/// Opened data, with any columns that were given apart from it.
pub struct Opened {
    pub(super) source: DataSource,
    pub(super) attached: Vec<Attached>,
    /// How an array's columns are read.
    pub(super) array_rule: ArrayRule,
    /// Columns of an array to leave out, once they are numbered.
    pub(super) dropped: Vec<String>,
    /// The model's names for a table's first columns, where the header has others.
    pub(super) feature_names: Option<Schema>,
    /// The index that a LIBSVM file gives the model's first column.
    pub(super) first_index: u32,
    /// What an entry that a sparse row lacks stands for.
    pub(super) absent: Absent,
}

pub(super) enum DataSource {
    TableFiles(Box<TableFiles>),
    /// An npy file, which can be read in parts.
    Npy(PathBuf, npy::Rows),
    /// A matrix in memory, and the file that it came from.
    Array(Option<PathBuf>, Tensor),
    /// A table or a sparse matrix in memory, and the file that it came from.
    Rows(Option<PathBuf>, DataRows),
}

/// Columns that came apart from the data, such as an array of labels.
pub(super) struct Attached {
    pub columns: Table,
    places: Places,
}

impl DataSource {
    /// Array files are read and not mapped, so that saving one again cannot disturb the work.
    fn of_array_file(path: &Path) -> Result<Self> {
        let file = TensorFile::open(path)?;
        let origin = Some(path.to_owned());
        if file.sparse_format().is_some() {
            return Ok(Self::Rows(origin, DataRows::of_sparse(file.read_sparse()?.into())));
        } else if file.format() == Format::Npy && path.is_file() {
            return Ok(Self::Npy(path.to_owned(), npy::Rows::open(path)?));
        }
        let matrix = DenseMatrix::shaped(&file.read(file.only_name()?)?);
        Ok(Self::Array(origin, matrix.map_err(|error| Places::new(Some(path)).in_file(error))?))
    }

    /// The whole of a dense array, in its own type.
    fn matrix(&self) -> Result<Option<Tensor>> {
        Ok(match self {
            Self::Npy(path, _) => Some(DenseMatrix::shaped(&npy::read(path)?)?),
            Self::Array(_, matrix) => Some(matrix.clone()),
            _ => None,
        })
    }

    /// The places of the rows of anything but table files, whose reader knows them.
    pub fn places(&self) -> Places {
        Places::new(match self {
            Self::Npy(path, _) => Some(path),
            Self::Array(path, _) | Self::Rows(path, _) => path.as_deref(),
            Self::TableFiles(_) => None,
        })
    }
}

impl Opened {
    pub fn new(data: Data, reader: &TableReader) -> Result<Self> {
        let source = match data {
            Data::Files(paths) => match &paths[..] {
                [path] if is_array(path) => DataSource::of_array_file(path)?,
                _ if paths.iter().any(is_array) => {
                    return Err(Error::new(ErrorKind::Data, "an array must be the only data file"));
                }
                _ => DataSource::TableFiles(reader.open(paths)?.into()),
            },
            Data::Table(table) => DataSource::Rows(None, DataRows::of_table(table)),
            Data::Array(array) => DataSource::Array(None, DenseMatrix::shaped(&array)?),
            Data::Sparse(matrix) => DataSource::Rows(None, DataRows::of_sparse(matrix)),
        };
        Ok(Self::of(source))
    }

    fn of(source: DataSource) -> Self {
        Self {
            source,
            attached: Vec::new(),
            array_rule: ArrayRule::default(),
            dropped: Vec::new(),
            feature_names: None,
            first_index: 0,
            absent: Absent::default(),
        }
    }

    /// The type and the number of columns of a dense array.
    pub(super) fn array_shape(&self) -> Option<(DType, usize)> {
        match &self.source {
            DataSource::Npy(_, file) => Some((file.dtype(), file.schema().len())),
            DataSource::Array(_, matrix) => Some((matrix.dtype(), matrix.shape()[1])),
            _ => None,
        }
    }

    /// Applies the reading options to a table in memory.
    pub fn reread(
        &mut self,
        options: &ReadOptions,
        categorical: &[String],
        ranks: Ranks<'_>,
    ) -> Result<()> {
        if let DataSource::Rows(_, rows) = &mut self.source
            && let Some(table) = rows.table()
        {
            *rows = rows.with_table(in_memory::reread(table, options, categorical, ranks)?);
        }
        Ok(())
    }

    /// The names of a table's columns; arrays and LIBSVM files have none.
    pub fn header(&self) -> Option<Vec<String>> {
        match &self.source {
            DataSource::TableFiles(files) if !files.is_sparse() => Some(files.names().to_vec()),
            DataSource::Rows(_, rows) => {
                Some(rows.table()?.schema().names().map(Into::into).collect())
            }
            _ => None,
        }
    }

    /// Whether the table reader reads the rows, so that its options apply.
    pub fn has_reader(&self) -> bool {
        matches!(self.source, DataSource::TableFiles(_))
    }

    /// Whether the data is files of named or numbered columns, such as CSV or Parquet.
    pub fn is_table_file(&self) -> bool {
        self.has_reader() && !self.is_libsvm()
    }

    pub fn is_libsvm(&self) -> bool {
        matches!(&self.source, DataSource::TableFiles(files) if files.is_sparse())
    }

    /// Whether the columns are a file's, and have no names but `0`, `1` and so on.
    pub fn is_headerless(&self) -> bool {
        matches!(&self.source, DataSource::TableFiles(files) if !files.is_sparse() && !files.has_header())
    }

    /// Changes how table files are read. Other data has nothing to change.
    pub fn configure(&mut self, change: impl FnOnce(TableReader) -> TableReader) -> Result<()> {
        if let DataSource::TableFiles(files) = &mut self.source {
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

    /// Sets a table file to also yield the raw text of these columns, and returns their names.
    pub fn keep(&mut self, lists: &[String]) -> Result<Vec<String>> {
        let names = self.column_names(lists);
        if names.is_empty() {
            return Ok(names);
        } else if !self.is_table_file() {
            return Err(advice!(
                Options,
                "{keep} needs a table file, not an array or a LIBSVM file",
                keep
            ));
        }
        self.configure(|reader| reader.keep(&names))?;
        Ok(names)
    }

    /// The column of this name, if the data is a table in memory.
    pub fn column_in_memory(&self, name: &str) -> Result<Option<Table>> {
        let DataSource::Rows(_, rows) = &self.source else { return Ok(None) };
        rows.table().map(|table| Ok(table.select([table.position(name)?]))).transpose()
    }

    /// Adds other data as further columns, and returns their names. Those of a table in memory
    /// stay, and any others are named after their role.
    pub fn attach(&mut self, role: &str, data: Data, context: &Context<'_>) -> Result<Vec<String>> {
        let is_named = matches!(data, Data::Table(_));
        self.attach_opened(role, Self::new(data, &TableReader::new())?, is_named, context)
    }

    /// Attaches the weights that LightGBM keeps beside a file, if there are any, and returns their name.
    pub(super) fn attach_weight_files(&mut self, context: &Context<'_>) -> Result<Option<String>> {
        let DataSource::TableFiles(files) = &self.source else { return Ok(None) };
        let Some(weights) = files.weight_files()? else { return Ok(None) };
        let file =
            Vec::from_iter(weights.paths().map(|path| path.display().to_string())).join(", ");
        context.note(Note::WeightFile { file });
        let weights = Self::of(DataSource::TableFiles(weights.into()));
        Ok(self.attach_opened("weight", weights, false, context)?.pop())
    }

    /// Reads one column of table files by itself and attaches it. A reader that follows a model's
    /// schema cannot infer the type of any other column.
    pub fn attach_own_column(&mut self, name: &str, options: &ReadOptions) -> Result<()> {
        let (DataSource::TableFiles(files), Some(header)) = (&self.source, self.header()) else {
            return Ok(());
        };
        let Some(at) = Names::new(header.iter().map(String::as_str)).find(name) else {
            return Ok(());
        };
        let others = header.iter().filter(|other| **other != header[at]);
        let options = ReadOptions { numeric: Vec::new(), ..options.clone() };
        let loaded = files.with(|_| options.reader().drop(others))?.read()?;
        let columns = renamed(&loaded.table, [name.to_owned()].into_iter())?;
        self.attached.push(Attached { columns, places: Places::of_tables(loaded.origin) });
        Ok(())
    }

    /// All of the data, as columns that are to have this role beside other data.
    pub fn into_columns(self, role: &str, context: &Context<'_>) -> Result<(Table, Places)> {
        Ok(match self.source.matrix()? {
            Some(ids) if role == "group" => (array::id_table(&ids)?, self.source.places()),
            Some(matrix) => (array::numbered_table(&matrix)?, self.source.places()),
            None => {
                let (rows, places) = self.whole(context)?;
                let sparse =
                    Error::new(ErrorKind::Data, "a sparse matrix cannot serve as a column");
                (rows.table().cloned().ok_or_else(|| places.in_file(sparse))?, places)
            }
        })
    }

    fn attach_opened(
        &mut self,
        role: &str,
        other: Self,
        is_named: bool,
        context: &Context<'_>,
    ) -> Result<Vec<String>> {
        let (columns, places) = other.into_columns(role, context)?;
        let mut names = Vec::from_iter(columns.schema().names().map(String::from));
        if !is_named {
            let count = names.len();
            let name = |at| if count == 1 { role.to_owned() } else { format!("{role}_{at}") };
            names = (0..count).map(name).collect();
        }
        // A model remembers the name, and must not take a feature of that name for it later.
        let header = self.header().unwrap_or_default();
        let header = Names::new(header.iter().map(String::as_str));
        for name in &mut names {
            while !header.matches(name).is_empty() {
                name.push_str("_values");
            }
        }
        let columns = renamed(&columns, names.iter().cloned())?;
        self.attached.push(Attached { columns, places });
        Ok(names)
    }

    pub fn is_attached(&self, name: &str) -> bool {
        self.attached.iter().any(|other| other.columns.schema().position(name).is_some())
    }

    /// Every row at once.
    pub fn whole(self, context: &Context<'_>) -> Result<(DataRows, Places)> {
        self.read(Ranks::default(), context)
    }

    /// This rank's share of the rows, in memory. Their places count the rows of all ranks.
    pub(super) fn read(
        self,
        ranks: Ranks<'_>,
        context: &Context<'_>,
    ) -> Result<(DataRows, Places)> {
        let mut places = self.source.places();
        let rows = match &self.source {
            DataSource::TableFiles(files) => {
                let loaded =
                    if ranks.is_alone() { files.read()? } else { files.read_share(ranks.0)? };
                context.note_reading(&loaded.notes);
                places = Places::of_tables(loaded.origin);
                DataRows::of_reader(loaded.table, loaded.sparse, loaded.kept)
            }
            DataSource::Npy(_, file) if !ranks.is_alone() => {
                let share = batch::share(file.rows(), ranks.rank(), ranks.ranks());
                self.array_rows(&file.tensor(share)?, ranks)?
            }
            DataSource::Rows(_, rows) => rows.clone(),
            array => {
                self.array_rows(&array.matrix()?.expect("the others are not arrays"), ranks)?
            }
        };
        // Columns attached to a file span all its rows, but those of a share in memory only its own.
        let is_in_file = matches!(self.source, DataSource::TableFiles(_) | DataSource::Npy(..));
        self.complete_share(rows, places, if is_in_file { ranks } else { Ranks::default() })
    }

    /// Visits the rows in order, at most `most` at a time, in bounded memory.
    pub fn batches(
        self,
        most: usize,
        context: &Context<'_>,
        mut visit: impl FnMut(&DataRows, &Places) -> Result<()>,
    ) -> Result<()> {
        /// A stream parses its text twice: once to check it all, and once for the batches.
        const MOST_HELD_TEXT: u64 = 128 << 20;
        let mut visit = |rows: DataRows, places: &Places| {
            rows.windows(most).try_for_each(|rows| {
                context.check_cancelled()?;
                visit(&rows, places)
            })
        };
        match &self.source {
            DataSource::Npy(_, file) => {
                self.array_batches(file.rows(), |rows| Ok(file.tensor(rows)?), visit)
            }
            DataSource::Array(_, all) => {
                self.array_batches(all.shape()[0], |rows| Ok(all.rows(rows)?), visit)
            }
            DataSource::TableFiles(files)
                if files.text_bytes().is_none_or(|bytes| bytes > MOST_HELD_TEXT) =>
            {
                let stream = files.stream()?;
                context.note_reading(stream.notes());
                let places = Places::of_tables(stream.origin().clone());
                let places = self.with_attached_places(places, stream.rows())?;
                let mut first = 0;
                for chunk in stream.kept_batches(0..stream.rows()) {
                    let chunk = chunk?;
                    let rows = DataRows::of_reader(chunk.table, chunk.sparse, chunk.kept).at(first);
                    first += rows.len();
                    visit(self.complete(rows)?, &places)?;
                }
                Ok(())
            }
            DataSource::TableFiles(_) | DataSource::Rows(..) => {
                self.whole(context).and_then(|(rows, places)| visit(rows, &places))
            }
        }
    }

    fn array_batches(
        &self,
        rows: usize,
        read: impl Fn(Range<usize>) -> Result<Tensor>,
        mut visit: impl FnMut(DataRows, &Places) -> Result<()>,
    ) -> Result<()> {
        const MOST_BYTES: usize = 32 << 20;
        const MOST_ROWS: usize = 1 << 18;
        let places = self.with_attached_places(self.source.places(), rows)?;
        let row_bytes = self.array_shape().map_or(0, |(dtype, columns)| dtype.size() * columns);
        let step = MOST_BYTES.div_ceil(row_bytes.max(1)).min(MOST_ROWS);
        for first in (0..rows).step_by(step) {
            let batch = self.array_rows(&read(first..rows.min(first + step))?, Ranks::default())?;
            visit(self.complete(batch.at(first))?, &places)?;
        }
        Ok(())
    }

    fn array_rows(&self, matrix: &Tensor, ranks: Ranks<'_>) -> Result<DataRows> {
        self.array_rule.rows(matrix, ranks).map_err(|error| self.source.places().in_file(error))
    }

    /// [Completes](Self::complete) this rank's rows. The attached columns span those of all `ranks`.
    pub(super) fn complete_share(
        &self,
        rows: DataRows,
        places: Places,
        ranks: Ranks<'_>,
    ) -> Result<(DataRows, Places)> {
        let span = ranks.span(rows.len())?;
        let places = self.with_attached_places(places, span.total)?;
        Ok((self.complete(rows.at(span.first))?, places))
    }

    /// The rows under the model's names, with their part of the attached columns.
    fn complete(&self, mut rows: DataRows) -> Result<DataRows> {
        if let Some(table) = rows.table().filter(|_| !self.dropped.is_empty()) {
            rows = rows.with_table(table.without(&self.dropped)?);
        }
        if let (Some(table), Some(names)) = (rows.table(), &self.feature_names) {
            rows = rows.with_table(renamed(table, names.names().map(String::from))?);
        }
        if let (Features::Sparse(matrix), first @ 1..) = (rows.features(), self.first_index) {
            rows = rows.with_sparse(libsvm::from_column(matrix, first));
        }
        rows = self.with_values_to_align(rows)?;
        self.attached.iter().try_fold(rows, |rows, other| rows.with_columns(&other.columns))
    }

    /// Adds the places of the attached columns, after checking that each has this many rows.
    fn with_attached_places(&self, mut places: Places, rows: usize) -> Result<Places> {
        for other in &self.attached {
            if other.columns.rows() != rows {
                let column = || other.columns.schema().fields()[0].name.clone();
                let message = format!(
                    "{} has {rows} rows, but {} has {}; they must match row for row",
                    places.file().unwrap_or_else(|| "the data".to_owned()),
                    other.places.file().unwrap_or_else(column),
                    other.columns.rows()
                );
                return Err(Error::new(ErrorKind::Data, message));
            }
            places.attach(other.columns.schema(), &other.places);
        }
        Ok(places)
    }
}
