//! How fast and for how long a fit learns: its learning rate, rounds and early stopping.

use boskage_tensor_core::math::ln;

use crate::task::{Plan, Task};
use crate::train::EarlyStopping;
use crate::{Curve, Objective, Params, Trainer};

pub(super) const VALID: &str = "valid";

const MOST_ROUNDS: usize = 5000;
/// The patience at the usual learning rate.
const PATIENCE: usize = 50;
const USUAL_RATE: f64 = 0.1;
/// The highest learning rate, for when the budget allows few rounds.
const FASTEST_RATE: f64 = 0.5;
pub(super) const FEWEST_ROUNDS: usize = 5;
/// The number of rounds when no rows can be held out to choose it.
const FALLBACK_ROUNDS: usize = 100;

/// From this many rows on, a round costs enough that the last tenths of a percent are not worth it.
const MANY_ROWS: usize = 150_000;

/// A quick trial ends once its last rounds gain less than this share.
const TRIAL_TOLERANCE: f64 = 1e-3;
/// A metric that moves in jumps gets this many times the patience.
const NOISY_PATIENCE: usize = 3;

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

    /// A trainer that stops by this schedule. A memory limit allows for the `valid` rows too.
    pub(super) fn trainer<'t>(
        self,
        params: &'t Params,
        plan: &Plan<'t>,
        valid: Option<&'t Task<'t>>,
    ) -> Trainer<'t> {
        let mut trainer = Trainer::with_options(params, plan.options());
        trainer.early_stopping = self.early_stopping;
        valid.into_iter().fold(trainer, |trainer, valid| trainer.watch(VALID, &valid.dataset))
    }

    /// The schedule and the rate at which configurations are compared.
    pub(super) fn quick(params: &Params, plan: &Plan<'_>, rows: usize) -> (Self, f64) {
        let (rounds, patience, rate) =
            if is_large(rows) { (250, 15, 2.0 * USUAL_RATE) } else { (500, 25, USUAL_RATE) };
        let patience =
            if has_noisy_metric(params, plan) { NOISY_PATIENCE * patience } else { patience };
        let stopping = EarlyStopping { tolerance: TRIAL_TOLERANCE, ..EarlyStopping::new(patience) };
        (Self { rounds, early_stopping: Some(stopping) }, rate)
    }

    /// This schedule in the rounds that the budget allows, with longer steps to make up for them.
    pub(super) fn shortened(self, params: &mut Params, affordable: usize) -> Self {
        let rounds = self.rounds.min(affordable.max(FEWEST_ROUNDS));
        let faster = (self.rounds as f64 / rounds as f64).sqrt();
        let rate = (10.0 * faster * params.settings.learning_rate).round() / 10.0;
        *params = params.with_rate(rate.min(FASTEST_RATE));
        Self { rounds, ..self }
    }

    /// Whether a curve cannot reach this loss, even on the optimistic assumption that its gain in a
    /// round falls only as `1 / round` from here on.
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
pub(super) fn has_noisy_metric(params: &Params, plan: &Plan<'_>) -> bool {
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
