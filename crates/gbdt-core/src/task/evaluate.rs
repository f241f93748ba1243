//! Scores a model against labels, all at once or batch by batch.

use std::ops::Index;

use boskage_metrics::{Accumulator, Metric, NamedMetric};
use boskage_tensor_core::math::exp;
use ndarray::{Array2, Axis};
use serde::{Serialize, Serializer};

use super::{Task, TaskError};
use crate::model::Link;
use crate::params::default_metric;
use crate::train::{Metrics, centring, linked};
use crate::{CustomMetric, Error, Model, Objective, Params};

/// Metrics' names and values, in the order asked for. It serialises as a map.
///
/// Indexing it by a name that it lacks panics; [`get`](Self::get) does not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores(pub Vec<(String, f64)>);

impl Scores {
    /// The value of the metric of this name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.find(name).copied()
    }

    fn find(&self, name: &str) -> Option<&f64> {
        self.0.iter().find(|(metric, _)| metric == name).map(|(_, value)| value)
    }

    /// The metrics of these margins, over the rows of all ranks.
    pub(super) fn of(
        metrics: &Metrics<'_>,
        margins: Array2<f32>,
        rows: &Task<'_>,
    ) -> Result<Self, Error> {
        let named = metrics.named.iter().map(NamedMetric::to_string);
        let names = named.chain(metrics.custom.iter().map(|metric| metric.name()));
        Ok(Self(
            names.zip(metrics.evaluate(margins, rows.dataset.targets(), rows.ranks.0)?).collect(),
        ))
    }

    /// Each metric's mean over the folds in which it is defined.
    pub(super) fn mean<'s>(folds: impl IntoIterator<Item = &'s Self>) -> Self {
        Self::over(&Vec::from_iter(folds), |values| mean_of_defined(values.iter()))
    }

    /// A statistic of each metric that all folds have. There is one fold at least.
    pub(super) fn over(folds: &[&Self], statistic: impl Fn(&[f64]) -> f64) -> Self {
        let summarise = |(name, _): &(String, f64)| {
            let values: Option<Vec<f64>> = folds.iter().map(|scores| scores.get(name)).collect();
            Some((name.clone(), statistic(&values?)))
        };
        Self(folds[0].0.iter().filter_map(summarise).collect())
    }
}

impl Index<&str> for Scores {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        self.find(name).unwrap_or_else(|| panic!("{name} is not among the scores {self:?}"))
    }
}

impl Serialize for Scores {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// The mean of the values that are not NaN.
pub(super) fn mean_of_defined<'v>(values: impl Iterator<Item = &'v f64>) -> f64 {
    let defined = Vec::from_iter(values.copied().filter(|value| !value.is_nan()));
    defined.iter().sum::<f64>() / defined.len() as f64
}

/// Accumulates metrics over batches of labelled rows, made by [`Task::for_model`].
#[derive(Debug)]
pub struct Evaluator<'m> {
    model: &'m Model,
    metrics: Metrics<'static>,
    /// One for each named metric.
    totals: Vec<Accumulator>,
    /// Of the latest batch.
    margins: Array2<f32>,
}

impl<'m> Evaluator<'m> {
    /// With no `metrics`, it takes the objective's own and a few that are easier to read.
    pub fn new(model: &'m Model, metrics: &[NamedMetric]) -> Self {
        let named = if metrics.is_empty() { usual_metrics(model) } else { metrics.to_vec() };
        let metrics = Metrics::new(model.parts(), named, &[]);
        let totals = metrics.named.iter().map(|metric| metrics.completed(metric).accumulator());
        Self { model, totals: totals.collect(), metrics, margins: Array2::default((0, 0)) }
    }

    /// Takes in a batch, and returns its predictions. A query group must not span batches.
    ///
    /// # Errors
    /// When the rows do not suit the model or a metric.
    pub fn update(&mut self, batch: &Task<'_>) -> Result<Array2<f32>, TaskError> {
        let margins = batch.margins(self.model).map_err(|error| batch.relocated(error))?;
        self.metrics.for_each_input(margins.clone(), batch.dataset.targets(), |at, rows| {
            // With a fresh accumulator, an error counts its row from the start of this batch.
            let mut part = self.totals[at].fresh();
            part.update(rows)?;
            Ok(self.totals[at].merge(&part)?)
        })?;
        self.margins.clone_from(&margins);
        Ok(predictions(self.model, margins))
    }

    /// The metrics over some rows of the latest batch, which are not scored again.
    ///
    /// # Errors
    /// When those rows do not suit a metric.
    ///
    /// # Panics
    /// When the batch has no such rows.
    pub fn scores_of(&self, batch: &Task<'_>, rows: &[usize]) -> Result<Scores, TaskError> {
        let margins = self.margins.select(Axis(0), rows);
        Ok(Scores::of(&self.metrics, margins, &batch.without_features().alone(rows)?)?)
    }

    /// The predictions of the latest batch, keeping the digits of one label that is far from zero.
    pub fn exact_predictions(&self) -> Array2<f64> {
        match (self.model.parts().link, &self.model.parts().label_origins[..]) {
            (Link::Identity, [origin]) => self.margins.mapv(|margin| origin + f64::from(margin)),
            _ => predictions(self.model, self.margins.clone()).mapv(f64::from),
        }
    }

    /// The metrics over the batches so far.
    pub fn scores(&self) -> Scores {
        let each = self.metrics.named.iter().zip(&self.totals);
        Scores(each.map(|(metric, total)| (metric.to_string(), total.compute())).collect())
    }
}

/// The metrics that training under these parameters reports for a finished model.
pub(super) fn reported_metrics<'a>(
    model: &Model,
    params: &Params,
    custom: &[&'a dyn CustomMetric],
) -> Metrics<'a> {
    let asked = match model.objective() {
        // A ranker's default metric follows its parameters.
        ranker @ Objective::Rank(_) => params.metrics(ranker),
        _ => params.settings.eval_metric.clone(),
    };
    let named = if asked.is_empty() { usual_metrics(model) } else { asked };
    Metrics::new(model.parts(), named, custom)
}

/// What the model predicts from these [margins](Task::margins).
pub(super) fn predictions(model: &Model, mut margins: Array2<f32>) -> Array2<f32> {
    centring::add_origins(&mut margins, &model.parts().label_origins);
    linked(margins, model.parts().link)
}

impl Task<'_> {
    /// A model's scores on this rank's rows; see [`Evaluator::new`] for the metrics.
    ///
    /// # Errors
    /// When the rows do not suit the model or a metric.
    pub fn evaluate(&self, model: &Model, metrics: &[NamedMetric]) -> Result<Scores, TaskError> {
        let mut evaluator = Evaluator::new(model, metrics);
        evaluator.update(self)?;
        Ok(evaluator.scores())
    }

    /// The model's margins for these rows, counted from its label origins.
    pub(super) fn margins(&self, model: &Model) -> Result<Array2<f32>, Error> {
        self.dataset.targets().check(self.own_rows())?;
        self.dataset.margins(&centring::without_origins(model)?)
    }
}

fn usual_metrics(model: &Model) -> Vec<NamedMetric> {
    use NamedMetric::*;
    let (parts, objective) = (model.parts(), model.objective());
    let accuracy = Accuracy { threshold: 0.5 };
    // Without classes the labels may be shares, which metrics of classes refuse.
    let is_binary = objective.has_two_classes() && parts.columns.classes.is_some();
    let readable = match objective {
        Objective::Softmax { .. } => vec![accuracy],
        _ if parts.threshold.is_some() => {
            let f1 = FBeta { beta: 1.0, average: None };
            vec![accuracy, Auc, Precision { average: None }, Recall { average: None }, f1]
        }
        _ if is_binary => vec![accuracy, Auc],
        _ if parts.has_log_label() && *objective == Objective::SquaredError => vec![Mae, R2, Rmsle],
        Objective::SquaredError => vec![Mae, R2],
        Objective::Poisson => vec![PoissonDeviance, Gini, ActualOverExpected],
        Objective::Gamma => vec![Gini, ActualOverExpected],
        &Objective::Tweedie { variance_power } => {
            vec![TweedieDeviance { power: Some(variance_power) }, Gini, ActualOverExpected]
        }
        Objective::Custom => vec![Rmse],
        _ => Vec::new(),
    };
    let leading = (is_binary && has_rare_class(model)).then_some(AveragePrecision);
    leading.into_iter().chain(default_metric(objective)).chain(readable).collect()
}

/// Whether the positive class was rare in training, as the intercept tells. Accuracy and AUC then
/// look good even where few of the flagged rows are right.
fn has_rare_class(model: &Model) -> bool {
    const RARE: f64 = 0.15;
    let parts = model.parts();
    let weight = parts.settings.iter().find(|(name, _)| name == "scale_pos_weight");
    let weight = weight.and_then(|(_, value)| value.parse().ok()).unwrap_or(1.0);
    let odds = exp(parts.intercepts[0].into()) / weight;
    parts.takes_threshold() && parts.columns.offset.is_none() && odds < RARE / (1.0 - RARE)
}
