//! How a configuration did on held-out rows.

use super::configuration::Configuration;
use super::schedule::Schedule;
use crate::train::BestSoFar;
use crate::{Curve, Error, Fit, Model};

/// A configuration to try.
#[derive(Clone)]
pub(super) struct Attempt {
    pub(super) config: Configuration,
    pub(super) schedule: Schedule,
    /// For each fold, a loss that it is dropped for having no hope of. It may be empty.
    pub(super) to_reach: Vec<f64>,
}

impl Attempt {
    pub(super) fn new(config: Configuration, schedule: Schedule) -> Self {
        Self { config, schedule, to_reach: Vec::new() }
    }
}

/// A fold whose metric is undefined, such as an AUC of one class, does not count.
#[derive(Clone)]
pub(super) struct Trial {
    pub(super) config: Configuration,
    /// Each fold's.
    pub(super) models: Vec<Model>,
    /// The mean of the folds' curves.
    pub(super) history: Vec<Curve>,
    /// The watched metric at its best, turned so that lower is better.
    pub(super) loss: f64,
    /// The same for each fold alone.
    fold_losses: Vec<f64>,
    /// The rounds that led there.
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
        Ok(Self {
            config,
            models,
            history,
            loss,
            fold_losses,
            rounds,
            most_rounds: schedule.rounds,
        })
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

    /// That of the first fold.
    pub(super) fn model(&self) -> &Model {
        &self.models[0]
    }
}

/// Whether a loss is lower than another by the share `gain`.
pub(super) fn is_lower(loss: f64, other: f64, gain: f64) -> bool {
    loss < other - gain * other.abs()
}

/// Of the values that are defined.
pub(super) fn mean<'v>(values: impl Iterator<Item = &'v f64>) -> f64 {
    let defined = Vec::from_iter(values.copied().filter(|value| !value.is_nan()));
    defined.iter().sum::<f64>() / defined.len() as f64
}

/// A fold that stopped before the others stays at its last value.
fn mean_curve(fits: &[Fit], metric: usize) -> Curve {
    let folds = || fits.iter().map(|fit| &fit.history[metric].values);
    let at = |round: usize| mean(folds().filter_map(|values| values.get(round).or(values.last())));
    let rounds = folds().map(Vec::len).max().unwrap_or(0);
    Curve { values: (0..rounds).map(at).collect(), ..fits[0].history[metric].clone() }
}
