//! Data sets whose columns are computed from another's, in memory or batch by batch.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::cell::Markers;
use boskage_tensor_core::{Batch, BatchSource, Csr, CsrView, Schema, Table};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::{Features, Held, Streamed};
use crate::{Error, Result};

/// Makes a batch's new columns, given the number of its first row.
pub(crate) type Mapping = dyn Fn(usize, &Table) -> Result<Table> + Send + Sync;

impl Held<'_> {
    /// Features of the schema `to`, which `mapping` makes of these ones as a table of `from`.
    pub(crate) fn mapped(
        &self,
        from: &Schema,
        to: &Schema,
        mapping: Arc<Mapping>,
    ) -> Result<Held<'static>> {
        let aligned = self.aligned(from)?;
        let table = match (&aligned, aligned.features()) {
            (_, Features::Sparse(_)) => return Err(Error::SparseStatistics),
            (Held::Streamed(rows), _) => {
                let source = MappedTables { rows: (**rows).clone(), schema: to.clone(), mapping };
                return Ok(Held::Streamed(Streamed::new(source)?.into()));
            }
            (_, Features::Table(table)) => table.clone(),
            (_, Features::Dense(array)) => table_of_array(array, from)?,
        };
        Ok(Held::from(mapping(0, &table)?))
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
    ) -> Result<Held<'static>> {
        Ok(match (self, self.features()) {
            (Self::Streamed(rows), _) => {
                let schema = Schema::default();
                let source = MappedMatrices { rows: (**rows).clone(), schema, columns, mapping };
                Held::Streamed(Streamed::new(source)?.into())
            }
            (_, Features::Sparse(matrix)) => Held::from(mapping(matrix)),
            _ => unreachable!("callers pass sparse features"),
        })
    }

    /// The same rows less some columns of a table.
    pub(crate) fn without(&self, names: &[String]) -> Result<Held<'static>> {
        match (self, self.features()) {
            (Self::Streamed(rows), _) => Ok(Held::Streamed(rows.without(names)?.into())),
            (_, Features::Table(table)) => Ok(Held::from(table.without(names)?)),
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
pub(super) fn table_of_array(array: ArrayView2<'_, f32>, schema: &Schema) -> Result<Table> {
    if array.ncols() != schema.len() {
        return Err(Error::Width {
            what: "features",
            expected: schema.len(),
            found: array.ncols(),
        });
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

struct MappedTables {
    rows: Streamed,
    schema: Schema,
    mapping: Arc<Mapping>,
}

impl BatchSource for MappedTables {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn pass_bytes(&self) -> usize {
        self.rows.pass_bytes()
    }

    /// A batch is cut into parts, because the new columns may be many times the old.
    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        const PART_VALUES: usize = 1 << 18;
        let part_rows = PART_VALUES.div_ceil(self.schema.len());
        let mut first_row = rows.start;
        let parts = self.rows.batches_of(rows).flat_map(move |batch| {
            let (table, failure) = match batch {
                Ok(batch) => (batch.table, None),
                Err(error) => (Table::default(), Some(Err(error))),
            };
            let starts = (0..table.rows()).step_by(part_rows);
            let part = move |start| Ok(table.slice(start..table.rows().min(start + part_rows)));
            starts.map(part).chain(failure)
        });
        Box::new(parts.map(move |table: Result<Table>| {
            let table = (self.mapping)(first_row, &table?)?;
            first_row += table.rows();
            Ok(Batch { table, sparse: None })
        }))
    }
}

struct MappedMatrices<F> {
    rows: Streamed,
    schema: Schema,
    columns: usize,
    mapping: F,
}

impl<F: Fn(CsrView<'_>) -> Csr + Send + Sync> BatchSource for MappedMatrices<F> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn sparse_columns(&self) -> Option<usize> {
        Some(self.columns)
    }

    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn pass_bytes(&self) -> usize {
        self.rows.pass_bytes()
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        Box::new(self.rows.batches_of(rows).map(|batch| {
            let sparse = batch?.sparse.map(|matrix| (self.mapping)(matrix.view()));
            Ok(Batch { table: Table::default(), sparse })
        }))
    }
}
