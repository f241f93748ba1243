//! How fast and for how long a fit learns.

use super::judge::Trial;
use crate::task::Plan;
use crate::{Curve, Objective, Params};

const MOST_ROUNDS: usize = 5000;
const PATIENCE: usize = 50;
/// The rounds where held-out rows cannot tell.
const ROUNDS_UNCHOSEN: usize = 100;

/// From this many rows on, a round costs enough that the last tenths of a percent are not worth it.
const MANY_ROWS: usize = 150_000;

/// When a fit ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub(super) rounds: usize,
    /// It stops after this many rounds without gain.
    pub(super) patience: Option<usize>,
    /// Whether the model keeps the rounds after its best one.
    pub(super) keeps_all: bool,
    /// The share of gain that counts as none.
    pub(super) tolerance: f64,
}

impl Pace {
    pub(super) fn asked(plan: &Plan<'_>) -> Self {
        let patience = plan.early_stopping.or(plan.rounds.is_none().then_some(PATIENCE));
        Self {
            rounds: plan.rounds.unwrap_or(MOST_ROUNDS),
            patience,
            keeps_all: false,
            tolerance: 0.0,
        }
    }

    pub(super) fn exactly(rounds: usize) -> Self {
        Self { rounds, patience: None, keeps_all: false, tolerance: 0.0 }
    }

    /// The pace and the rate at which recipes are compared.
    pub(super) fn quick(params: &Params, rows: usize) -> (Self, f64) {
        let (rounds, patience, rate) = if is_large(rows) { (250, 15, 0.2) } else { (500, 25, 0.1) };
        let patience = Some(if is_jagged(params) { 3 * patience } else { patience });
        (Self { rounds, patience, keeps_all: false, tolerance: 1e-3 }, rate)
    }

    /// For a fit that should need about `rounds` rounds at this rate, unless the user has a patience.
    pub(super) fn around(self, rounds: usize, rate: f64, plan: &Plan<'_>) -> Self {
        if plan.early_stopping.is_some() {
            return self;
        }
        let patience = (PATIENCE as f64 * 0.1 / rate).round() as usize;
        Self { rounds: 2 * rounds + patience, patience: Some(patience), ..self }
    }

    /// Whether the last rounds gained next to nothing, beside both the score and all gain so far.
    /// Either alone misleads: an AUC is mostly its floor, and an RMSE may be tiny beside its start.
    pub(super) fn has_levelled(&self, curve: &Curve) -> bool {
        let earlier =
            self.patience.and_then(|patience| curve.values.len().checked_sub(patience.max(1)));
        // Otherwise the trainer stops by itself.
        let is_ours = self.keeps_all || self.tolerance > 0.0;
        let Some(earlier @ 1..) = earlier.filter(|_| is_ours) else { return false };
        let [first, before, now] = [1, earlier, usize::MAX].map(|rounds| best(curve, rounds).1);
        now.is_nan() || before - now <= self.tolerance * now.abs().min((first - now).max(0.0))
    }
}

/// Whether the watched metric may count or rank rows. It then moves in jumps, and peaks by luck.
fn is_jagged(params: &Params) -> bool {
    matches!(params.objective(), Some(Objective::Rank(_) | Objective::Hinge))
        || !params.settings.eval_metric.is_empty()
}

pub(super) fn is_large(rows: usize) -> bool {
    rows >= MANY_ROWS
}

/// How many of a curve's first rounds do best, and their value, turned so that lower is better.
/// That is NaN if none is defined.
pub(super) fn best(curve: &Curve, rounds: usize) -> (usize, f64) {
    let sign = if curve.higher_is_better { -1.0 } else { 1.0 };
    let losses = (1..).zip(curve.values.iter().take(rounds).map(|value| sign * value));
    losses.fold(
        (0, f64::NAN),
        |best, next| if next.1 < best.1 || best.1.is_nan() { next } else { best },
    )
}

pub(super) fn unchosen(plan: &Plan<'_>) -> usize {
    plan.rounds.unwrap_or(ROUNDS_UNCHOSEN).min(ROUNDS_UNCHOSEN)
}

/// The rate and the rounds that go as far as a quick trial did, in smaller steps.
pub(super) fn slowed(trial: &Trial, rows: usize) -> (f64, usize) {
    const SLOWEST: f64 = 0.03;
    const LEAST_JAGGED_DISTANCE: f64 = 3.0;
    let (pace, quick_rate) = Pace::quick(&trial.recipe.params, rows);
    // More rows and smaller steps both put off overfitting. A trial that was still gaining at its
    // last round is far from it.
    let further = if trial.rounds * 100 > 97 * pace.rounds { 2.5 } else { 1.4 };
    let least = if is_jagged(&trial.recipe.params) { LEAST_JAGGED_DISTANCE } else { 0.0 };
    let distance = (further * trial.rounds as f64 * quick_rate).max(least);
    let wanted_rounds = if is_large(rows) { 400.0 } else { 1000.0 };
    let rate = ((100.0 * distance / wanted_rounds).ceil() / 100.0).clamp(SLOWEST, quick_rate);
    (rate, (distance / rate).round() as usize)
}
