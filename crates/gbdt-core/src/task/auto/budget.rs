//! Counts the work of training, and bounds it by the plan's effort.
//!
//! Invariant: a fit's work follows from the shape of the task, its settings and its rounds alone.
//! Neither a clock nor what a cache saved has any say, so every machine makes the same choices.
//! A unit is about a nanosecond of one core.

use std::sync::atomic::{AtomicU64, Ordering};

use super::configuration::Configuration;
use super::derive::Recipe;
use super::derive::target_sums::{EncodedTargets, MOST_TARGETS};
use crate::task::{Effort, Plan, Task};
use crate::{Features, Objective, Result, objective};

/// A small table is scored in as many folds as make up this many rows.
pub(super) const USUAL_HELD_OUT: usize = 1200;

const SECOND: u64 = 1_000_000_000;
/// The budget always covers this many rounds, of at most [`OUTPUTS_AFFORDED`] trees each. So it
/// grows with the rows, but not with the number of classes.
const ROUNDS_AFFORDED: u64 = 1400;
const OUTPUTS_AFFORDED: usize = 8;

/// What a tree costs for each row, each value of a row, each leaf and each bin that a leaf scans.
const PER_ROW: f64 = 10.0;
const PER_VALUE: f64 = 0.5;
const PER_LEAF: f64 = 1500.0;
const PER_BIN: f64 = 0.4;
/// What each output adds to a row of a tree with vector leaves.
const PER_OUTPUT: f64 = 1.5;
/// What a fit costs before its first round: for each value binned, each row of a target encoding
/// or a text, and each weight of a sum.
const PER_VALUE_BINNED: f64 = 15.0;
const PER_ROW_ENCODED: f64 = 200.0;
const PER_ROW_OF_TEXT: f64 = 2000.0;

pub(super) struct Budget {
    pub(super) effort: Effort,
    limit: u64,
    spent: AtomicU64,
    /// What will have been spent in the end, as far as is known. It only serves to show progress.
    expected: AtomicU64,
    /// How many values a row has, which for a sparse one is fewer than its columns.
    values: usize,
    pub(super) outputs: usize,
    targets: usize,
}

impl Budget {
    pub(super) fn new(task: &Task<'_>, effort: Effort) -> Result<Self> {
        let values = match task.dataset.features() {
            Features::Sparse(_) => match task.first_rows(64)?.dataset.features() {
                Features::Sparse(first) => first.entries().div_ceil(first.rows().max(1)),
                dense => dense.columns(),
            },
            dense => dense.columns(),
        };
        let outputs = match (&task.objective, task.classes()) {
            (Objective::Softmax { .. }, Some(classes)) => classes.len(),
            (other, _) => objective::outputs(other, task.dataset.targets().labels().ncols()),
        };
        let tree = task.rows() as f64 * (PER_ROW + PER_VALUE * values as f64);
        let for_rows = ROUNDS_AFFORDED * (tree as u64) * outputs.min(OUTPUTS_AFFORDED) as u64;
        let limit = match effort {
            Effort::Low => for_rows.max(40 * SECOND),
            Effort::Medium => for_rows.max(80 * SECOND),
            Effort::High => 5 * for_rows.max(80 * SECOND),
        };
        let (spent, expected) = (AtomicU64::new(0), AtomicU64::new(0));
        let targets = EncodedTargets::count(task, MOST_TARGETS);
        Ok(Self { effort, limit, spent, expected, values, outputs: outputs.max(1), targets })
    }

    /// How many rows to hold out for a search. More give less noisy scores, but further folds must
    /// leave enough of the budget for the trials.
    pub(super) fn wanted_rows(&self, config: &Configuration, rows: usize) -> usize {
        const ROUNDS_OF_A_SEARCH: usize = 10_000;
        let wanted = match self.effort {
            Effort::Low => USUAL_HELD_OUT,
            Effort::Medium => 2 * USUAL_HELD_OUT,
            Effort::High => 6 * USUAL_HELD_OUT,
        };
        let folds = self.cost(config, rows).rounds_within(self.limit) / ROUNDS_OF_A_SEARCH;
        wanted.min(folds.saturating_mul(rows / 5)).max(USUAL_HELD_OUT)
    }

    /// Whether to run several fits at once, because each is too small to keep the threads busy.
    /// Ranks, a GPU, a checkpoint and a memory limit each allow only one fit at a time.
    pub(super) fn runs_side_by_side(&self, plan: &Plan<'_>, rows: usize) -> bool {
        const MOST_VALUES: usize = 1 << 21;
        let Plan { device, checkpoint, memory, .. } = plan;
        rows.saturating_mul(self.values + self.outputs) <= MOST_VALUES
            && plan.collective().ranks() == 1
            && (device.is_none() && checkpoint.is_none() && memory.is_none())
    }

    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    /// Fits that run side by side spend in any order, so this is asked only between them.
    pub(super) fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent.load(Ordering::Relaxed))
    }

    pub(super) fn spend(&self, work: u64) {
        self.spent.fetch_add(work, Ordering::Relaxed);
    }

    /// Notes that about this much work is still to come.
    pub(super) fn expect(&self, work: u64) {
        let spent = self.spent.load(Ordering::Relaxed);
        self.expected.store(spent.saturating_add(work), Ordering::Relaxed);
    }

    pub(super) fn expect_unknown(&self) {
        self.expected.store(0, Ordering::Relaxed);
    }

    /// The share of the expected work that is done, if any is expected.
    pub(super) fn done(&self) -> Option<f64> {
        let expected = self.expected.load(Ordering::Relaxed);
        let spent = self.spent.load(Ordering::Relaxed);
        (expected > 0).then(|| (spent as f64 / expected as f64).min(1.0))
    }

    /// What a fit of this many rows costs before its first round, and then for each round.
    pub(super) fn cost(&self, config: &Configuration, rows: usize) -> Cost {
        let (settings, recipes) = (&config.params.settings, config.recipes());
        let derived: usize = recipes.iter().map(|recipe| recipe.width(self.targets)).sum();
        let (rows, values) = (rows as f64, (self.values + derived) as f64);
        let bins = ((config.schema.len() + derived) * settings.max_bin) as f64;
        let leaves = match (settings.max_leaves, settings.max_depth) {
            (0, 0) => rows,
            (0, depth) => f64::from(1 << depth.min(20)),
            (leaves, _) => leaves as f64,
        };
        let leaf = PER_LEAF + PER_BIN * bins.min(rows * values);
        let tree = rows * (PER_ROW + PER_VALUE * values) + leaves.min(rows) * leaf;
        let outputs = self.outputs as f64;
        let round = match settings.has_vector_leaves(self.outputs) {
            true => tree * outputs.min(3.0) + rows * outputs * PER_OUTPUT,
            false => tree * outputs,
        };
        let to_derive = |recipe: &Recipe| match recipe {
            Recipe::TargetEncoding(_) => PER_ROW_ENCODED,
            Recipe::TextScore(_) => PER_ROW_OF_TEXT,
            other => (other.sources().len() * other.width(self.targets)) as f64,
        };
        let start = rows * (PER_VALUE_BINNED * values + recipes.iter().map(to_derive).sum::<f64>());
        Cost {
            start: start as u64,
            round: (round as u64).max(1) * settings.num_parallel_tree as u64,
        }
    }
}

/// The work of one fit.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub(super) start: u64,
    pub(super) round: u64,
}

impl Cost {
    pub(super) fn of(self, rounds: usize) -> u64 {
        self.round.saturating_mul(rounds as u64).saturating_add(self.start)
    }

    pub(super) fn times(self, fits: usize) -> Self {
        let [start, round] = [self.start, self.round].map(|own| own.saturating_mul(fits as u64));
        Self { start, round }
    }

    /// The rounds that this much work pays for.
    pub(super) fn rounds_within(self, work: u64) -> usize {
        (work / self.round) as usize
    }
}
