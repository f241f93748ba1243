//! Training rows after checking and binning.

use std::sync::Arc;

use boskage_tensor_core::{Collective, Field, Kind, Schema, Table};
use rayon::prelude::*;

use super::earlier::Earlier;
use super::{Trainer, agree};
use crate::data::{Shard, check_features, find_cuts};
use crate::device::{Cuts, Matrix};
use crate::model::Columns;
use crate::{Absent, Dataset, Error, Features, Result, Targets};

/// Rows that a device holds as bins; see [`Trainer::bin`].
pub struct Binned<'a> {
    pub(super) matrix: Box<dyn Matrix>,
    pub(super) cuts: Arc<Cuts>,
    pub(super) max_bin: usize,
    pub(super) schema: Schema,
    pub(super) shard: Shard,
    pub(super) targets: &'a Targets<'a>,
    pub(super) columns: &'a Columns,
    pub(super) earlier: Option<Earlier>,
    /// Whether the rows are sparse with zeros left out, and no rank has a missing value.
    pub(super) only_zeros_absent: bool,
}

impl<'a> Binned<'a> {
    pub(super) fn new(trainer: &Trainer<'_>, rows: &'a Dataset<'a>) -> Result<Self> {
        let collective = trainer.collective;
        rows.targets().check(rows.rows())?;
        let earlier = trainer.earlier.map(|model| Earlier::new(model, rows)).transpose()?;
        let (schema, absent, aligned) = match &earlier {
            None => (rows.schema()?, rows.absent, None),
            Some(Earlier { model, .. }) => {
                (model.schema().clone(), model.parts().absent, align(rows, model.schema())?)
            }
        };
        if schema.is_empty() {
            return Err(Error::NoFeatures);
        }
        let features = aligned.as_ref().map_or(rows.features(), Features::Table);
        check(features, &schema)?;
        let max_bin = trainer.params.settings.max_bin;
        if collective.ranks() > 1 {
            let form = (matches!(features, Features::Sparse(_)), trainer.device.is_gpu());
            agree(&format!("{:?}", (&schema, max_bin, absent, form)), collective)?;
        }

        let shard = Shard::new(features.rows(), collective)?;
        let cuts = Arc::new(find_cuts(features, &schema, absent, max_bin, shard, collective)?);
        let matrix = trainer.device.bin(features, &cuts)?;
        Ok(Self {
            matrix,
            cuts,
            max_bin,
            schema,
            shard,
            targets: rows.targets(),
            columns: &rows.columns,
            earlier,
            only_zeros_absent: absent == Absent::Zero
                && is_sparse_and_complete(features, collective)?,
        })
    }

    /// Bins other rows with these cuts. A table's columns and categories are matched by name.
    pub(super) fn bin_alike(
        &self,
        trainer: &Trainer<'_>,
        rows: &Dataset<'_>,
    ) -> Result<Box<dyn Matrix>> {
        let aligned = align(rows, &self.schema)?;
        let features = aligned.as_ref().map_or(rows.features(), Features::Table);
        rows.targets().check(features.rows())?;
        check(features, &self.schema)?;
        trainer.device.bin(features, &self.cuts)
    }
}

/// A table in the order and codes of `schema`. Other features are matched by position.
fn align(rows: &Dataset<'_>, schema: &Schema) -> Result<Option<Table>> {
    let Features::Table(table) = rows.features() else { return Ok(None) };
    Ok(Some(table.align(schema)?.table))
}

/// Only a table vouches for the codes of named categories; elsewhere they are checked as any are.
fn check(features: Features<'_>, schema: &Schema) -> Result<()> {
    let is_named = |field: &Field| matches!(field.kind, Kind::Category(_));
    if matches!(features, Features::Table(_)) || !schema.fields().iter().any(is_named) {
        return check_features(features, schema);
    }
    let mut fields = schema.fields().to_vec();
    fields.iter_mut().filter(|field| is_named(field)).for_each(|field| field.kind = Kind::Code);
    check_features(features, &Schema::new(fields))
}

fn is_sparse_and_complete(features: Features<'_>, collective: &dyn Collective) -> Result<bool> {
    let Features::Sparse(matrix) = features else { return Ok(false) };
    let has_gap = |row| matrix.row(row).1.iter().fold(false, |found, value| found | value.is_nan());
    let mut gaps = [i64::from((0..matrix.rows()).into_par_iter().any(has_gap))];
    collective.all_sum(&mut gaps)?;
    Ok(gaps[0] == 0)
}
