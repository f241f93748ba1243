//! Opened files, and reading them whole.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use boskage_tensor_core::cell::is_date_format;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::table::Names;
use boskage_tensor_core::{Csr, Table, TableBuilder};

use super::columns::{Finished, Reading, Selection, Values};
use super::error::{Error, ErrorKind};
use super::file::DataFile;
use super::folder::{self, Partition};
use super::input::Input;
use super::libsvm;
use super::locator::RowLocator;
use super::note::Note;
use super::portions::Portion;
use super::reader::TableReader;
use super::sidecar::{WEIGHTS, file_beside};
use super::texts::Texts;

/// A table in memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The columns. Of a LIBSVM file, only [`LABEL`](super::LABEL) and any [`QUERY`](super::QUERY).
    pub table: Table,
    /// The features of a LIBSVM file, each in the column of its index.
    pub sparse: Option<Csr>,
    /// The columns that [`TableReader::keep`] named, as they were typed.
    pub kept: Vec<Texts>,
    /// What the user should be told.
    pub notes: Vec<Note>,
    /// Finds the file and line of a row.
    pub origin: RowLocator,
}

impl TableReader {
    /// Reads one file, or one folder of Parquet files, whole; `-` is standard input.
    ///
    /// # Errors
    /// When the file is unreadable, broken or ambiguous, or lacks a column that an option names.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Loaded, Error> {
        self.open([path])?.read()
    }

    /// Reads a table of any format from a reader, such as a socket or a `&[u8]`. A file is read more
    /// than once, so the bytes are first copied: to memory, or past 256 MiB to a temporary file.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn read_from(&self, reader: impl Read) -> Result<Loaded, Error> {
        self.open_from(reader)?.read()
    }

    /// As [`open`](Self::open), for the bytes of [a reader](Self::read_from).
    ///
    /// # Errors
    /// When the reader fails or holds no table.
    pub fn open_from(&self, reader: impl Read) -> Result<TableFiles, Error> {
        TableFiles::examine(self.clone(), vec![Input::from_reader(reader).map_err(ErrorKind::Io)?])
    }

    /// Opens files, or folders of Parquet files, that hold one table between them, and finds the
    /// layout of each.
    ///
    /// # Errors
    /// When a file is unreadable or holds no table.
    pub fn open(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<TableFiles, Error> {
        let mut inputs = Vec::new();
        for path in paths {
            let path = path.as_ref();
            let opened = match path != Path::new("-") && path.is_dir() {
                true => folder::parquet_files(path),
                false => Input::open(path).map(|input| vec![input]).map_err(ErrorKind::Io),
            };
            inputs
                .extend(opened.map_err(|problem| Error::in_file(&Input::name_of(path), problem))?);
        }
        TableFiles::examine(self.clone(), inputs)
    }
}

/// Files whose format and layout are known, and whose rows can be read any number of times.
#[derive(Clone, Debug)]
pub struct TableFiles {
    pub(super) options: TableReader,
    pub(super) locator: RowLocator,
    /// What is read of each file.
    pub(super) portions: Arc<[Portion]>,
}

impl TableFiles {
    fn examine(options: TableReader, inputs: Vec<Input>) -> Result<Self, Error> {
        check_date_format(&options)?;
        let mut files: Vec<DataFile> = Vec::new();
        for input in inputs {
            let known: Vec<&str> = match (&options.schema, files.first()) {
                (Some(schema), _) => schema.names().collect(),
                (None, first) => first.iter().flat_map(|f| &f.names).map(String::as_str).collect(),
            };
            let mut file = DataFile::open(input, &options, &known)?;
            if let Some(first) = files.first() {
                if first.is_sparse() != file.is_sparse() {
                    return Err(Error::in_file(&file.input.name, ErrorKind::MixedFormats));
                }
                // A file that was split in pieces has its header in the first one only.
                if file.lacks_header() && file.names.len() == first.names.len() {
                    file.names.clone_from(&first.names);
                }
            }
            files.push(file);
        }
        match files.first() {
            None => return Err(ErrorKind::NoFiles.into()),
            Some(first) if first.is_sparse() || first.lacks_header() => {}
            Some(_) => add_partitions(&mut files, &options),
        }
        Ok(Self::whole(options, files))
    }

    pub(super) fn whole(options: TableReader, files: Vec<DataFile>) -> Self {
        let portions = vec![Portion::Whole; files.len()].into();
        Self { options, locator: RowLocator { files: files.into() }, portions }
    }

    /// The same files under changed options, for those that depend on [`names`](Self::names).
    /// Standard input is not read again.
    ///
    /// # Errors
    /// As [`TableReader::open`].
    pub fn with(&self, change: impl FnOnce(TableReader) -> TableReader) -> Result<Self, Error> {
        let inputs = self.locator.files.iter().map(|file| file.input.clone()).collect();
        Self::examine(change(self.options.clone()), inputs)
    }

    /// The path of each file, those found in folders included.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.locator.files.iter().map(|file| file.input.path.as_path())
    }

    /// The names of all the first file's columns. LIBSVM has none.
    pub fn names(&self) -> &[String] {
        &self.locator.files[0].names
    }

    /// Whether those names come from the file, rather than being `0`, `1` and so on.
    pub fn has_header(&self) -> bool {
        !self.is_sparse() && !self.locator.files[0].lacks_header()
    }

    /// Whether the files are LIBSVM.
    pub fn is_sparse(&self) -> bool {
        self.locator.files[0].is_sparse()
    }

    /// The size of the files, if all are delimited text that is not compressed. A table of them takes
    /// at most a few times as much.
    pub fn text_bytes(&self) -> Option<u64> {
        let bytes = |file: &DataFile| {
            (file.layout().is_some() && !file.input.is_gzip()).then_some(file.input.len)
        };
        self.locator.files.iter().map(bytes).sum()
    }

    /// The rows' weights as a table of one column, if each file has them beside it in `FILE.weight`,
    /// as LightGBM keeps them.
    ///
    /// # Errors
    /// When only some of the files do, or one is unreadable.
    pub fn weight_files(&self) -> Result<Option<Self>, Error> {
        let files = &self.locator.files;
        let beside = Vec::from_iter(files.iter().map(|file| file_beside(&file.input, WEIGHTS)));
        match beside.iter().position(Option::is_none) {
            None => TableReader::new()
                .header(false)
                .numeric(["0"])
                .open(beside.iter().flatten())
                .map(Some),
            Some(_) if beside.iter().all(Option::is_none) => Ok(None),
            Some(at) => Err(Error::in_file(&files[at].input.name, ErrorKind::NoWeightFile)),
        }
    }

    /// Reads every row into memory, on rayon's threads.
    ///
    /// # Errors
    /// When a row is broken, a column is ambiguous, or an option names a column that is absent.
    pub fn read(&self) -> Result<Loaded, Error> {
        self.read_among(Ranks::default())
    }

    pub(super) fn read_among(&self, ranks: Ranks<'_>) -> Result<Loaded, Error> {
        let origin = self.locator.clone();
        if self.is_sparse() {
            let (table, sparse, notes) = libsvm::read(&self.locator, &self.options)?;
            return Ok(Loaded { table, sparse: Some(sparse), kept: Vec::new(), notes, origin });
        }
        let selection = self.select()?;
        let reading = Reading { ranks, ..self.reading(&selection) };
        let (mut plan, outcome) = reading.run::<Values>()?;
        let mut table = Table::builder();
        for Finished { field, keeps_exact, mut sink, .. } in
            reading.finish(&mut plan, outcome.columns)?
        {
            table = sink.drain_into(table, field, keeps_exact);
        }
        Ok(Loaded {
            table: build(table),
            sparse: None,
            kept: outcome.kept,
            notes: plan.notes,
            origin,
        })
    }

    pub(super) fn select(&self) -> Result<Selection, Error> {
        Selection::new(&self.locator.files, &self.options)
            .map_err(|fault| self.locator.error(fault))
    }

    pub(super) fn reading<'a>(&'a self, selection: &'a Selection) -> Reading<'a> {
        let Self { options, locator, portions } = self;
        Reading { locator, options, selection, portions, ranks: Ranks::default() }
    }
}

pub(super) fn check_date_format(options: &TableReader) -> Result<(), ErrorKind> {
    let wrong = options.date_format.clone().filter(|format| !is_date_format(format));
    wrong.map_or(Ok(()), |format| Err(ErrorKind::BadDateFormat { format }))
}

pub(super) fn build(table: TableBuilder) -> Table {
    table.build().expect("the selection's names are distinct, and the codes are the reader's own")
}

/// A folder such as `run=3` above all the files alike is no column, unless an option names it.
fn add_partitions(files: &mut [DataFile], options: &TableReader) {
    let found = Vec::from_iter(files.iter().map(|file| folder::partitions(&file.input)));
    if found.iter().all(Vec::is_empty) {
        return;
    }
    let listed = [&options.categorical, &options.numeric, &options.keep, &options.drop];
    let in_schema = options.schema.iter().flat_map(|schema| schema.names());
    let named = Names::new(listed.into_iter().flatten().map(String::as_str).chain(in_schema));
    let value = |own: &[Partition], name: &str| {
        own.iter().find(|p| p.name == name).map(|p| p.value.clone())
    };
    let varies = |first: &&Partition| {
        let values = Option::<Vec<_>>::from_iter(found.iter().map(|own| value(own, &first.name)));
        values.is_some_and(|values| values.iter().any(|value| *value != first.value))
    };
    let varying = Vec::from_iter(found[0].iter().filter(varies).map(|first| &first.name));
    let is_column = |partition: &&Partition| {
        partition.is_below_table
            || varying.contains(&&partition.name)
            || !named.matches(&partition.name).is_empty()
    };
    for (file, own) in files.iter_mut().zip(&found) {
        file.add_partitions(own.iter().filter(is_column).cloned());
    }
}
