//! How fast and for how long a fit learns: its learning rate, rounds and early stopping.

use boskage_tensor_core::math::ln;

use super::configuration::Configuration;
use super::trial::Trial;
use crate::task::Plan;
use crate::train::EarlyStopping;
use crate::{Curve, Objective, Params};

const MOST_ROUNDS: usize = 5000;
/// The patience at the usual learning rate.
const PATIENCE: usize = 50;
const USUAL_RATE: f64 = 0.1;
const SLOWEST_RATE: f64 = 0.03;
/// Where the budget allows few rounds, steps may be this long.
const FASTEST_RATE: f64 = 0.5;
const FEWEST_ROUNDS: usize = 5;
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

    /// This schedule in the rounds that the budget allows, with longer steps to make up for them.
    pub(super) fn hurried(self, config: &mut Configuration, affordable: usize) -> Self {
        let rounds = self.rounds.min(affordable.max(FEWEST_ROUNDS));
        let faster = (self.rounds as f64 / rounds as f64).sqrt();
        let rate = (10.0 * faster * config.params.settings.learning_rate).round() / 10.0;
        config.params = config.params.with_rate(rate.min(FASTEST_RATE));
        Self { rounds, ..self }
    }

    /// Whether a curve would stay above this loss even if its gain in a round fell only as
    /// `1 / round` from here on, which is slower than it does.
    pub(super) fn cannot_reach(&self, curve: &Curve, loss: f64) -> bool {
        let window = self.early_stopping.map_or(usize::MAX, |stopping| stopping.patience.max(1));
        let round = curve.values.len();
        if !round.is_multiple_of(window) || round == window {
            return false;
        }
        let sign = if curve.higher_is_better { -1.0 } else { 1.0 };
        let least =
            |values: &[f64]| values.iter().map(|value| sign * value).fold(f64::NAN, f64::min);
        let (before, now) = (least(&curve.values[..round - window]), least(&curve.values));
        let slope = (before - now) / window as f64;
        now - slope * round as f64 * ln(self.rounds as f64 / round as f64) > loss
    }

    /// For a fit that should need about `rounds` rounds at this rate.
    pub(super) fn around(rounds: usize, rate: f64) -> Self {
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

/// The rate and the rounds, `most` at most, that go as far as a quick trial did in smaller steps.
/// An average evens out the steps of a member of this `weight`, so they may be longer.
pub(super) fn slowed(
    trial: &Trial,
    plan: &Plan<'_>,
    rows: usize,
    weight: f64,
    most: usize,
) -> (f64, usize) {
    let params = &trial.config.params;
    let quick_rate = params.settings.learning_rate;
    let is_still_gaining = trial.rounds * 100 > STILL_GAINING_PERCENT * trial.most_rounds;
    let further = if is_still_gaining { FURTHER_IF_STILL_GAINING } else { FURTHER };
    let least = if is_jagged(params, plan) { LEAST_JAGGED_DISTANCE } else { 0.0 };
    let distance = (further * trial.rounds as f64 * quick_rate).max(least);
    let most = most.max(FEWEST_ROUNDS);
    let wanted_rounds = weight.sqrt() * if is_large(rows) { 400.0 } else { 1000.0 };
    let rate = (distance / wanted_rounds.min(most as f64)).max(SLOWEST_RATE / weight.sqrt());
    let rate = ((100.0 * rate - 1e-9).ceil() / 100.0).min(quick_rate);
    (rate, most.min((distance / rate).round() as usize))
}
