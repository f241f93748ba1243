//! Training rows after checking and binning.

use std::sync::Arc;

use boskage_tensor_core::Schema;

use super::{Trainer, agree};
use crate::data::{Shard, check_features, find_cuts};
use crate::device::{Cuts, Matrix};
use crate::model::Columns;
use crate::{Dataset, Error, Features, Result, Targets};

/// Rows that a device holds as bins; see [`Trainer::bin`].
pub struct Binned<'a> {
    pub(super) matrix: Box<dyn Matrix>,
    pub(super) cuts: Arc<Cuts>,
    pub(super) max_bin: usize,
    pub(super) schema: Schema,
    pub(super) shard: Shard,
    pub(super) targets: &'a Targets<'a>,
    pub(super) columns: &'a Columns,
}

impl<'a> Binned<'a> {
    pub(super) fn new(trainer: &Trainer<'_>, rows: &'a Dataset<'a>) -> Result<Self> {
        let (features, schema, collective) = (rows.features(), rows.schema()?, trainer.collective);
        if schema.is_empty() {
            return Err(Error::NoFeatures);
        }
        rows.targets().check(features.rows())?;
        check_features(features, &schema)?;
        let max_bin = trainer.params.settings.max_bin;
        if collective.ranks() > 1 {
            let form = (matches!(features, Features::Sparse(_)), trainer.device.is_gpu());
            agree(&format!("{:?}", (&schema, max_bin, rows.absent, form)), collective)?;
        }

        let shard = Shard::new(features.rows(), collective)?;
        let cuts = Arc::new(find_cuts(features, &schema, rows.absent, max_bin, shard, collective)?);
        let matrix = trainer.device.bin(features, &cuts)?;
        Ok(Self {
            matrix,
            cuts,
            max_bin,
            schema,
            shard,
            targets: rows.targets(),
            columns: &rows.columns,
        })
    }

    /// Bins other rows with these cuts. A table's columns and categories are matched by name.
    pub(super) fn bin_alike(
        &self,
        trainer: &Trainer<'_>,
        rows: &Dataset<'_>,
    ) -> Result<Box<dyn Matrix>> {
        let aligned;
        let features = match rows.features() {
            Features::Table(table) => {
                aligned = table.align(&self.schema)?;
                Features::Table(&aligned.table)
            }
            other => other,
        };
        rows.targets().check(features.rows())?;
        check_features(features, &self.schema)?;
        trainer.device.bin(features, &self.cuts)
    }
}
