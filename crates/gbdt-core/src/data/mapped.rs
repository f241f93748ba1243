//! Data sets whose columns are computed from another's, in memory or batch by batch.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::{Batch, BatchSource, Schema, Table};
use rayon::prelude::*;

use super::streamed::table_of;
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
        Ok(match self.aligned(from)? {
            Held::Streamed(rows) if !matches!(rows.header(), Features::Sparse(_)) => {
                let source = Mapped { rows: *rows, schema: to.clone(), mapping };
                Held::Streamed(Streamed::new(source)?.into())
            }
            Held::Table(table) => Held::Table(mapping(0, &table)?),
            other => match other.features() {
                found if found.columns() != from.len() => {
                    let (expected, found) = (from.len(), found.columns());
                    return Err(Error::Width { what: "features", expected, found });
                }
                Features::Sparse(_) => return Err(Error::SparseStatistics),
                array => {
                    let columns = (0..from.len()).into_par_iter();
                    let columns: Vec<_> =
                        columns.map(|at| column(array, at).into_owned()).collect();
                    Held::Table(mapping(0, &table_of(from, columns)?)?)
                }
            },
        })
    }

    /// The same rows less some columns of a table.
    pub(crate) fn without(&self, names: &[String]) -> Result<Held<'static>> {
        match (self, self.features()) {
            (Self::Streamed(rows), _) => Ok(Held::Streamed(rows.without(names)?.into())),
            (_, Features::Table(table)) => Ok(Held::Table(table.without(names)?)),
            _ => Err(Error::NoSuchFeature { name: names.join(", ") }),
        }
    }
}

/// One feature's values. A sparse matrix has none in this form.
pub(crate) fn column(features: Features<'_>, at: usize) -> Cow<'_, [f32]> {
    match features {
        Features::Table(table) => table.encoded(at).into(),
        Features::Dense(array) => array.column(at).to_vec().into(),
        Features::Sparse(_) => Cow::default(),
    }
}

struct Mapped {
    rows: Streamed,
    schema: Schema,
    mapping: Arc<Mapping>,
}

impl BatchSource for Mapped {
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
        let (mut next, part) = (rows.start, PART_VALUES.div_ceil(self.schema.len()));
        let parts = self.rows.batches_of(rows).flat_map(move |batch| {
            let (table, failure) =
                batch.map_or_else(|e| (Table::default(), Some(Err(e))), |b| (b.table, None));
            let starts = (0..table.rows()).step_by(part);
            let cut = move |start: usize| {
                Ok(table.take(&Vec::from_iter(start..table.rows().min(start + part))))
            };
            starts.map(cut).chain(failure)
        });
        Box::new(parts.map(move |table: Result<Table>| {
            let table = (self.mapping)(next, &table?)?;
            next += table.rows();
            Ok(Batch { table, sparse: None })
        }))
    }
}
