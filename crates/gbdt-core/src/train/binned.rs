//! Training rows after checking and binning.

use std::sync::Arc;

use boskage_tensor_core::Schema;
use rayon::prelude::*;

use super::earlier::Earlier;
use super::memory::Budget;
use super::{Trainer, ranks};
use crate::data::{CutSearch, Held, Shard, check_features, fingerprint};
use crate::device::{Cuts, DeviceBudget, Feed, Matrix};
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
    /// Of all ranks' features, if they were binned for a checkpoint.
    pub(super) fingerprint: Option<u64>,
    pub(super) budget: Option<Budget>,
    room: Option<DeviceBudget>,
}

impl<'a> Binned<'a> {
    /// A memory limit keeps room for the trees of `rounds` rounds.
    pub(super) fn new(trainer: &Trainer<'_>, rows: &'a Dataset<'a>, rounds: usize) -> Result<Self> {
        let collective = trainer.collective;
        rows.targets().check(rows.rows())?;
        let budget = trainer.memory.as_ref().map(|limit| Budget::new(limit, trainer, rows, rounds));
        let mut budget = budget.transpose()?;
        let earlier = trainer.earlier.map(|model| Earlier::new(model, rows)).transpose()?;
        let (schema, absent, aligned) = match &earlier {
            None => (rows.schema()?, rows.absent, None),
            Some(Earlier { model, .. }) => {
                let aligned = rows.features.aligned(model.schema())?;
                (model.schema().clone(), model.parts().absent, Some(aligned))
            }
        };
        if schema.is_empty() {
            return Err(Error::NoFeatures);
        }
        let features = aligned.as_ref().unwrap_or(&rows.features);
        check_features(features.features(), &schema, 0)?;
        let max_bin = trainer.params.settings.max_bin;
        let is_sparse = matches!(features.features(), Features::Sparse(_));
        if collective.ranks() > 1 {
            let form = (is_sparse, trainer.device.is_gpu(), trainer.checkpoint.is_some());
            let streaming = (matches!(features, Held::Streamed(_)), budget.is_some());
            ranks::agree(&(&schema, max_bin, absent, form, streaming), collective)?;
        }

        let shard = Shard::new(features.rows(), collective)?;
        let limit = budget.as_ref().map(|budget| budget.for_cuts(collective)).transpose()?;
        let search = CutSearch { features, schema: &schema, absent, max_bin, shard, collective };
        let cuts = search.run(limit)?;
        let room = budget.as_mut().map(|budget| budget.divide(&cuts, collective)).transpose()?;
        let (cuts, mut gaps, mut print) = (Arc::new(cuts), 0, 0u64);
        let is_recorded = trainer.checkpoint.is_some();
        let matrix = bin(trainer, features, &schema, &cuts, room.as_ref(), |first, batch| {
            gaps |= u64::from(absent == Absent::Zero && stores_a_gap(batch));
            if is_recorded {
                print = print.wrapping_add(fingerprint(batch, shard.first_row + first as u64));
            }
        })?;
        let [gaps, print] = [ranks::sum(gaps, collective)?, ranks::sum(print, collective)?];
        Ok(Self {
            matrix,
            cuts,
            max_bin,
            schema,
            shard,
            targets: rows.targets(),
            columns: &rows.columns,
            earlier,
            only_zeros_absent: absent == Absent::Zero && is_sparse && gaps == 0,
            fingerprint: is_recorded.then_some(print),
            budget,
            room,
        })
    }

    /// Bins other rows with these cuts. A table's columns and categories are matched by name.
    pub(super) fn bin_alike(
        &self,
        trainer: &Trainer<'_>,
        rows: &Dataset<'_>,
    ) -> Result<Box<dyn Matrix>> {
        let features = rows.features.aligned(&self.schema)?;
        rows.targets().check(features.rows())?;
        check_features(features.features(), &self.schema, 0)?;
        // Scoring reads only the columns that a tree tests, so memory is better spent elsewhere.
        let room = self.room.clone().map(|room| DeviceBudget {
            resident: 0,
            is_for_training: false,
            ..room
        });
        bin(trainer, &features, &self.schema, &self.cuts, room.as_ref(), |_, _| ())
    }
}

/// Has the device bin the features, and shows `see` each batch with the number of its first row.
/// Streamed values are checked on their way; the others were before.
fn bin(
    trainer: &Trainer<'_>,
    features: &Held<'_>,
    schema: &Schema,
    cuts: &Arc<Cuts>,
    room: Option<&DeviceBudget>,
    mut see: impl FnMut(usize, Features<'_>) + Send,
) -> Result<Box<dyn Matrix>> {
    let Held::Streamed(streamed) = features else {
        see(0, features.features());
        return trainer.device.bin(features.features(), cuts);
    };
    let mut inspect = |first: usize, batch: Features<'_>| {
        see(first, batch);
        check_features(batch, schema, first)
    };
    trainer.device.bin_feed(&mut Feed::new(streamed, &mut inspect), cuts, room)
}

/// Whether a sparse matrix stores a missing value.
fn stores_a_gap(features: Features<'_>) -> bool {
    let Features::Sparse(matrix) = features else { return false };
    let has_gap = |row| matrix.row(row).1.iter().fold(false, |found, value| found | value.is_nan());
    (0..matrix.rows()).into_par_iter().any(has_gap)
}
