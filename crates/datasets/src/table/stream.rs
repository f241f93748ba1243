//! Tables that are replayed in batches instead of being held.

use std::ops::Range;

use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::{Batch, BatchSource, Csr, Field, Kind, Schema, Table};

use super::columns::{Pass, Plan, Selection, Type};
use super::error::Fault;
use super::files::{build_table, finish_columns};
use super::origin::Mark;
use super::{Error, ErrorKind, Note, Origin, TableFiles, Texts, libsvm, memory};

/// Consecutive rows of a [`Stream`], in the form of [`Loaded`](super::Loaded).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Chunk {
    /// The columns, in the stream's schema.
    pub table: Table,
    /// The features of a LIBSVM file.
    pub sparse: Option<Csr>,
    /// The columns that [`TableReader::keep`](super::TableReader::keep) named.
    pub kept: Vec<Texts>,
}

impl Chunk {
    fn slice(self, rows: Range<usize>) -> Self {
        let rows: Vec<usize> = rows.collect();
        let slice = |all: &Texts| {
            let mut some = Texts::named(all.name());
            rows.iter().for_each(|&row| some.push(all.get(row)));
            some
        };
        Self {
            table: self.table.take(&rows),
            sparse: self.sparse.map(|sparse| sparse.view().take(&rows)),
            kept: self.kept.iter().map(slice).collect(),
        }
    }
}

/// Files that have been checked from end to end, and can be replayed a few megabytes at a time.
#[derive(Clone, Debug)]
pub struct Stream {
    files: TableFiles,
    recipe: Recipe,
    schema: Schema,
    /// The number of rows before each block, and then in all.
    block_starts: Vec<usize>,
    notes: Vec<Note>,
}

#[derive(Clone, Debug)]
enum Recipe {
    Columns(Selection, Plan),
    Libsvm(libsvm::Survey),
}

/// Gives the next wave of blocks and its number of rows, until the files end.
pub(super) type Replay<'a> = Box<dyn FnMut() -> Result<Option<(Chunk, usize)>, Fault> + Send + 'a>;

impl Stream {
    pub(super) fn survey(files: &TableFiles) -> Result<Self, Error> {
        let (recipe, schema, block_rows, notes) = if files.is_sparse() {
            let survey = libsvm::Survey::take(files, |_| ())?;
            let (schema, rows, notes) =
                (survey.schema(), survey.block_rows.clone(), survey.notes());
            (Recipe::Libsvm(survey), schema, rows, notes)
        } else {
            let selection = files.select()?;
            memory::check_decoders(files).map_err(|fault| files.origin.error(fault))?;
            let surveyed = files.job(&selection).run::<()>();
            let (mut plan, outcome) =
                surveyed.map_err(|error| memory::for_all_rows(error, files))?;
            let kinds = finish_columns(&selection, &plan, outcome.columns, |(), _| ())?;
            let mut fields = Vec::new();
            for (at, (kind, ())) in kinds.into_iter().enumerate() {
                if let Kind::Category(levels) = &kind {
                    plan.types[at] = Type::Known(levels.clone());
                }
                fields.push(Field::new(selection.name(at).to_owned(), kind));
            }
            let recipe = Recipe::Columns(selection, plan);
            (recipe, Schema::new(fields), outcome.block_rows, outcome.notes)
        };
        let mut block_starts = vec![0];
        block_rows.iter().enumerate().for_each(|(at, n)| block_starts.push(block_starts[at] + n));
        Ok(Self { files: files.clone(), recipe, schema, block_starts, notes })
    }

    /// What the user should be told.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Finds the file and line of a row.
    pub fn origin(&self) -> &Origin {
        &self.files.origin
    }

    /// Reads these rows again, as [`BatchSource::batches`] does, with the kept columns.
    pub fn chunks(&self, rows: Range<usize>) -> impl Iterator<Item = Result<Chunk, Error>> + Send {
        let mut wanted = rows.start..rows.end.min(self.rows());
        let mut block = self.block_starts.partition_point(|&start| start <= wanted.start) - 1;
        let (mut start, mut replay) = (self.block_starts[block], None);
        let mut next = move |wanted: &mut Range<usize>| {
            let replay = match &mut replay {
                Some(replay) => replay,
                None => replay.insert(self.replay(block)?),
            };
            let changed = || Fault::new(Mark::whole(0), ErrorKind::Changed);
            let (chunk, len) = replay()?.ok_or_else(changed)?;
            // A wave ends with a block, so its end is known from the survey.
            block +=
                self.block_starts[block..].binary_search(&(start + len)).map_err(|_| changed())?;
            let inside = wanted.start - start..len.min(wanted.end - start);
            start += len;
            wanted.start = start.max(wanted.start);
            if wanted.start >= wanted.end {
                self.check_unchanged()?;
            }
            Ok(if inside.len() == len { chunk } else { chunk.slice(inside) })
        };
        std::iter::from_fn(move || {
            let chunk = (!wanted.is_empty()).then(|| next(&mut wanted))?;
            Some(chunk.map_err(|fault| {
                wanted.end = 0;
                self.origin().error(fault)
            }))
        })
    }

    /// Opening a file checks its size and time, so this shows that none was written to meanwhile.
    fn check_unchanged(&self) -> Result<(), Fault> {
        self.origin().parts.iter().enumerate().try_for_each(|(at, part)| {
            part.input
                .bytes()
                .map(drop)
                .map_err(|error| Fault::new(Mark::whole(at), ErrorKind::Io(error)))
        })
    }

    fn replay(&self, first_block: usize) -> Result<Replay<'_>, Fault> {
        match &self.recipe {
            Recipe::Columns(selection, plan) => {
                let mut pass = Pass::<Vec<f32>>::new(self.files.job(selection), plan);
                pass.skip_blocks(first_block)?;
                Ok(Box::new(move || {
                    let Some(rows) = pass.advance()? else { return Ok(None) };
                    let kinds = self.schema.fields().iter().map(|field| field.kind.clone());
                    let values =
                        pass.outcome.columns.iter_mut().map(|c| std::mem::take(&mut c.sink));
                    let table = build_table(selection, kinds.zip(values));
                    let kept = pass.outcome.kept.clone();
                    pass.outcome.kept.iter_mut().for_each(Texts::clear);
                    Ok(Some((Chunk { table, sparse: None, kept }, rows)))
                }))
            }
            Recipe::Libsvm(survey) => survey.replay(&self.files, first_block),
        }
    }
}

impl BatchSource for Stream {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn sparse_columns(&self) -> Option<usize> {
        if let Recipe::Libsvm(survey) = &self.recipe { Some(survey.columns) } else { None }
    }

    fn rows(&self) -> usize {
        self.block_starts[self.block_starts.len() - 1]
    }

    fn pass_bytes(&self) -> usize {
        memory::pass_bytes(&self.files, &self.schema)
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        Box::new(self.chunks(rows).map(|chunk| {
            let Chunk { table, sparse, .. } = chunk?;
            Ok(Batch { table, sparse })
        }))
    }
}
