//! A source whose rows are parsed once, and then replayed from the cache.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::{Batch, BatchSource, Csr, Schema};

use super::streamed::{is_as_promised, table_of};
use super::{Cache, Extent, Features};
use crate::{Error, Result};

/// About the most values that are stored, and later read, together.
const PIECE_VALUES: usize = 1 << 19;

pub(super) struct Spool {
    source: Arc<dyn BatchSource>,
    cache: Cache,
    /// By first row. A rank reads only its share, so they need not cover the source.
    pieces: Mutex<BTreeMap<usize, Piece>>,
}

/// Consecutive rows in the cache.
#[derive(Clone)]
struct Piece {
    rows: Range<usize>,
    /// Column after column.
    table: Extent,
    /// The offsets, indices and values of the matrix.
    sparse: Option<[Extent; 3]>,
}

impl Spool {
    pub(super) fn new(source: Arc<dyn BatchSource>, folder: &Path) -> Result<Self> {
        Ok(Self { source, cache: Cache::create(folder)?, pieces: Mutex::default() })
    }

    fn pieces(&self) -> MutexGuard<'_, BTreeMap<usize, Piece>> {
        self.pieces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The batches of the first of `rows`, which lose those: one piece, or all up to the next piece.
    fn stretch(&self, rows: &mut Range<usize>) -> Batches<'_> {
        let (pieces, start) = (self.pieces(), rows.start);
        let holding =
            pieces.range(..=start).next_back().filter(|(_, piece)| start < piece.rows.end);
        let Some((_, piece)) = holding else {
            rows.start = pieces.range(rows.clone()).next().map_or(rows.end, |(&first, _)| first);
            return self.record(start..rows.start);
        };
        rows.start = piece.rows.end.min(rows.end);
        if let Some((_, next)) = pieces.range(rows.clone()).next() {
            let extents = next.sparse.iter().flatten().chain([&next.table]);
            extents.for_each(|&extent| self.cache.read_ahead(extent));
        }
        let (piece, wanted) = (piece.clone(), start..rows.start);
        Box::new(std::iter::once_with(move || Ok(self.load(piece, wanted)?)))
    }

    fn record(&self, mut rows: Range<usize>) -> Batches<'_> {
        Box::new(self.source.batches(rows.clone()).map(move |batch| {
            let batch = batch?;
            let count = Features::from(&batch).rows();
            if count > rows.len() || !is_as_promised(&*self.source, &batch) {
                return Err(Error::SourceChanged.into());
            }
            let entries = batch.sparse.as_ref().map_or(0, |matrix| matrix.view().entries());
            let values = count * (batch.table.schema().len() + 2) + 2 * entries;
            let step = count.div_ceil(values.div_ceil(PIECE_VALUES).max(1)).max(1);
            for start in (0..count).step_by(step) {
                self.store(&batch, start..count.min(start + step), rows.start)?;
            }
            rows.start += count;
            Ok(batch)
        }))
    }

    /// Stores some rows of a batch whose first row is the source's `first`.
    fn store(
        &self,
        Batch { table, sparse }: &Batch,
        rows: Range<usize>,
        first: usize,
    ) -> Result<()> {
        let columns = (0..table.schema().len()).map(|column| &table.values(column)[rows.clone()]);
        let table = self.cache.write(&Vec::from_iter(columns).concat())?;
        let sparse = sparse.as_ref().map(|matrix| {
            let matrix = matrix.view().slice(rows.clone());
            let mut offsets = vec![0];
            (0..rows.len()).for_each(|row| offsets.push(offsets[row] + matrix.row(row).0.len()));
            let (indices, values) = matrix.stored();
            Ok::<_, Error>([
                self.cache.write(&offsets)?,
                self.cache.write(indices)?,
                self.cache.write(values)?,
            ])
        });
        let (rows, sparse) = (first + rows.start..first + rows.end, sparse.transpose()?);
        self.pieces().insert(rows.start, Piece { rows, table, sparse });
        Ok(())
    }

    fn load(&self, piece: Piece, wanted: Range<usize>) -> Result<Batch> {
        let wanted = wanted.start - piece.rows.start..wanted.end - piece.rows.start;
        let values: Vec<f32> = self.cache.values(piece.table)?;
        let columns = values.chunks(piece.rows.len()).map(|column| column[wanted.clone()].to_vec());
        let table = table_of(self.schema(), columns)?;
        let Some(([offsets, indices, values], columns)) = piece.sparse.zip(self.sparse_columns())
        else {
            return Ok(Batch { table, sparse: None });
        };
        let cache = &self.cache;
        let mut matrix = Csr::new(
            cache.values(offsets)?,
            cache.values(indices)?,
            cache.values(values)?,
            columns,
        )
        .expect("a matrix was stored");
        if wanted.len() < piece.rows.len() {
            matrix = matrix.view().take(&Vec::from_iter(wanted));
        }
        Ok(Batch { table, sparse: Some(matrix) })
    }
}

impl BatchSource for Spool {
    fn schema(&self) -> &Schema {
        self.source.schema()
    }

    fn sparse_columns(&self) -> Option<usize> {
        self.source.sparse_columns()
    }

    fn rows(&self) -> usize {
        self.source.rows()
    }

    fn pass_bytes(&self) -> usize {
        let stored: usize = self.pieces().values().map(|piece| piece.rows.len()).sum();
        if stored < self.rows() { self.source.pass_bytes() } else { 0 }
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        let mut rows = rows.start..rows.end.min(self.rows());
        let stretches =
            std::iter::from_fn(move || (!rows.is_empty()).then(|| self.stretch(&mut rows)));
        let mut has_failed = false;
        Box::new(
            stretches
                .flatten()
                .take_while(move |batch| !std::mem::replace(&mut has_failed, batch.is_err())),
        )
    }
}
