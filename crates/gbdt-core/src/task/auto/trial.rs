//! How a configuration did on held-out rows.

use super::configuration::Configuration;
use super::schedule::{FEWEST_ROUNDS, Schedule, has_noisy_metric, is_large};
use crate::task::Plan;
use crate::task::evaluate::mean_of_defined;
use crate::train::BestSoFar;
use crate::{Curve, Error, Fit, Model};

const SLOWEST_RATE: f64 = 0.03;
/// Under a metric that moves in jumps, the last fit has at least this product of rounds and rate.
const LEAST_NOISY_DISTANCE: f64 = 3.0;
/// More rows and smaller steps both put off overfitting, so the last fit goes further than the
/// trial. One whose best round is in its last few percent is far from overfitting.
const FURTHER: f64 = 1.4;
const FURTHER_IF_STILL_GAINING: f64 = 2.5;
const STILL_GAINING_PERCENT: usize = 97;

/// A configuration to try.
#[derive(Clone)]
pub(super) struct Attempt {
    pub(super) config: Configuration,
    pub(super) schedule: Schedule,
    /// For each fold, a loss that the fit must be able to reach, or it ends early. It may be empty.
    pub(super) to_reach: Vec<f64>,
}

impl Attempt {
    pub(super) fn new(config: Configuration, schedule: Schedule) -> Self {
        Self { config, schedule, to_reach: Vec::new() }
    }
}

/// A configuration's results in all folds. A fold whose metric is undefined does not count.
#[derive(Clone)]
pub(super) struct Trial {
    pub(super) config: Configuration,
    /// The model of each fold.
    pub(super) models: Vec<Model>,
    /// The mean of the folds' curves.
    pub(super) history: Vec<Curve>,
    /// The watched metric at its best, turned so that lower is better.
    pub(super) loss: f64,
    /// The same for each fold alone.
    fold_losses: Vec<f64>,
    /// The number of rounds at the best loss.
    pub(super) rounds: usize,
    /// The rounds that the schedule allowed.
    pub(super) most_rounds: usize,
}

impl Trial {
    /// From each fold's fit. Any that kept its rounds after the best is cut back to the common best.
    /// `earlier` are the rounds of a continued model.
    pub(super) fn new(attempt: Attempt, fits: Vec<Fit>, earlier: usize) -> Result<Self, Error> {
        let history = Vec::from_iter((0..fits[0].history.len()).map(|at| mean_curve(&fits, at)));
        let best_of = |history: &[Curve]| history.last().map(BestSoFar::of).unwrap_or_default();
        let fold_losses = fits.iter().map(|fit| best_of(&fit.history).loss()).collect();
        let (best, Attempt { config, schedule, .. }) = (best_of(&history), attempt);
        let (loss, rounds) = (best.loss(), best.round + 1);
        let cut_back = |Fit { model, .. }| {
            if !schedule.early_stopping.is_some_and(|stopping| stopping.keeps_all) {
                return Ok(model);
            }
            let mut parts = model.into_parts();
            parts.rounds.truncate(earlier + rounds);
            Model::new(parts)
        };
        let models = fits.into_iter().map(cut_back).collect::<Result<_, _>>()?;
        let most_rounds = schedule.rounds;
        Ok(Self { config, models, history, loss, fold_losses, rounds, most_rounds })
    }

    pub(super) fn is_defined(&self) -> bool {
        !self.loss.is_nan()
    }

    /// Whether its loss is lower than another's by the share `gain`.
    pub(super) fn beats(&self, other: &Self, gain: f64) -> bool {
        is_lower(self.loss, other.loss, gain)
    }

    /// Each fold's loss, raised by the share `slack`.
    pub(super) fn losses_within(&self, slack: f64) -> Vec<f64> {
        self.fold_losses.iter().map(|loss| loss + slack * loss.abs()).collect()
    }

    /// The rounds of its longest fold, with those after the best.
    pub(super) fn rounds_run(&self) -> usize {
        self.history.last().map_or(self.rounds, |curve| curve.values.len())
    }

    /// The lower learning rate and the rounds, `most` at most, for retraining this trial on all
    /// rows. Averaging smooths the steps of a member of small `weight`, so its rate may be higher.
    pub(super) fn last_fit(
        &self,
        plan: &Plan<'_>,
        rows: usize,
        weight: f64,
        most: usize,
    ) -> (f64, usize) {
        let params = &self.config.params;
        let quick_rate = params.settings.learning_rate;
        let is_still_gaining = self.rounds * 100 > STILL_GAINING_PERCENT * self.most_rounds;
        let further = if is_still_gaining { FURTHER_IF_STILL_GAINING } else { FURTHER };
        let least = if has_noisy_metric(params, plan) { LEAST_NOISY_DISTANCE } else { 0.0 };
        let distance = (further * self.rounds as f64 * quick_rate).max(least);
        let most = most.max(FEWEST_ROUNDS);
        let wanted_rounds = weight.sqrt() * if is_large(rows) { 400.0 } else { 1000.0 };
        let rate = (distance / wanted_rounds.min(most as f64)).max(SLOWEST_RATE / weight.sqrt());
        let rate = ((100.0 * rate - 1e-9).ceil() / 100.0).min(quick_rate);
        (rate, most.min((distance / rate).round() as usize))
    }

    /// The model of the first fold.
    pub(super) fn model(&self) -> &Model {
        &self.models[0]
    }
}

/// Whether a loss is lower than another by the share `gain`.
pub(super) fn is_lower(loss: f64, other: f64, gain: f64) -> bool {
    loss < other - gain * other.abs()
}

/// A fold that stopped before the others stays at its last value.
fn mean_curve(fits: &[Fit], metric: usize) -> Curve {
    let folds = || fits.iter().map(|fit| &fit.history[metric].values);
    let at = |round: usize| {
        mean_of_defined(folds().filter_map(|values| values.get(round).or(values.last())))
    };
    let rounds = folds().map(Vec::len).max().unwrap_or(0);
    Curve { values: (0..rounds).map(at).collect(), ..fits[0].history[metric].clone() }
}
