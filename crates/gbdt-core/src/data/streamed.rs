//! Features that are read again for each pass instead of being held.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use boskage_tensor_core::batch::SourceError;
use boskage_tensor_core::table::Aligner;
use boskage_tensor_core::{Batch, BatchSource, Csr, Schema, Table};

use super::concat::Concatenation;
use super::parsed_cache::ParsedCache;
use super::{Features, fingerprint};
use crate::parallel::lock;
use crate::{Error, Result};

/// Some rows and columns of a [`BatchSource`]. Clones share the source.
///
/// They train the very model that they would train from memory. See
/// [`Dataset::streamed`](crate::Dataset::streamed) and [`MemoryLimit`](crate::MemoryLimit).
#[derive(Clone)]
pub struct Streamed {
    source: Arc<dyn BatchSource>,
    /// The columns that batches have, with no rows.
    header: Batch,
    /// Gives a batch of the source those columns.
    aligner: Arc<Aligner>,
    /// The source's rows that are read, and which of them count, unless all do.
    span: Range<usize>,
    kept: Option<Arc<[bool]>>,
    rows: usize,
    /// Columns that were read ahead.
    held: Table,
    /// What the first pass over each span saw.
    fingerprints: Arc<Mutex<HashMap<Range<usize>, u64>>>,
}

impl fmt::Debug for Streamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} streamed rows of {} columns", self.rows, self.header().columns())
    }
}

impl Streamed {
    /// Every row and column of `source`. If it is sparse, its matrix holds the features.
    ///
    /// # Errors
    /// When two of its columns have the same name.
    pub fn new(source: impl BatchSource + 'static) -> Result<Self> {
        let table = Concatenation::new(source.schema(), 0).finish()?;
        let sparse = source.sparse_columns().map(|columns| {
            Csr::new(vec![0], Vec::new(), Vec::new(), columns).expect("no rows are a matrix")
        });
        Ok(Self {
            aligner: Aligner::new(table.schema().clone()).into(),
            header: Batch { table, sparse },
            span: 0..source.rows(),
            kept: None,
            rows: source.rows(),
            held: Table::default(),
            fingerprints: Arc::default(),
            source: Arc::new(source),
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The named columns.
    pub fn schema(&self) -> &Schema {
        self.header.table.schema()
    }

    pub(crate) fn pass_bytes(&self) -> usize {
        self.source.pass_bytes()
    }

    pub(crate) fn spooled(self, folder: &Path) -> Result<Self> {
        Ok(Self { source: Arc::new(ParsedCache::new(self.source, folder)?), ..self })
    }

    /// The feature columns, with no rows.
    pub fn header(&self) -> Features<'_> {
        (&self.header).into()
    }

    /// These columns, such as the labels, in memory. It takes one pass unless they are held.
    ///
    /// # Errors
    /// When a name matches no column, or the source fails.
    pub fn read(&self, names: &[impl AsRef<str>]) -> Result<Table> {
        let positions = names.iter().map(|name| self.header.table.position(name.as_ref()));
        let positions: Vec<usize> = positions.collect::<Result<_, _>>()?;
        let header = self.header.table.select(positions.iter().copied());
        let schema = header.schema();
        if schema.fields().iter().all(|field| self.held.schema().fields().contains(field)) {
            return Ok(self.held.align(schema)?.table);
        }
        let mut all = Concatenation::new(schema, self.rows);
        for batch in self.batches() {
            all.append(&batch?.table.select(positions.iter().copied()));
        }
        all.finish()
    }

    /// Reads these columns now, all in one pass, for any later [`read`](Self::read).
    ///
    /// # Errors
    /// As `read`.
    pub fn holding(self, names: &[impl AsRef<str>]) -> Result<Self> {
        Ok(Self { held: self.read(names)?, ..self })
    }

    /// The same rows less the named columns.
    ///
    /// # Errors
    /// When a name matches no column.
    pub fn without(&self, names: &[impl AsRef<str>]) -> Result<Self> {
        Ok(self.with_columns(self.header.table.without(names)?))
    }

    /// The same rows in the order and codes of `schema`.
    pub(super) fn aligned(&self, schema: &Schema) -> Result<Self> {
        Ok(self.with_columns(self.header.table.align(schema)?.table))
    }

    fn with_columns(&self, table: Table) -> Self {
        let aligner = Aligner::new(table.schema().clone()).into();
        let header = Batch { table, sparse: self.header.sparse.clone() };
        Self { header, aligner, held: Table::default(), ..self.clone() }
    }

    /// The given rows alone, such as one rank's [`share`](boskage_tensor_core::batch::share).
    ///
    /// # Errors
    /// When they do not ascend or do not exist.
    pub fn take(&self, rows: impl IntoIterator<Item = usize>) -> Result<Self> {
        let own = self.span.clone().filter(|&row| self.keeps(row));
        let (mut own, mut passed) = (own, 0);
        let (mut first, mut kept, mut count) = (None, Vec::new(), 0);
        for row in rows {
            let found = row.checked_sub(passed).and_then(|skipped| own.nth(skipped));
            let found = found.ok_or(Error::OutOfOrder { row })?;
            kept.resize(found - *first.get_or_insert(found), false);
            kept.push(true);
            (passed, count) = (row + 1, count + 1);
        }
        let span = first.map_or(0..0, |first| first..first + kept.len());
        let kept = (count < kept.len()).then(|| kept.into());
        Ok(Self { span, kept, rows: count, held: Table::default(), ..self.clone() })
    }

    fn keeps(&self, source_row: usize) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept[source_row - self.span.start])
    }

    /// One pass. It ends in an error if the source gave other rows than it did before.
    pub(super) fn batches(&self) -> impl Iterator<Item = Result<Batch>> + Send + '_ {
        self.pass(self.span.clone())
    }

    /// One pass over some of these rows.
    pub(super) fn batches_of(
        &self,
        rows: Range<usize>,
    ) -> impl Iterator<Item = Result<Batch>> + Send + '_ {
        let in_source = |row| self.span.clone().filter(|&row| self.keeps(row)).nth(row);
        let [start, end] =
            [rows.start, rows.end].map(|row| in_source(row).unwrap_or(self.span.end));
        self.pass(start..end)
    }

    fn pass(&self, span: Range<usize>) -> impl Iterator<Item = Result<Batch>> + Send + '_ {
        let mut batches = Some(self.source.batches(span.clone()));
        let (mut next, mut print) = (span.start, 0u64);
        std::iter::from_fn(move || {
            let Some(batch) = batches.as_mut()?.next() else {
                batches = None;
                let mut seen = lock(&self.fingerprints);
                let is_same = *seen.entry(span.clone()).or_insert(print) == print;
                return (!is_same || next != span.end).then_some(Err(Error::SourceChanged));
            };
            Some(batch.map_err(from_source).and_then(|batch| {
                let rows = next..next + Features::from(&batch).rows();
                if rows.end > span.end || !is_as_promised(&*self.source, &batch) {
                    return Err(Error::SourceChanged);
                }
                let parts = [Features::from(&batch.table)].into_iter();
                for part in parts.chain(batch.sparse.as_ref().map(Features::from)) {
                    print = print.wrapping_add(fingerprint(part, next as u64));
                }
                next = rows.end;
                self.select(batch, rows)
            }))
        })
    }

    /// Our part of a batch that holds these rows of the source.
    fn select(&self, Batch { table, sparse }: Batch, rows: Range<usize>) -> Result<Batch> {
        let table = self.aligner.align(&table)?.table;
        if self.kept.is_none() {
            return Ok(Batch { table, sparse });
        }
        let kept: Vec<usize> = (0..rows.len()).filter(|at| self.keeps(rows.start + at)).collect();
        Ok(Batch { table: table.take(&kept), sparse: sparse.map(|all| all.view().take(&kept)) })
    }
}

/// Unwraps an error of ours, such as a parsed cache's, that came through a source.
fn from_source(error: SourceError) -> Error {
    error.downcast().map_or_else(Error::Source, |own| *own)
}

pub(super) fn is_as_promised(source: &dyn BatchSource, Batch { table, sparse }: &Batch) -> bool {
    let sparse = sparse.as_ref().map(Csr::view);
    table.schema() == source.schema()
        && sparse.map(|matrix| matrix.columns()) == source.sparse_columns()
        && sparse.is_none_or(|matrix| table.schema().is_empty() || matrix.rows() == table.rows())
}
