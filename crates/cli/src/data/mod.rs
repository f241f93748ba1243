//! Data files of every kind behind one face: tables, LIBSVM and arrays, whole or in batches.

mod matching;
mod places;
mod roles;
mod rows;
mod streaming;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use boskage_datasets::table::{TableFiles, TableReader};
use boskage_tensor_core::{BatchSource, Table};
use boskage_tensor_io::{ErrorKind, Format, Matrix, npy};

use crate::output;
use crate::targets::has_extension;
pub use matching::{for_files, needs_numbers};
pub use places::Places;
pub use roles::{RoleArgs, column_names};
pub use rows::Rows;

/// Opened files whose rows have not been read yet.
pub struct Data {
    source: Source,
    /// Columns that came from files of their own, such as `--labels`.
    attached: Vec<Attached>,
}

enum Source {
    Array(PathBuf),
    Tables(Box<TableFiles>),
}

struct Attached {
    columns: Table,
    places: Places,
}

pub fn is_array(path: impl AsRef<Path>) -> bool {
    Format::from_path(path).is_some()
}

/// Refuses a model in the place of data, which a reader would only call bad text.
pub fn refuse_models(paths: &[PathBuf]) -> Result<()> {
    let Some(model) = paths.iter().find(|path| has_extension(path, "bsk")) else { return Ok(()) };
    bail!(
        "{} is a model, not data; a model comes before the data, and `boskage dump` prints one",
        model.display()
    )
}

impl Data {
    pub fn open(paths: &[PathBuf], reader: &TableReader) -> Result<Self> {
        let source = match paths {
            [path] if is_array(path) => Source::Array(path.clone()),
            _ if paths.iter().any(is_array) => bail!("an array must be the only data file"),
            _ => Source::Tables(reader.open(paths)?.into()),
        };
        Ok(Self { source, attached: Vec::new() })
    }

    /// The header of a table; arrays and LIBSVM files have none.
    pub fn header(&self) -> Option<Vec<String>> {
        match &self.source {
            Source::Tables(files) if !files.is_sparse() => Some(files.names().to_vec()),
            _ => None,
        }
    }

    pub fn is_libsvm(&self) -> bool {
        matches!(&self.source, Source::Tables(files) if files.is_sparse())
    }

    /// Whether the columns are a table's, and have no names but `0`, `1` and so on.
    pub fn is_headerless(&self) -> bool {
        matches!(&self.source, Source::Tables(files) if !files.is_sparse() && !files.has_header())
    }

    /// Changes how tables are read. An array has nothing to change.
    pub fn configure(&mut self, change: impl FnOnce(TableReader) -> TableReader) -> Result<()> {
        if let Source::Tables(files) = &mut self.source {
            **files = files.with(change)?;
        }
        Ok(())
    }

    /// Has a table also give these columns as they were typed, and returns their names.
    pub fn keep(&mut self, lists: &[String]) -> Result<Vec<String>> {
        let names = column_names(lists, self);
        if !names.is_empty() {
            ensure!(self.header().is_some(), "--keep needs a table, not an array or a LIBSVM file");
            self.configure(|reader| reader.keep(&names))?;
        }
        Ok(names)
    }

    /// Reads a file as further columns, named after their role, and returns those names.
    pub fn attach(&mut self, role: &str, path: &Path) -> Result<Vec<String>> {
        let (rows, places) = Self::open(&[path.to_owned()], &TableReader::new())?.whole()?;
        let table = rows.to_table()?;
        let name = |column| match table.schema().len() {
            1 => role.to_owned(),
            _ => format!("{role}_{column}"),
        };
        let names: Vec<String> = (0..table.schema().len()).map(name).collect();
        let columns =
            rows::joined(rows::columns(&table).zip(&names).map(|(c, name)| (name, c.1, c.2)))?;
        self.attached.push(Attached { columns, places });
        Ok(names)
    }

    pub fn is_attached(&self, name: &str) -> bool {
        self.attached.iter().any(|file| file.columns.schema().position(name).is_some())
    }

    /// Every row at once. An array is mapped, not read.
    pub fn whole(self) -> Result<(Rows, Places)> {
        let (rows, places) = match self.source {
            Source::Array(path) => {
                (Rows::of_array(read_array(&path)?.into()), Places::of_array(path))
            }
            Source::Tables(files) => {
                let loaded = files.read()?;
                loaded.notes.iter().for_each(output::note);
                let rows = Rows::of_table(loaded.table, loaded.sparse, loaded.kept, 0);
                (rows, Places::of_tables(loaded.origin))
            }
        };
        let places = checked(places, rows.len(), &self.attached)?;
        Ok((rows.with_columns(self.attached.iter().map(|file| &file.columns))?, places))
    }

    /// Visits the rows in order, at most `most` at a time, in memory that does not grow with them.
    pub fn batches(
        self,
        most: usize,
        mut visit: impl FnMut(&Rows, &Places) -> Result<()>,
    ) -> Result<()> {
        if let Source::Array(path) = &self.source
            && has_extension(path, "npy")
        {
            return self.npy_batches(path, most, visit);
        }
        let Source::Tables(files) = self.source else {
            let (rows, places) = self.whole()?;
            return rows.windows(most).try_for_each(|rows| visit(&rows, &places));
        };
        let stream = files.stream()?;
        stream.notes().iter().for_each(output::note);
        let places = Places::of_tables(stream.origin().clone());
        let (places, mut first) = (checked(places, stream.rows(), &self.attached)?, 0);
        for chunk in stream.chunks(0..stream.rows()) {
            let chunk = chunk?;
            let rows = Rows::of_table(chunk.table, chunk.sparse, chunk.kept, first);
            first += rows.len();
            let rows = rows.with_columns(self.attached.iter().map(|file| &file.columns))?;
            rows.windows(most).try_for_each(|rows| visit(&rows, &places))?;
        }
        Ok(())
    }

    /// A mapped file would come to be resident in full.
    fn npy_batches(
        &self,
        path: &Path,
        most: usize,
        mut visit: impl FnMut(&Rows, &Places) -> Result<()>,
    ) -> Result<()> {
        const MOST_VALUES: usize = 1 << 23;
        let file = npy::Rows::open(path)?;
        let places = checked(Places::of_array(path.to_owned()), file.rows(), &self.attached)?;
        let step = most.min(MOST_VALUES.div_ceil(file.schema().len().max(1)));
        for first in (0..file.rows()).step_by(step) {
            let mut rows = Rows::of_array(Matrix::Dense(file.matrix(first..first + step)?).into());
            rows.first = first;
            visit(&rows.with_columns(self.attached.iter().map(|file| &file.columns))?, &places)?;
        }
        Ok(())
    }
}

/// The places of all the files, once the attached ones are known to have as many rows.
fn checked(mut places: Places, rows: usize, attached: &[Attached]) -> Result<Places> {
    for Attached { columns, places: own } in attached {
        if columns.rows() != rows {
            let (data, file, found) = (places.file(), own.file(), columns.rows());
            bail!("{data} has {rows} rows, but {file} has {found}; they must match row for row");
        }
        places.attach(columns.schema(), own);
    }
    Ok(places)
}

fn read_array(path: &Path) -> Result<Matrix> {
    boskage_tensor_io::read_matrix(path).map_err(|error| match error.kind() {
        ErrorKind::NeedsName { .. } => {
            anyhow!("{error}; extract one with `boskage tensor convert IN OUT.npy --name NAME`")
        }
        _ => error.into(),
    })
}
