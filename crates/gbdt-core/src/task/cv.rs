//! Cross-validation.
//!
//! A fold trains exactly as [`Task::train`] would on its training rows, so the rows that it is
//! scored on have no say in its number of rounds either.

use std::ops::ControlFlow;

use boskage_metrics::NamedMetric;
use ndarray::Array2;

use super::auto::Survey;
use super::evaluate::{predictions, reported_metrics};
use super::split::{Division, Splitter};
use super::{Plan, Progress, Scheme, Scores, Task, TaskError, Warning};
use crate::{Model, Params};

/// The outcome of [`Task::cross_validate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation {
    /// At least two.
    pub folds: Vec<Fold>,
    /// How the rows were divided among them.
    pub scheme: Scheme,
    /// Reasons to doubt the models.
    pub warnings: Vec<Warning>,
}

/// One fold's model, and how it did on the rows that it never saw.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fold {
    /// The model.
    pub model: Model,
    /// The scored rows, counted as in the input.
    pub rows: Vec<usize>,
    /// Their predictions.
    pub predictions: Array2<f32>,
    /// The parameters' `eval_metric`, or else the usual metrics of the objective; then your own.
    pub scores: Scores,
    /// The same scores for the constant that fits the fold's training rows best.
    pub baseline: Scores,
}

impl Task<'_> {
    /// Trains and scores once for each of `folds` folds, divided by the plan's scheme.
    ///
    /// # Errors
    /// As [`Task::train`] and [`Task::folds`].
    pub fn cross_validate(
        &self,
        params: &Params,
        plan: &Plan<'_>,
        folds: usize,
    ) -> Result<CrossValidation, TaskError> {
        let plan = &plan.among(self);
        plan.run(params, || {
            // Folds are scored by one metric only if they have one slope.
            let params = &self.with_huber_slope(params, plan)?;
            // An id that training drops would hide that rows are copies.
            let ids = Survey::new(self, params, plan)?.ids;
            let without_ids = (!ids.is_empty()).then(|| self.without(&ids)).transpose()?;
            let seen = without_ids.as_ref().unwrap_or(self);
            let scheme = seen.scheme_for(plan)?;
            let divisions = Splitter::new(seen, scheme, params.seed())?.folds(folds)?.enumerate();
            let folds = divisions.map(|(at, division)| self.fold(params, plan, at, &division));
            let mut folds = folds.collect::<Result<Vec<_>, _>>()?;
            let shared = Scores::over(&Vec::from_iter(folds.iter().map(|of| &of.scores)), mean);
            for scores in folds.iter_mut().flat_map(|of| [&mut of.scores, &mut of.baseline]) {
                scores.0.retain(|(name, _)| shared.get(name).is_some());
            }
            let rows = self.ranks.count(folds.iter().map(|fold| fold.rows.len()).sum())?;
            let warnings = Vec::from_iter(warning(&folds, rows, params, plan));
            Ok(CrossValidation { folds, scheme, warnings })
        })
    }

    fn fold(
        &self,
        params: &Params,
        plan: &Plan<'_>,
        number: usize,
        division: &Division,
    ) -> Result<Fold, TaskError> {
        let fold = Some(number);
        let on_round = |progress: Progress<'_>| {
            plan.on_round.inspect(|on_round| on_round(Progress { fold, ..progress }));
        };
        let callback = |progress: Progress<'_>| match plan.callback {
            Some(callback) => callback(Progress { fold, ..progress }),
            None => Ok(ControlFlow::Continue(())),
        };
        let plan = Plan { on_round: Some(&on_round), callback: Some(&callback), ..*plan };
        let train = self.select(division.train())?;
        let model = train.train(params, &plan)?.model;

        let test = self.select(division.test())?;
        let margins = test.margins(&model).map_err(|error| test.relocated(error))?;
        let metrics = reported_metrics(&model, params, plan.metrics);
        Ok(Fold {
            scores: Scores::of(&metrics, margins.clone(), &test)?,
            baseline: train.baseline_in(&metrics, &test, &model, params.seed())?,
            predictions: predictions(&model, margins),
            rows: division.test().map(|row| self.input_row(row)).collect(),
            model,
        })
    }
}

impl CrossValidation {
    /// Each metric's mean over the folds.
    pub fn mean(&self) -> Scores {
        self.over_folds(mean)
    }

    /// Each metric's sample standard deviation over the folds.
    pub fn deviation(&self) -> Scores {
        self.over_folds(|values| {
            let centre = mean(values);
            let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
            (squares / (values.len() - 1) as f64).sqrt()
        })
    }

    /// The out-of-fold predictions for an input of this many rows; NaN where no fold scored one.
    ///
    /// # Panics
    /// When the input had more rows.
    pub fn predictions(&self, input_rows: usize) -> Array2<f32> {
        let mut all = Array2::from_elem((input_rows, self.folds[0].model.outputs()), f32::NAN);
        for fold in &self.folds {
            for (&row, predictions) in fold.rows.iter().zip(fold.predictions.outer_iter()) {
                all.row_mut(row).assign(&predictions);
            }
        }
        all
    }

    fn over_folds(&self, statistic: impl Fn(&[f64]) -> f64) -> Scores {
        Scores::over(&Vec::from_iter(self.folds.iter().map(|fold| &fold.scores)), statistic)
    }
}

/// Warns if the folds do not beat a constant by the last metric asked for, or else the objective's.
fn warning(folds: &[Fold], rows: usize, params: &Params, plan: &Plan<'_>) -> Option<Warning> {
    let named = reported_metrics(&folds[0].model, params, &[]).named;
    let (metric, higher_is_better) = match plan.metrics.last() {
        Some(custom) => (custom.name(), custom.higher_is_better()),
        None => {
            let is_asked = !params.settings.eval_metric.is_empty();
            let mut usual = named.iter().filter(|own| **own != NamedMetric::AveragePrecision);
            let metric = if is_asked { named.last() } else { usual.next() }?;
            (metric.to_string(), metric.higher_is_better())
        }
    };
    let score = mean(&Vec::from_iter(folds.iter().map(|fold| fold.scores[&metric])));
    let baseline = mean(&Vec::from_iter(folds.iter().map(|fold| fold.baseline[&metric])));
    Warning::of_score(metric, score, baseline, higher_is_better, rows)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
