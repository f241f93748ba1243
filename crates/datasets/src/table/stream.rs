//! Tables that are replayed in batches instead of being held.

use std::ops::Range;

use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Batch, BatchSource, Csr, Kind, Schema, Table};

use super::columns::{Finished, Pass, Plan, Reading, Selection, Type, Values};
use super::error::{Error, ErrorKind, Fault};
use super::files::{TableFiles, build};
use super::locator::RowLocator;
use super::note::Note;
use super::place::Offset;
use super::texts::Texts;
use super::{libsvm, memory};

/// Consecutive rows of a [`Stream`], in the form of [`Loaded`](super::Loaded).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeptBatch {
    /// The columns, in the stream's schema.
    pub table: Table,
    /// The features of a LIBSVM file.
    pub sparse: Option<Csr>,
    /// The columns that [`TableReader::keep`](super::TableReader::keep) named.
    pub kept: Vec<Texts>,
}

impl KeptBatch {
    fn slice(self, rows: Range<usize>) -> Self {
        let slice = |all: &Texts| {
            let mut some = Texts::named(all.name());
            rows.clone().for_each(|row| some.push(all.get(row)));
            some
        };
        Self {
            table: self.table.slice(rows.clone()),
            sparse: self.sparse.map(|sparse| sparse.view().take(&Vec::from_iter(rows.clone()))),
            kept: self.kept.iter().map(slice).collect(),
        }
    }
}

/// Files that have been checked from end to end, and can be replayed a few megabytes at a time.
#[derive(Clone, Debug)]
pub struct Stream {
    files: TableFiles,
    decoding: Decoding,
    schema: Schema,
    /// The number of rows before each block, and then in all.
    block_starts: Vec<usize>,
    notes: Vec<Note>,
}

/// What turns the blocks into batches.
#[derive(Clone, Debug)]
enum Decoding {
    Columns(Selection, Plan),
    Libsvm(Box<libsvm::Survey>),
}

/// Gives the next wave of blocks and its number of rows, until the files end.
type Replay<'a> = Box<dyn FnMut() -> Result<Option<(KeptBatch, usize)>, Fault> + Send + 'a>;

impl TableFiles {
    /// Checks every row and collects the categories, so that the rows can then be replayed in
    /// batches, with the values that [`read`](Self::read) gives. Only the categories' names are
    /// held in memory.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn stream(&self) -> Result<Stream, Error> {
        self.stream_among(Ranks::default())
    }

    pub(super) fn stream_among(&self, ranks: Ranks<'_>) -> Result<Stream, Error> {
        if self.is_sparse() {
            let survey = libsvm::Survey::take(&self.locator, &self.options, |_| ())?;
            let block_starts = running_totals(&survey.block_rows);
            let (schema, notes) = (survey.schema(), survey.notes());
            let decoding = Decoding::Libsvm(Box::new(survey));
            return Ok(Stream { files: self.clone(), decoding, schema, block_starts, notes });
        }
        let selection = self.select()?;
        memory::check_decoders(self).map_err(|fault| self.locator.error(fault))?;
        let reading = Reading { ranks, ..self.reading(&selection) };
        let (mut plan, outcome) =
            reading.run::<()>().map_err(|error| memory::for_all_rows(error, self))?;
        let finished = reading.finish(&mut plan, outcome.columns)?;
        // The replays follow what the survey found.
        for (column, Finished { field, keeps_exact, .. }) in plan.columns.iter_mut().zip(&finished)
        {
            column.coding = Some(field.coding.clone());
            column.is_wide = *keeps_exact;
            if let Kind::Category(levels) = &field.kind {
                column.read_as = Type::Known(levels.clone());
            }
        }
        Ok(Stream {
            files: self.clone(),
            schema: Schema::new(finished.into_iter().map(|column| column.field).collect()),
            block_starts: running_totals(&outcome.block_rows),
            notes: std::mem::take(&mut plan.notes),
            decoding: Decoding::Columns(selection, plan),
        })
    }
}

fn running_totals(block_rows: &[usize]) -> Vec<usize> {
    let mut starts = vec![0];
    block_rows.iter().enumerate().for_each(|(at, rows)| starts.push(starts[at] + rows));
    starts
}

impl Stream {
    /// What the user should be told.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Finds the file and line of a row.
    pub fn origin(&self) -> &RowLocator {
        &self.files.locator
    }

    /// Reads these rows again, as [`BatchSource::batches`] does, with the kept columns.
    pub fn kept_batches(
        &self,
        rows: Range<usize>,
    ) -> impl Iterator<Item = Result<KeptBatch, Error>> + Send {
        let mut wanted = rows.start..rows.end.min(self.rows());
        let mut block = self.block_starts.partition_point(|&start| start <= wanted.start) - 1;
        let (mut start, mut replay) = (self.block_starts[block], None);
        let mut next = move |wanted: &mut Range<usize>| {
            let replay = match &mut replay {
                Some(replay) => replay,
                None => replay.insert(self.replay(block)?),
            };
            let changed = || Fault::new(Offset::whole(0), ErrorKind::Changed);
            let (batch, len) = replay()?.ok_or_else(changed)?;
            // A wave ends with a block, so its end is known from the survey.
            block +=
                self.block_starts[block..].binary_search(&(start + len)).map_err(|_| changed())?;
            let inside = wanted.start - start..len.min(wanted.end - start);
            start += len;
            wanted.start = start.max(wanted.start);
            if wanted.start >= wanted.end {
                self.check_unchanged()?;
            }
            Ok(if inside.len() == len { batch } else { batch.slice(inside) })
        };
        std::iter::from_fn(move || {
            let batch = (!wanted.is_empty()).then(|| next(&mut wanted))?;
            Some(batch.map_err(|fault| {
                wanted.end = 0;
                self.origin().error(fault)
            }))
        })
    }

    /// Opening a file checks its size and time, so this shows that none was written to meanwhile.
    fn check_unchanged(&self) -> Result<(), Fault> {
        self.origin().files.iter().enumerate().try_for_each(|(at, file)| {
            file.input
                .bytes()
                .map(drop)
                .map_err(|error| Fault::new(Offset::whole(at), ErrorKind::Io(error)))
        })
    }

    fn replay(&self, first_block: usize) -> Result<Replay<'_>, Fault> {
        match &self.decoding {
            Decoding::Columns(selection, plan) => {
                let mut pass = Pass::<Values>::new(self.files.reading(selection), plan);
                pass.skip_blocks(first_block)?;
                Ok(Box::new(move || {
                    let Some(rows) = pass.advance()? else { return Ok(None) };
                    let mut table = Table::builder();
                    for (at, column) in pass.outcome.columns.iter_mut().enumerate() {
                        let field = self.schema.fields()[at].clone();
                        table = column.sink.drain_into(table, field, plan.columns[at].is_wide);
                    }
                    let kept = pass.outcome.kept.clone();
                    pass.outcome.kept.iter_mut().for_each(Texts::clear);
                    Ok(Some((KeptBatch { table: build(table), sparse: None, kept }, rows)))
                }))
            }
            Decoding::Libsvm(survey) => {
                let mut next =
                    survey.replay(&self.files.locator, &self.files.options, first_block)?;
                Ok(Box::new(move || {
                    let Some(Batch { table, sparse }) = next()? else { return Ok(None) };
                    let rows = table.rows();
                    Ok(Some((KeptBatch { table, sparse, kept: Vec::new() }, rows)))
                }))
            }
        }
    }
}

impl BatchSource for Stream {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn sparse_columns(&self) -> Option<usize> {
        if let Decoding::Libsvm(survey) = &self.decoding { Some(survey.columns) } else { None }
    }

    fn rows(&self) -> usize {
        self.block_starts[self.block_starts.len() - 1]
    }

    fn pass_bytes(&self) -> usize {
        memory::pass_bytes(&self.files, &self.schema)
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        Box::new(self.kept_batches(rows).map(|batch| {
            let KeptBatch { table, sparse, .. } = batch?;
            Ok(Batch { table, sparse })
        }))
    }
}
