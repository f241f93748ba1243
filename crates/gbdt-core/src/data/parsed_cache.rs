//! A source whose rows are parsed once, and then replayed from the cache.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::{Batch, BatchSource, Csr, Schema, Table};

use super::concat::exact_with_words;
use super::streamed::is_as_promised;
use super::{Cache, Extent, Features};
use crate::parallel::lock;
use crate::{Error, Result};

/// About the most values that are stored, and later read, together.
const SEGMENT_VALUES: usize = 1 << 19;

pub(super) struct ParsedCache {
    source: Arc<dyn BatchSource>,
    cache: Cache,
    /// By first row. A rank reads only its share, so they need not cover the source.
    segments: Mutex<BTreeMap<usize, Segment>>,
}

/// Consecutive rows in the cache.
#[derive(Clone)]
struct Segment {
    rows: Range<usize>,
    /// For each column, whether its values are among the `exact` ones and not the `rounded`.
    is_exact: Arc<[bool]>,
    /// Column after column.
    rounded: Extent,
    exact: Option<Extent>,
    /// The offsets, indices and values of the matrix.
    sparse: Option<[Extent; 3]>,
}

impl ParsedCache {
    pub(super) fn new(source: Arc<dyn BatchSource>, folder: &Path) -> Result<Self> {
        Ok(Self { source, cache: Cache::create(folder)?, segments: Mutex::default() })
    }

    /// The next batches of `rows`, whose start is advanced: one cached segment, or the source's
    /// rows up to the next one.
    fn next_run(&self, rows: &mut Range<usize>) -> Batches<'_> {
        let (segments, start) = (lock(&self.segments), rows.start);
        let holding =
            segments.range(..=start).next_back().filter(|(_, segment)| start < segment.rows.end);
        let Some((_, segment)) = holding else {
            rows.start = segments.range(rows.clone()).next().map_or(rows.end, |(&first, _)| first);
            return self.record(start..rows.start);
        };
        rows.start = segment.rows.end.min(rows.end);
        if let Some((_, next)) = segments.range(rows.clone()).next() {
            let extents = next.sparse.iter().flatten().chain([&next.rounded]).chain(&next.exact);
            extents.for_each(|&extent| self.cache.read_ahead(extent));
        }
        let (segment, wanted) = (segment.clone(), start..rows.start);
        Box::new(std::iter::once_with(move || Ok(self.load(segment, wanted)?)))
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
            let step = count.div_ceil(values.div_ceil(SEGMENT_VALUES).max(1)).max(1);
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
        let table =
            if table.schema().is_empty() { table.clone() } else { table.slice(rows.clone()) };
        let columns = 0..table.schema().len();
        let is_exact: Arc<[bool]> = columns.clone().map(|at| table.exact(at).is_some()).collect();
        let rounded = columns.clone().filter(|&at| !is_exact[at]);
        let rounded = Vec::from_iter(rounded.map(|at| table.values(at)));
        let rounded = self.cache.write(&rounded.concat())?;
        let exact = Vec::from_iter(columns.filter_map(|at| exact_with_words(&table, at)));
        let exact = (!exact.is_empty()).then(|| self.cache.write(&exact.concat())).transpose()?;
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
        let rows = first + rows.start..first + rows.end;
        let segment = Segment { rows, is_exact, rounded, exact, sparse: sparse.transpose()? };
        lock(&self.segments).insert(segment.rows.start, segment);
        Ok(())
    }

    fn load_table(&self, segment: &Segment, wanted: Range<usize>) -> Result<Table> {
        let rounded: Vec<f32> = self.cache.values(segment.rounded)?;
        let exact: Vec<f64> = segment.exact.map_or(Ok(Vec::new()), |at| self.cache.values(at))?;
        let mut rounded =
            rounded.chunks(segment.rows.len()).map(|all| all[wanted.clone()].to_vec());
        let mut exact = exact.chunks(segment.rows.len()).map(|all| all[wanted.clone()].to_vec());
        let mut table = Table::builder();
        for (field, &is_exact) in self.schema().fields().iter().zip(&*segment.is_exact) {
            table = match is_exact {
                true => table.exact(field.clone(), exact.next().unwrap_or_default()),
                false => table.field(field.clone(), rounded.next().unwrap_or_default()),
            };
        }
        Ok(table.build()?)
    }

    fn load(&self, segment: Segment, wanted: Range<usize>) -> Result<Batch> {
        let wanted = wanted.start - segment.rows.start..wanted.end - segment.rows.start;
        let table = self.load_table(&segment, wanted.clone())?;
        let Some(([offsets, indices, values], columns)) = segment.sparse.zip(self.sparse_columns())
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
        if wanted.len() < segment.rows.len() {
            matrix = matrix.view().take(&Vec::from_iter(wanted));
        }
        Ok(Batch { table, sparse: Some(matrix) })
    }
}

impl BatchSource for ParsedCache {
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
        let stored: usize = lock(&self.segments).values().map(|segment| segment.rows.len()).sum();
        if stored < self.rows() { self.source.pass_bytes() } else { 0 }
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        let mut rows = rows.start..rows.end.min(self.rows());
        let runs = std::iter::from_fn(move || (!rows.is_empty()).then(|| self.next_run(&mut rows)));
        let mut has_failed = false;
        Box::new(
            runs.flatten()
                .take_while(move |batch| !std::mem::replace(&mut has_failed, batch.is_err())),
        )
    }
}
