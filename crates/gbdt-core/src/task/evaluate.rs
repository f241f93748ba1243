//! Scores a model against labels, all at once or batch by batch.

use std::ops::Index;

use boskage_metrics::{Accumulator, Metric, NamedMetric, Scored};
use boskage_tensor_core::Collective;
use ndarray::Array2;
use serde::{Serialize, Serializer};

use super::{Task, TaskError};
use crate::model::Link;
use crate::{Error, Model, Objective, Params, objective};

/// Metrics' names and values, in the order asked for. Index it by name; it serialises as a map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores(pub Vec<(String, f64)>);

impl Scores {
    /// A statistic of each metric over some folds, of which there is one at least.
    pub(super) fn over(folds: &[&Self], statistic: impl Fn(&[f64]) -> f64) -> Self {
        let summarise = |(name, _): &(String, f64)| {
            let values = Vec::from_iter(folds.iter().map(|scores| scores[name]));
            (name.clone(), statistic(&values))
        };
        Self(folds[0].0.iter().map(summarise).collect())
    }
}

impl Index<&str> for Scores {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        let found = self.0.iter().find(|(metric, _)| metric == name);
        &found.unwrap_or_else(|| panic!("{name} is not among the scores {self:?}")).1
    }
}

impl Serialize for Scores {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// Accumulates metrics over batches of labelled rows, made by [`Task::for_model`].
#[derive(Debug)]
pub struct Evaluator<'m> {
    model: &'m Model,
    metrics: Vec<(NamedMetric, Accumulator)>,
}

impl<'m> Evaluator<'m> {
    /// With no `metrics`, it takes the objective's own and a few that are easier to read.
    pub fn new(model: &'m Model, metrics: &[NamedMetric]) -> Self {
        let metrics = if metrics.is_empty() { usual_metrics(model) } else { metrics.to_vec() };
        let start = |metric: NamedMetric| {
            let accumulator =
                objective::complete_metric(model.objective(), metric.clone()).accumulator();
            (metric, accumulator)
        };
        Self { model, metrics: metrics.into_iter().map(start).collect() }
    }

    /// With the metrics that training under these parameters reports.
    pub(super) fn of_training(model: &'m Model, params: &Params) -> Self {
        match model.objective() {
            // A ranker's default metric follows its parameters.
            ranker @ Objective::Rank(_) => Self::new(model, &params.metrics(ranker)),
            _ => Self::new(model, &params.settings.eval_metric),
        }
    }

    /// Takes in a batch, and returns its predictions. A query group must not span batches.
    ///
    /// # Errors
    /// When the rows do not suit the model or a metric.
    pub fn update(&mut self, batch: &Task<'_>) -> Result<Array2<f32>, TaskError> {
        self.score(batch).map_err(|error| batch.relocated(error).into())
    }

    pub(super) fn score(&mut self, batch: &Task<'_>) -> Result<Array2<f32>, Error> {
        let (targets, objective) = (batch.dataset.targets(), self.model.objective());
        targets.check(batch.rows())?;
        let margins = batch.dataset.margins(self.model)?;
        let linked = |link: Link| {
            let mut values = margins.clone();
            link.apply(values.as_slice_mut().expect("margins are row-major"), margins.ncols());
            values
        };
        let predictions = linked(self.model.parts().link);
        let probabilities =
            Some(objective.metric_link()).filter(|link| *link != objective.link()).map(linked);
        for (metric, total) in &mut self.metrics {
            let values = match objective::scores_margins(objective, metric) {
                true => &margins,
                false => probabilities.as_ref().unwrap_or(&predictions),
            };
            let queries =
                targets.groups().filter(|_| objective::scores_by_query(objective, metric));
            let scored = Scored::new(values.view(), targets.labels()).weights(targets.weights());
            let mut part = total.fresh();
            part.update(&scored.groups(queries))?;
            total.merge(&part)?;
        }
        Ok(predictions)
    }

    /// The metrics over the batches of all ranks.
    pub(super) fn finish(&self, collective: &dyn Collective) -> Result<Scores, Error> {
        let score = |(name, sum): &(NamedMetric, Accumulator)| {
            Ok((name.to_string(), sum.finish(collective)?))
        };
        self.metrics.iter().map(score).collect::<Result<_, _>>().map(Scores)
    }

    /// The metrics over the batches so far.
    pub fn scores(&self) -> Scores {
        Scores(self.metrics.iter().map(|(name, sum)| (name.to_string(), sum.compute())).collect())
    }
}

impl Task<'_> {
    /// A model's scores on these rows; see [`Evaluator::new`] for the metrics.
    ///
    /// # Errors
    /// When the rows do not suit the model or a metric.
    pub fn evaluate(&self, model: &Model, metrics: &[NamedMetric]) -> Result<Scores, TaskError> {
        let mut evaluator = Evaluator::new(model, metrics);
        evaluator.update(self)?;
        Ok(evaluator.scores())
    }
}

fn usual_metrics(model: &Model) -> Vec<NamedMetric> {
    let accuracy = NamedMetric::Accuracy { threshold: 0.5 };
    let named = model.parts().columns.classes.is_some();
    let readable = match model.objective() {
        Objective::Softmax { .. } => vec![accuracy],
        // Without classes the labels may be shares, which these two refuse.
        binary if binary.has_two_classes() && named => vec![accuracy, NamedMetric::Auc],
        Objective::SquaredError => vec![NamedMetric::Mae, NamedMetric::R2],
        Objective::Custom => vec![NamedMetric::Rmse],
        _ => Vec::new(),
    };
    objective::default_metric(model.objective()).into_iter().chain(readable).collect()
}
