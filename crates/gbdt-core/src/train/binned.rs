//! Rows after checking and binning, which any number of trainings share.

use std::sync::Arc;

use boskage_tensor_core::Schema;
use boskage_tensor_core::collective::Span;
use ndarray::Array2;
use rayon::prelude::*;

use super::base_model::BaseModel;
use super::memory::MemoryBudget;
use super::{Options, Trainer, in_set, ranks};
use crate::data::{CutSearch, Storage, check_features, fingerprint};
use crate::device::{BinRule, BinSplit, BinnedTree, Cuts, DeviceBudget, Feed, Matrix};
use crate::model::{Columns, Positions, Side};
use crate::{Absent, Dataset, Error, Features, Result, Targets};

/// Training rows that a device holds as bins; see [`Trainer::bin`]. Clones share them.
#[derive(Clone)]
pub struct Binned<'a> {
    pub(super) bins: Arc<TrainingBins>,
    pub(super) targets: Arc<Targets<'a>>,
}

/// All of [`Binned`] that borrows nothing.
pub(super) struct TrainingBins {
    pub(super) matrix: Box<dyn Matrix>,
    pub(super) cuts: Arc<Cuts>,
    pub(super) max_bin: usize,
    pub(super) schema: Schema,
    /// Where those features lie in a very wide sparse matrix.
    pub(super) positions: Option<Positions>,
    pub(super) span: Span,
    pub(super) columns: Columns,
    pub(super) base_model: Option<BaseModel>,
    /// The margins that the base model gives the rows.
    pub(super) base_margins: Option<Array2<f32>>,
    /// Whether the rows are sparse with zeros left out, and no rank has a missing value.
    only_zeros_absent: bool,
    /// A hash of all ranks' features, if they were binned for a checkpoint.
    pub(super) fingerprint: Option<u64>,
    pub(super) budget: Option<MemoryBudget>,
    device_budget: Option<DeviceBudget>,
}

impl TrainingBins {
    /// XGBoost reads an absent entry as missing. If sparse rows leave out only zeros, no training row
    /// decides where missing values go, and sending them with zero lets it score such rows as we do.
    pub(super) fn send_missing_with_zero(&self, tree: &mut BinnedTree) {
        let branches = tree.iter_mut().filter_map(|node| node.branch.as_mut());
        for (BinSplit { feature, rule }, _) in branches.filter(|_| self.only_zeros_absent) {
            if let BinRule::AtMost { bin, missing } = rule {
                let zero = self.cuts.features[*feature as usize].bin(0.0);
                *missing = if zero <= *bin { Side::Left } else { Side::Right };
            }
        }
    }
}

impl<'a> Binned<'a> {
    /// Checks and bins the rows. A memory limit reserves space for the trees of `rounds` rounds.
    pub(crate) fn new(trainer: &Trainer<'_>, rows: &'a Dataset<'a>, rounds: usize) -> Result<Self> {
        let options = &trainer.options;
        let ranks = options.ranks();
        options.check_cancelled()?;
        rows.targets().check(rows.rows())?;
        let budget =
            options.memory.as_ref().map(|limit| MemoryBudget::new(limit, trainer, rows, rounds));
        let mut budget = budget.transpose()?;
        let base_model = options.continuing.map(|model| BaseModel::new(model, rows, ranks));
        let base_model = base_model.transpose()?;
        let base_margins = base_model.as_ref().map(|base| base.margins(rows)).transpose()?;
        let base_parts = base_model.as_ref().map(|base| base.model.parts());
        let (schema, positions) = match base_parts {
            Some(parts) => (parts.schema.clone(), parts.positions.clone()),
            None => rows.inputs(ranks)?,
        };
        if schema.is_empty() {
            return Err(Error::NoFeatures);
        }
        let absent = base_parts.map_or(rows.absent, |parts| parts.absent);
        let must_arrange = base_parts.is_some() || positions.is_some();
        let arranged =
            must_arrange.then(|| rows.arranged(&schema, positions.as_ref())).transpose()?;
        let features = arranged.as_ref().unwrap_or(&rows.features);
        check_features(features.features(), &schema, 0)?;
        let max_bin = trainer.params.settings.max_bin;
        let is_sparse = matches!(features.features(), Features::Sparse(_));
        let is_recorded = options.checkpoint.is_some();
        let form = (is_sparse, options.device.is_gpu(), is_recorded);
        let streaming = (matches!(features, Storage::Streamed(_)), budget.is_some());
        ranks::agree(&(&schema, max_bin, absent, form, streaming), ranks)?;

        let span = ranks.span(features.rows())?;
        let limit = budget.as_ref().map(|budget| budget.for_cuts(ranks)).transpose()?;
        let search = CutSearch { features, schema: &schema, absent, max_bin, span, ranks };
        let cuts = Arc::new(search.run_weighted(rows.targets(), limit)?);
        options.check_cancelled()?;
        let device_budget =
            budget.as_mut().map(|budget| budget.divide(&cuts, options.device, ranks));
        let device_budget = device_budget.transpose()?;
        let mut has_gaps = false;
        let mut hash = 0u64;
        let inspect = |first: usize, batch: Features<'_>| {
            has_gaps |= absent == Absent::Zero && stores_a_gap(batch);
            if is_recorded {
                hash = hash.wrapping_add(fingerprint(batch, (span.first + first) as u64));
            }
        };
        let matrix = bin(options, features, &schema, &cuts, device_budget.as_ref(), inspect)?;
        let has_gaps = ranks.any(has_gaps)?;
        let bins = TrainingBins {
            matrix,
            cuts,
            max_bin,
            schema,
            positions,
            span,
            columns: rows.columns.clone(),
            base_model,
            base_margins,
            only_zeros_absent: absent == Absent::Zero && is_sparse && !has_gaps,
            fingerprint: is_recorded.then_some(ranks::sum(hash, ranks)?),
            budget,
            device_budget,
        };
        Ok(Self { bins: Arc::new(bins), targets: Arc::new(rows.targets().borrowed()) })
    }

    /// The number of this rank's rows.
    pub fn rows(&self) -> usize {
        self.bins.span.len
    }

    /// The same bins with a copy of the targets, so that the data set can go.
    pub fn into_owned(self) -> Binned<'static> {
        Binned { bins: self.bins, targets: owned(self.targets) }
    }
}

/// Rows to evaluate on, binned with the cuts of some training rows; see
/// [`Trainer::bin_eval_set`]. Clones share them.
#[derive(Clone)]
pub struct EvalSet<'a> {
    pub(super) bins: Arc<EvalBins>,
    pub(super) targets: Arc<Targets<'a>>,
}

/// All of [`EvalSet`] that borrows nothing.
pub(super) struct EvalBins {
    name: String,
    pub(super) matrix: Box<dyn Matrix>,
    cuts: Arc<Cuts>,
    /// The margins that the base model gives the rows.
    pub(super) base_margins: Option<Array2<f32>>,
}

impl<'a> EvalSet<'a> {
    pub(crate) fn new(
        options: &Options<'_>,
        training: &Binned<'_>,
        name: &str,
        rows: &'a Dataset<'a>,
    ) -> Result<Self> {
        let TrainingBins { schema, positions, cuts, base_model, device_budget, .. } =
            &*training.bins;
        let bins = || {
            let features = rows.arranged(schema, positions.as_ref())?;
            rows.targets().check(features.rows())?;
            check_features(features.features(), schema, 0)?;
            // Scoring reads only the columns that a tree tests, so memory is better spent elsewhere.
            let budget = device_budget.clone().map(|budget| DeviceBudget {
                resident: 0,
                is_for_training: false,
                ..budget
            });
            Ok(EvalBins {
                name: name.to_owned(),
                matrix: bin(options, &features, schema, cuts, budget.as_ref(), |_, _| ())?,
                cuts: Arc::clone(cuts),
                base_margins: base_model.as_ref().map(|base| base.margins(rows)).transpose()?,
            })
        };
        let bins = bins().map_err(|error| in_set(name, error))?;
        Ok(Self { bins: Arc::new(bins), targets: Arc::new(rows.targets().borrowed()) })
    }

    /// What curves and errors call it.
    pub fn name(&self) -> &str {
        &self.bins.name
    }

    /// The same bins with a copy of the targets, so that the data set can go.
    pub fn into_owned(self) -> EvalSet<'static> {
        EvalSet { bins: self.bins, targets: owned(self.targets) }
    }

    pub(super) fn suits(&self, training: &Binned<'_>) -> bool {
        Arc::ptr_eq(&self.bins.cuts, &training.bins.cuts)
    }
}

fn owned(targets: Arc<Targets<'_>>) -> Arc<Targets<'static>> {
    Arc::new(Arc::unwrap_or_clone(targets).into_owned())
}

/// Has the device bin the features, and shows `inspect` each batch with the number of its first
/// row. Streamed values are checked on their way; the others were before.
fn bin(
    options: &Options<'_>,
    features: &Storage<'_>,
    schema: &Schema,
    cuts: &Arc<Cuts>,
    budget: Option<&DeviceBudget>,
    mut inspect: impl FnMut(usize, Features<'_>) + Send,
) -> Result<Box<dyn Matrix>> {
    let Storage::Streamed(streamed) = features else {
        inspect(0, features.features());
        return options.device.bin(features.features(), cuts);
    };
    let mut check = |first: usize, batch: Features<'_>| {
        options.check_cancelled_if_alone()?;
        inspect(first, batch);
        check_features(batch, schema, first)
    };
    options.device.bin_feed(&mut Feed::new(streamed, &mut check), cuts, budget)
}

/// Whether a sparse matrix stores a missing value.
fn stores_a_gap(features: Features<'_>) -> bool {
    let Features::Sparse(matrix) = features else { return false };
    let has_gap = |row| matrix.row(row).1.iter().fold(false, |found, value| found | value.is_nan());
    (0..matrix.rows()).into_par_iter().any(has_gap)
}
