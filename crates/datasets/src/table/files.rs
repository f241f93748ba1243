//! Opened files, and reading them whole.

use std::path::Path;

use boskage_tensor_core::{Csr, Kind, Table};
use rayon::prelude::*;

use super::columns::{Column, Job, Plan, Selection};
use super::input::Input;
use super::part::Part;
use super::{Error, ErrorKind, Note, Origin, Place, Stream, Summary, TableReader, Texts, libsvm};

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
    pub origin: Origin,
}

/// Files whose format and layout are known, and whose rows can be read any number of times.
#[derive(Clone, Debug)]
pub struct TableFiles {
    pub(super) options: TableReader,
    pub(super) origin: Origin,
}

impl TableFiles {
    pub(super) fn open(
        options: TableReader,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self, Error> {
        let open = |path: &Path| {
            let place = || Some(Place::file(&Input::name_of(path)));
            Input::open(path).map_err(|error| Error::new(place(), None, ErrorKind::Io(error)))
        };
        let inputs = paths.into_iter().map(|path| open(path.as_ref())).collect::<Result<_, _>>()?;
        Self::examine(options, inputs)
    }

    fn examine(options: TableReader, inputs: Vec<Input>) -> Result<Self, Error> {
        let mut parts: Vec<Part> = Vec::new();
        for input in inputs {
            let known: Vec<&str> = match (&options.schema, parts.first()) {
                (Some(schema), _) => schema.fields().iter().map(|field| &*field.name).collect(),
                (None, first) => first.iter().flat_map(|p| &p.names).map(String::as_str).collect(),
            };
            let mut part = Part::open(input, &options, &known)?;
            if let Some(first) = parts.first() {
                if first.is_sparse() != part.is_sparse() {
                    let place = Some(Place::file(&part.input.name));
                    return Err(Error::new(place, None, ErrorKind::MixedFormats));
                }
                // A file that was split in pieces has its header in the first one only.
                let headerless = part.layout().is_some_and(|layout| layout.header.is_none());
                if headerless && part.names.len() == first.names.len() {
                    part.names.clone_from(&first.names);
                }
            }
            parts.push(part);
        }
        if parts.is_empty() {
            return Err(ErrorKind::NoFiles.into());
        }
        Ok(Self { options, origin: Origin { parts: parts.into() } })
    }

    /// The same files under changed options, for those that depend on [`names`](Self::names).
    /// Standard input is not read again.
    ///
    /// # Errors
    /// As [`TableReader::open`].
    pub fn with(&self, change: impl FnOnce(TableReader) -> TableReader) -> Result<Self, Error> {
        let inputs = self.origin.parts.iter().map(|part| part.input.clone()).collect();
        Self::examine(change(self.options.clone()), inputs)
    }

    /// The names of all the first file's columns. LIBSVM has none.
    pub fn names(&self) -> &[String] {
        &self.origin.parts[0].names
    }

    /// Whether those names come from the file, rather than being `0`, `1` and so on.
    pub fn has_header(&self) -> bool {
        !self.is_sparse() && self.origin.parts[0].layout().is_none_or(|l| l.header.is_some())
    }

    /// Whether the files are LIBSVM.
    pub fn is_sparse(&self) -> bool {
        self.origin.parts[0].is_sparse()
    }

    /// Reads every row into memory, on rayon's threads.
    ///
    /// # Errors
    /// When a row is broken, a column is ambiguous, or an option names a column that is absent.
    pub fn read(&self) -> Result<Loaded, Error> {
        let origin = self.origin.clone();
        if self.is_sparse() {
            let (table, sparse, notes) = libsvm::read(self)?;
            return Ok(Loaded { table, sparse: Some(sparse), kept: Vec::new(), notes, origin });
        }
        let selection = self.select()?;
        let (plan, outcome) = self.job(&selection).run::<Vec<f32>>()?;
        let columns = finish_columns(&selection, &plan, outcome.columns, |values, codes| {
            let present = values.iter_mut().filter(|value| !value.is_nan());
            present.for_each(|value| *value = codes[*value as usize]);
        })?;
        let table = build_table(&selection, columns);
        Ok(Loaded { table, sparse: None, kept: outcome.kept, notes: outcome.notes, origin })
    }

    /// Checks every row and collects the categories, so that the rows can then be replayed in
    /// batches, with the values that [`read`](Self::read) gives. Only the categories' names are
    /// held in memory.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn stream(&self) -> Result<Stream, Error> {
        Stream::survey(self)
    }

    /// Describes how the files are understood, without holding their rows.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn summarize(&self) -> Result<Summary, Error> {
        Summary::of(self)
    }

    pub(super) fn select(&self) -> Result<Selection, Error> {
        Selection::new(&self.origin.parts, &self.options).map_err(|fault| self.origin.error(fault))
    }

    pub(super) fn job<'a>(&'a self, selection: &'a Selection) -> Job<'a> {
        Job { origin: &self.origin, options: &self.options, selection }
    }
}

pub(super) fn finish_columns<S: Send>(
    selection: &Selection,
    plan: &Plan,
    columns: Vec<Column<S>>,
    recode: impl Fn(&mut S, &[f32]) + Sync,
) -> Result<Vec<(Kind, S)>, Error> {
    let finish = |(at, column): (usize, Column<S>)| {
        let error = |problem| Error::new(None, Some(selection.name(at).to_owned()), problem);
        column.finish(&plan.types[at], &recode).map_err(error)
    };
    columns.into_par_iter().enumerate().map(finish).collect()
}

pub(super) fn build_table(
    selection: &Selection,
    columns: impl IntoIterator<Item = (Kind, Vec<f32>)>,
) -> Table {
    let mut table = Table::builder();
    for (at, (kind, mut values)) in columns.into_iter().enumerate() {
        values.shrink_to_fit();
        table = table.column(selection.name(at), kind, values);
    }
    table.build().expect("the selection's names are distinct, and the codes are the reader's own")
}
