//! Divides a limit among the stages of one fit, or names a limit that would do.

use boskage_tensor_core::collective::Ranks;

use super::needs::{BinnedNeeds, MIN_HISTOGRAM_BYTES, Needs, UNBOUNDED, tree_bytes};
use super::{MemoryLimit, release_freed};
use crate::data::most_bins;
use crate::device::{Cuts, Device, DeviceBudget, Footprint, KnownBins};
use crate::model::Tree;
use crate::train::{Trainer, ranks};
use crate::{Dataset, Error, Result};

/// A limit is refused before the cuts are found, unless they could change its needs by more than
/// this.
const SMALL_BYTES: usize = 32 << 20;
/// More memory makes binning no faster.
const MAX_BINNING_BYTES: usize = 1 << 30;
/// The largest model that a refusal allows for before any tree is grown. The strict bound is far
/// too high for deep trees, or with early stopping.
const ASSUMED_MODEL_BYTES: usize = 256 << 20;
const ASSUMED_STOPPING_MODEL_BYTES: usize = 32 << 20;
const MEGABYTE: usize = 1_000_000;

/// One fit's part of a limit.
pub(in crate::train) struct MemoryBudget {
    limit: MemoryLimit,
    /// What the process held at the start, and the most that it had held under the limit.
    held: usize,
    peak: usize,
    needs: Needs,
    /// With as many bins as any cuts could have.
    most_binned: BinnedNeeds,
    /// The most that the trees can take, and that a refusal allows for.
    most_model: usize,
    assumed_model: usize,
}

impl MemoryBudget {
    pub(in crate::train) fn new(
        limit: &MemoryLimit,
        trainer: &Trainer<'_>,
        rows: &Dataset<'_>,
        rounds: usize,
    ) -> Result<Self> {
        let budget = Self::measured(limit, trainer, rows, rounds)?;
        let for_bins = budget.most_binned.device.min_step - budget.needs.binned.device.min_step;
        if for_bins > SMALL_BYTES { Ok(budget) } else { budget.admitted(0) }
    }

    pub(super) fn measured(
        limit: &MemoryLimit,
        trainer: &Trainer<'_>,
        rows: &Dataset<'_>,
        rounds: usize,
    ) -> Result<Self> {
        release_freed();
        let resident = limit.measure();
        let schema = rows.schema()?;
        let max_bin = trainer.params.settings.max_bin;
        let bins =
            Vec::from_iter(schema.fields().iter().map(|field| most_bins(&field.kind, max_bin) + 1));
        let needs = Needs::new(trainer, rows, &schema);
        Ok(Self {
            limit: limit.clone(),
            held: resident.now,
            peak: resident.peak,
            most_binned: needs.with_bins(KnownBins::AtMost(&bins), trainer.options.device),
            most_model: needs.most_model(rounds),
            assumed_model: trainer
                .early_stopping
                .map_or(ASSUMED_MODEL_BYTES, |_| ASSUMED_STOPPING_MODEL_BYTES),
            needs,
        })
    }

    /// Refuses the limit if the rows would not fit with any cuts, once `beside` more bytes are
    /// held.
    pub(super) fn admitted(mut self, beside: usize) -> Result<Self> {
        self.held += beside;
        if self.fits() {
            return Ok(self);
        }
        self.needs.binned = self.most_binned;
        Err(self.refusal())
    }

    /// The device gets at least one of this many parts of what is spare, whatever the trees may
    /// take. One that cannot store bins on disk gets more.
    fn parts(&self) -> usize {
        if self.needs.binned.device.can_store_bins { 4 } else { 2 }
    }

    fn fits(&self) -> bool {
        let least = self.needs.reading().max(self.needs.training()).max(self.needs.closing(0));
        self.held + least <= self.limit.bytes && self.peak <= self.limit.tolerated()
    }

    /// The memory for finding cuts, which is the same on every rank.
    pub(in crate::train) fn for_cuts(&self, ranks: Ranks<'_>) -> Result<usize> {
        let spare = self.limit.bytes.saturating_sub(self.held + self.needs.reading());
        ranks::least(DeviceBudget::MIN_BINNING + spare / 4 * 3, ranks)
    }

    /// The device's budget. Memory goes first to the trees, then to histograms and buffers, then to
    /// bins.
    pub(in crate::train) fn divide(
        &mut self,
        cuts: &Cuts,
        device: &dyn Device,
        ranks: Ranks<'_>,
    ) -> Result<DeviceBudget> {
        self.needs.binned = self.needs.with_bins(KnownBins::Exactly(cuts), device);
        if !self.fits() {
            return Err(self.refusal());
        }
        release_freed();
        let needs = &self.needs;
        let free = self.limit.bytes - self.held;
        let spare = free - needs.training();
        let trees = needs.with_trees(self.most_model).saturating_add(needs.most_growing());
        let for_device = spare.saturating_sub(trees).max(spare / self.parts());

        let Footprint { min_step, useful_step, useful_histograms, .. } = needs.binned.device;
        let histograms = useful_histograms.min(for_device - useful_step.min(for_device / 2));
        let step = useful_step.min(for_device - histograms);
        let resident = (for_device - histograms - step).min(free - needs.reading());
        Ok(DeviceBudget {
            binning: (DeviceBudget::MIN_BINNING + free - needs.reading() - resident)
                .min(MAX_BINNING_BYTES),
            resident: if self.limit.spills_all { 0 } else { resident },
            histograms: ranks::least(MIN_HISTOGRAM_BYTES + histograms, ranks)?,
            step: ranks::least(min_step + step, ranks)?,
            folder: self.limit.folder(),
            is_for_training: true,
        })
    }

    fn refusal(&self) -> Error {
        let model = self.most_model.min(self.assumed_model);
        Error::MemoryLimit {
            limit: self.limit.bytes / MEGABYTE,
            needed: with_margin(self.needed_for(model)),
            suits_any_trees: model == self.most_model,
        }
    }

    /// The least limit that allows for `model` bytes of trees.
    fn needed_for(&self, model: usize) -> usize {
        let needs = &self.needs;
        let training = needs.training() + self.to_spare(needs.with_trees(model));
        (self.held + training.max(needs.reading()).max(needs.closing(model))).max(self.peak)
    }

    /// By how much a limit must rise to leave the trees this much more.
    fn to_spare(&self, bytes: usize) -> usize {
        bytes / (self.parts() - 1) * self.parts()
    }

    /// Starts the rounds, which may be fewer if training `may_stop`.
    pub(in crate::train) fn watch(&self, rounds: usize, may_stop: bool) -> ModelSizeCheck<'_> {
        let smallest = usize::MAX;
        ModelSizeCheck { budget: self, rounds, may_stop, done: 0, model: 0, smallest, largest: 0 }
    }
}

/// The limit to advise, in megabytes. Measurements vary, and a table reader takes an eighth of it.
fn with_margin(bytes: usize) -> usize {
    (bytes + bytes / 7).div_ceil(MEGABYTE) + 2
}

/// Ends a training as soon as its trees show that they will not fit.
pub(in crate::train) struct ModelSizeCheck<'a> {
    budget: &'a MemoryBudget,
    rounds: usize,
    may_stop: bool,
    done: usize,
    /// The bytes of all rounds so far, of the smallest and of the largest.
    model: usize,
    smallest: usize,
    largest: usize,
}

impl ModelSizeCheck<'_> {
    pub(in crate::train) fn after_round(&mut self, trees: &[Tree]) -> Result<()> {
        let MemoryBudget { limit, held, needs, .. } = self.budget;
        let bytes = trees.iter().map(tree_bytes).sum();
        self.done += 1;
        self.model += bytes;
        self.smallest = self.smallest.min(bytes);
        self.largest = self.largest.max(bytes);
        let to_come = if self.may_stop { 0 } else { self.bytes_until(self.rounds, self.smallest) };
        let highest = |to_come: usize| {
            let resident = limit.measure();
            (resident.now + needs.with_trees(to_come)).max(resident.peak)
        };
        let fits = || {
            highest(to_come).max(held + needs.closing(self.model + to_come)) <= limit.tolerated()
        };
        if fits() {
            return Ok(());
        }
        release_freed();
        if fits() {
            return Ok(());
        }
        let rounds =
            if self.may_stop { self.rounds.min((4 * self.done).max(100)) } else { self.rounds };
        let to_come = self.bytes_until(rounds, needs.most_model(1).min(self.largest / 4 * 5));
        let measured =
            limit.bytes + self.budget.to_spare(highest(to_come).saturating_sub(limit.bytes));
        let needed = with_margin(measured.max(self.budget.needed_for(self.model + to_come)));
        Err(Error::TreesOutgrowLimit { limit: limit.bytes / MEGABYTE, needed, rounds })
    }

    fn bytes_until(&self, rounds: usize, round_bytes: usize) -> usize {
        (rounds - self.done).saturating_mul(round_bytes).min(UNBOUNDED)
    }
}
