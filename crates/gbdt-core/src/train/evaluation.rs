//! Evaluation sets, their history, and early stopping.

use boskage_metrics::{NamedMetric, Scored};
use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::gather_values;
use rayon::prelude::*;

use crate::device::{BinnedTree, Scorer};
use crate::{Error, Objective, Result, Targets, objective};

/// One metric on one evaluation set, round by round.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Curve {
    /// The set's name.
    pub set: String,
    /// The metric's name.
    pub metric: String,
    /// Whether a higher value is a better one.
    pub higher_is_better: bool,
    /// The value after each round.
    pub values: Vec<f64>,
}

/// A metric of your own, for [`Trainer::metric`](crate::Trainer::metric).
pub trait CustomMetric: Sync {
    /// What the history calls it.
    fn name(&self) -> String;

    /// Whether early stopping should look for its highest value.
    fn higher_is_better(&self) -> bool;

    /// Its value on an evaluation set. In a job of several ranks `rows` are this rank's, and all
    /// must use `collective` to arrive at one value.
    ///
    /// # Errors
    /// Any error ends the training.
    fn evaluate(
        &self,
        rows: &Scored<'_>,
        collective: &dyn Collective,
    ) -> Result<f64, Box<dyn std::error::Error + Send + Sync>>;
}

/// An evaluation set whose margins a device follows.
pub(super) struct Watched<'a> {
    pub(super) name: String,
    pub(super) scorer: Box<dyn Scorer + 'a>,
    pub(super) targets: &'a Targets<'a>,
}

pub(super) struct Evaluation<'a> {
    sets: Vec<Watched<'a>>,
    metrics: Vec<NamedMetric>,
    custom: Vec<&'a dyn CustomMetric>,
    objective: Objective,
    /// By set, then by metric.
    pub(super) history: Vec<Curve>,
}

impl<'a> Evaluation<'a> {
    pub(super) fn new(
        sets: Vec<Watched<'a>>,
        metrics: Vec<NamedMetric>,
        custom: Vec<&'a dyn CustomMetric>,
        objective: Objective,
    ) -> Self {
        let mut history = Vec::new();
        for set in &sets {
            let named = metrics.iter().map(|metric| (metric.label(), metric.higher_is_better()));
            let all = named.chain(custom.iter().map(|own| (own.name(), own.higher_is_better())));
            history.extend(all.map(|(metric, higher_is_better)| Curve {
                set: set.name.clone(),
                metric,
                higher_is_better,
                values: Vec::new(),
            }));
        }
        Self { sets, metrics, custom, objective, history }
    }

    pub(super) fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.sets.iter_mut().try_for_each(|set| set.scorer.add_tree(tree, output))
    }

    /// Adds a round to the history.
    pub(super) fn record(&mut self, collective: &dyn Collective) -> Result<()> {
        let (mut curves, link) = (self.history.iter_mut(), self.objective.metric_link());
        for Watched { name, scorer, targets } in &mut self.sets {
            let mut predictions = scorer.margins()?;
            let on_margins =
                |metric: &NamedMetric| objective::scores_margins(&self.objective, metric);
            let margins = self.metrics.iter().any(on_margins).then(|| predictions.clone());
            let outputs = predictions.ncols();
            let values = predictions.as_slice_mut().expect("devices give row-major margins");
            values.par_chunks_mut(outputs << 13).for_each(|rows| link.apply(rows, outputs));

            let scored = |by_query: bool, on_margins: bool| {
                let values = margins.as_ref().filter(|_| on_margins).unwrap_or(&predictions);
                let scored = Scored::new(values.view(), targets.labels());
                scored.weights(targets.weights()).groups(targets.groups().filter(|_| by_query))
            };
            for (metric, curve) in self.metrics.iter().zip(&mut curves) {
                let value = metric.evaluate(
                    &scored(
                        objective::scores_by_query(&self.objective, metric),
                        on_margins(metric),
                    ),
                    collective,
                );
                curve.values.push(value.map_err(|error| in_set(name, error.into()))?);
            }
            for (metric, curve) in self.custom.iter().zip(&mut curves) {
                let value = evaluate_custom(*metric, &scored(true, false), collective);
                curve.values.push(value.map_err(|error| in_set(name, error))?);
            }
        }
        Ok(())
    }
}

/// Ranks that saw different values would stop at different rounds.
fn evaluate_custom(
    metric: &dyn CustomMetric,
    rows: &Scored<'_>,
    collective: &dyn Collective,
) -> Result<f64> {
    let failure = |source| Error::CustomMetric { name: metric.name(), source };
    let value = metric.evaluate(rows, collective).map_err(failure)?;
    let all = gather_values(collective, &[value.to_bits()])?.concat();
    let agreed = all.iter().all(|&bits| bits == all[0]).then_some(value);
    agreed.ok_or_else(|| failure("the ranks got different values; combine their rows".into()))
}

pub(super) fn in_set(name: &str, source: Error) -> Error {
    Error::EvalSet { name: name.to_owned(), source: source.into() }
}

/// Follows one curve, and says when it has stopped improving.
pub(super) struct EarlyStopping {
    patience: usize,
    pub(super) best_round: usize,
}

impl EarlyStopping {
    pub(super) fn new(patience: usize) -> Self {
        Self { patience, best_round: 0 }
    }

    /// Takes in the curve's latest value.
    pub(super) fn should_stop(&mut self, curve: &Curve) -> bool {
        let round = curve.values.len() - 1;
        let (latest, best) = (curve.values[round], curve.values[self.best_round]);
        let improves = if curve.higher_is_better { latest > best } else { latest < best };
        if improves || (best.is_nan() && !latest.is_nan()) {
            self.best_round = round;
        }
        round - self.best_round >= self.patience.max(1)
    }
}
