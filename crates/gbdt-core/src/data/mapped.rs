//! Data sets whose columns are computed from another's, in memory or batch by batch.

use std::borrow::Cow;
use std::ops::Range;

use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::cell::Markers;
use boskage_tensor_core::{Batch, BatchSource, Csr, CsrView, Schema, Table};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::{Features, Storage, Streamed};
use crate::{Error, Result};

impl Storage<'_> {
    /// The features of the schema `to` that `mapping` makes of each batch, which it is given as a
    /// table of the schema `from`, with the number of its first row.
    pub(crate) fn mapped(
        &self,
        from: &Schema,
        to: &Schema,
        mapping: impl Fn(usize, &Table) -> Result<Table> + Send + Sync + 'static,
    ) -> Result<Storage<'static>> {
        let aligned = self.aligned(from)?;
        let table = match (&aligned, aligned.features()) {
            (_, Features::Sparse(_)) => return Err(Error::SparseStatistics),
            (Storage::Streamed(rows), _) => {
                return Mapped::streamed(rows, to.clone(), None, move |first, batch: Batch| {
                    Ok(Batch { table: mapping(first, &batch.table)?, sparse: None })
                });
            }
            (_, Features::Table(table)) => table.clone(),
            (_, Features::Dense(array)) => table_of_array(array, from)?,
        };
        Ok(Storage::from(mapping(0, &table)?))
    }

    /// Shows `visit` each batch as a table of `schema`, with the number of its first row.
    pub(crate) fn for_each_table(
        &self,
        schema: &Schema,
        mut visit: impl FnMut(usize, &Table) -> Result<()>,
    ) -> Result<()> {
        self.aligned(schema)?.for_each_batch(|first, batch| match batch {
            Features::Table(table) => visit(first, table),
            Features::Dense(array) => visit(first, &table_of_array(array, schema)?),
            Features::Sparse(_) => Err(Error::SparseStatistics),
        })
    }

    /// Sparse features of `columns` columns, which `mapping` makes of each batch of these ones.
    pub(super) fn mapped_sparse(
        &self,
        columns: usize,
        mapping: impl Fn(CsrView<'_>) -> Csr + Send + Sync + 'static,
    ) -> Result<Storage<'static>> {
        match (self, self.features()) {
            (Self::Streamed(rows), _) => {
                Mapped::streamed(rows, Schema::default(), Some(columns), move |_, batch: Batch| {
                    let sparse = batch.sparse.map(|matrix| mapping(matrix.view()));
                    Ok(Batch { table: Table::default(), sparse })
                })
            }
            (_, Features::Sparse(matrix)) => Ok(Storage::from(mapping(matrix))),
            _ => unreachable!("callers pass sparse features"),
        }
    }

    /// The same rows without some columns. Only a table's can be dropped.
    pub(crate) fn without(&self, names: &[String]) -> Result<Storage<'static>> {
        match (self, self.features()) {
            (Self::Streamed(rows), _) => Ok(Storage::Streamed(rows.without(names)?.into())),
            (_, Features::Table(table)) => Ok(Storage::from(table.without(names)?)),
            _ => Err(Error::NoSuchFeature { name: names.join(", ") }),
        }
    }
}

/// One feature's values, as trees see them. A sparse matrix has none in this form.
pub(crate) fn column(features: Features<'_>, at: usize) -> Cow<'_, [f32]> {
    match features {
        Features::Table(table) => table.encoded(at).into(),
        Features::Dense(array) => array.column(at).to_vec().into(),
        Features::Sparse(_) => Cow::default(),
    }
}

/// An array's columns, each under the rule of the field at its position.
pub(crate) fn table_of_array(array: ArrayView2<'_, f32>, schema: &Schema) -> Result<Table> {
    if array.ncols() != schema.len() {
        let (expected, found) = (schema.len(), array.ncols());
        return Err(Error::Width { what: "features", expected, found });
    }
    let fields = schema.fields();
    let column = |at: usize| {
        let markers = &fields[at].notation.markers;
        array.column(at).iter().map(|&value| unless_missing(markers, value)).collect()
    };
    let columns: Vec<Vec<f32>> = (0..fields.len()).into_par_iter().map(column).collect();
    let mut table = Table::builder();
    for (field, values) in fields.iter().zip(columns) {
        table = table.field(field.clone(), values);
    }
    Ok(table.build()?)
}

/// NaN in place of a missing marker.
pub(super) fn unless_missing(markers: &Markers, value: f32) -> f32 {
    if markers.is_missing_number(value.into()) { f32::NAN } else { value }
}

/// A matrix of `columns` columns with the entries that `entry` keeps, in the same order.
pub(super) fn map_entries(
    matrix: CsrView<'_>,
    columns: usize,
    entry: impl Fn(u32, f32) -> Option<(u32, f32)>,
) -> Csr {
    let mut offsets = vec![0];
    let mut entries = (Vec::with_capacity(matrix.entries()), Vec::with_capacity(matrix.entries()));
    for row in 0..matrix.rows() {
        let (indices, values) = matrix.row(row);
        entries.extend(indices.iter().zip(values).filter_map(|(&at, &value)| entry(at, value)));
        offsets.push(entries.0.len());
    }
    Csr::new(offsets, entries.0, entries.1, columns).expect("the columns keep their order")
}

/// Streamed rows whose batches pass through a function.
struct Mapped<F> {
    rows: Streamed,
    schema: Schema,
    sparse_columns: Option<usize>,
    mapping: F,
}

impl<F: Fn(usize, Batch) -> Result<Batch> + Send + Sync + 'static> Mapped<F> {
    fn streamed(
        rows: &Streamed,
        schema: Schema,
        sparse_columns: Option<usize>,
        mapping: F,
    ) -> Result<Storage<'static>> {
        let source = Self { rows: rows.clone(), schema, sparse_columns, mapping };
        Ok(Storage::Streamed(Streamed::new(source)?.into()))
    }
}

impl<F: Fn(usize, Batch) -> Result<Batch> + Send + Sync> BatchSource for Mapped<F> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn sparse_columns(&self) -> Option<usize> {
        self.sparse_columns
    }

    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn pass_bytes(&self) -> usize {
        self.rows.pass_bytes()
    }

    /// A table is cut into parts, because the new columns may be many times as many as the old.
    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        const PART_VALUES: usize = 1 << 18;
        let part_rows = PART_VALUES.div_ceil(self.schema.len().max(1));
        let mut next_row = rows.start;
        let parts = self.rows.batches_of(rows).flat_map(move |batch| {
            let Ok(Batch { table, sparse: None }) = batch else { return vec![batch] };
            let part = |start| table.slice(start..table.rows().min(start + part_rows));
            let parts = (0..table.rows()).step_by(part_rows).map(part);
            parts.map(|table| Ok(Batch { table, sparse: None })).collect()
        });
        Box::new(parts.map(move |part| {
            let batch = (self.mapping)(next_row, part?)?;
            next_row += Features::from(&batch).rows();
            Ok(batch)
        }))
    }
}
