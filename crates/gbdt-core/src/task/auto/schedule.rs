//! How fast and for how long a fit learns: its learning rate, rounds and early stopping.

use super::validator::Trial;
use crate::task::Plan;
use crate::train::EarlyStopping;
use crate::{Objective, Params};

const MOST_ROUNDS: usize = 5000;
/// The patience at the usual learning rate.
const PATIENCE: usize = 50;
const USUAL_RATE: f64 = 0.1;
const SLOWEST_RATE: f64 = 0.03;
/// The rounds where held-out rows cannot tell.
const FALLBACK_ROUNDS: usize = 100;

/// From this many rows on, a round costs enough that the last tenths of a percent are not worth it.
const MANY_ROWS: usize = 150_000;

/// A quick trial ends once its last rounds gain less than this share.
const TRIAL_TOLERANCE: f64 = 1e-3;
/// A metric that moves in jumps gets this many times the patience, and at least this product of
/// rounds and rate.
const JAGGED_PATIENCE: usize = 3;
const LEAST_JAGGED_DISTANCE: f64 = 3.0;
/// More rows and smaller steps both put off overfitting, so the last fit goes further than the
/// trial. One whose best round is in its last few percent is far from overfitting.
const FURTHER: f64 = 1.4;
const FURTHER_IF_STILL_GAINING: f64 = 2.5;
const STILL_GAINING_PERCENT: usize = 97;

/// When a fit ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub(super) rounds: usize,
    pub(super) early_stopping: Option<EarlyStopping>,
}

impl Schedule {
    pub(super) fn asked(plan: &Plan<'_>) -> Self {
        let patience = plan.early_stopping.or(plan.rounds.is_none().then_some(PATIENCE));
        let rounds = plan.rounds.unwrap_or(MOST_ROUNDS);
        Self { rounds, early_stopping: patience.map(EarlyStopping::new) }
    }

    pub(super) fn exactly(rounds: usize) -> Self {
        Self { rounds, early_stopping: None }
    }

    /// The schedule and the rate at which configurations are compared.
    pub(super) fn quick(params: &Params, plan: &Plan<'_>, rows: usize) -> (Self, f64) {
        let (rounds, patience, rate) =
            if is_large(rows) { (250, 15, 2.0 * USUAL_RATE) } else { (500, 25, USUAL_RATE) };
        let patience = if is_jagged(params, plan) { JAGGED_PATIENCE * patience } else { patience };
        let stopping = EarlyStopping { tolerance: TRIAL_TOLERANCE, ..EarlyStopping::new(patience) };
        (Self { rounds, early_stopping: Some(stopping) }, rate)
    }

    /// For a fit that should need about `rounds` rounds at this rate, unless the user has a patience.
    pub(super) fn around(rounds: usize, rate: f64, plan: &Plan<'_>) -> Self {
        if plan.early_stopping.is_some() {
            return Self::asked(plan);
        }
        let patience = (PATIENCE as f64 * USUAL_RATE / rate).round() as usize;
        Self { rounds: 2 * rounds + patience, early_stopping: Some(EarlyStopping::new(patience)) }
    }
}

/// Whether the watched metric may count or rank rows. It then moves in jumps, and peaks by luck.
fn is_jagged(params: &Params, plan: &Plan<'_>) -> bool {
    matches!(params.objective(), Some(Objective::Rank(_) | Objective::Hinge))
        || !params.settings.eval_metric.is_empty()
        || !plan.metrics.is_empty()
}

pub(super) fn is_large(rows: usize) -> bool {
    rows >= MANY_ROWS
}

pub(super) fn fallback_rounds(plan: &Plan<'_>) -> usize {
    plan.rounds.unwrap_or(FALLBACK_ROUNDS).min(FALLBACK_ROUNDS)
}

/// The rate and the rounds that go as far as a quick trial did, in smaller steps.
pub(super) fn slowed(trial: &Trial, plan: &Plan<'_>, rows: usize) -> (f64, usize) {
    let params = &trial.config.params;
    let (quick, quick_rate) = Schedule::quick(params, plan, rows);
    let is_still_gaining = trial.rounds * 100 > STILL_GAINING_PERCENT * quick.rounds;
    let further = if is_still_gaining { FURTHER_IF_STILL_GAINING } else { FURTHER };
    let least = if is_jagged(params, plan) { LEAST_JAGGED_DISTANCE } else { 0.0 };
    let distance = (further * trial.rounds as f64 * quick_rate).max(least);
    let wanted_rounds = if is_large(rows) { 400.0 } else { 1000.0 };
    let hundredths = (100.0 * distance / wanted_rounds).ceil();
    let rate = (hundredths / 100.0).clamp(SLOWEST_RATE, quick_rate);
    (rate, (distance / rate).round() as usize)
}
