//! What follows the last fit: the held-out rows calibrate the model, and it gets its record.
//!
//! Invariant: every rank holds the held-out margins that count and does the same work on them
//! alone, on the CPU, so the model is the same on any device and rank count.

mod intervals;
mod log_label;
mod quantiles;
mod record;
mod scores;
mod threshold;

use boskage_metrics::NamedMetric;
use ndarray::{Array2, Axis};

use super::{Plan, Scheme, Task, TaskError, Trained};
use crate::{Error, Model, Params};
use log_label::LogScale;
pub use quantiles::QuantileCoverage;
pub use scores::Continued;

/// With this many rows, a tail's share is known to within a third of a percent.
const MOST_ROWS: usize = 12_000;

/// One fold's margins for rows that its model never trained on.
#[derive(Clone, Debug, Default)]
pub(crate) struct FoldMargins {
    /// Ascending, among all ranks' rows of the task or else of the plan's evaluation rows.
    rows: Vec<usize>,
    /// Their margins, with any label origins added.
    margins: Array2<f64>,
}

impl FoldMargins {
    /// From this rank's held-out `rows` of `source`, and their [margins](Task::margins).
    /// It keeps only what calibration will need.
    pub(super) fn new(
        model: &Model,
        source: &Task<'_>,
        rows: impl Iterator<Item = usize>,
        margins: &Array2<f32>,
        plan: &Plan<'_>,
    ) -> Result<Self, Error> {
        let keeps_all = plan.threshold.is_some() || plan.log_label || plan.continuing.is_some();
        if !keeps_all && !model.parts().predicts_one_amount() {
            return Ok(Self::default());
        }
        let (ranks, span) = (source.ranks, source.ranks.span(margins.nrows())?);
        let step = if keeps_all { 1 } else { span.total.div_ceil(MOST_ROWS).max(1) };
        let skipped = span.first.next_multiple_of(step) - span.first;
        let rows = rows.skip(skipped).step_by(step).map(|row| source.span.first + row);
        let rows = ranks.gather(&Vec::from_iter(rows))?;
        let kept = margins.outer_iter().skip(skipped).step_by(step).flatten();
        let all = ranks.gather(&Vec::from_iter(kept.copied()))?;
        let (outputs, origins) = (model.outputs(), &model.parts().label_origins);
        let margins = Array2::from_shape_fn((rows.len(), outputs), |(at, output)| {
            let margin = all[at * outputs + output];
            f64::from(margin) + origins.get(output).unwrap_or(&0.0)
        });
        Ok(Self { rows, margins })
    }

    /// At most this many of the rows of all folds, each once.
    fn pooled(folds: &[Self], most: usize) -> Self {
        let pairs = folds.iter().flat_map(|fold| fold.rows.iter().zip(fold.margins.outer_iter()));
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_by_key(|pair| pair.0);
        pairs.dedup_by_key(|pair| pair.0);
        let step = pairs.len().div_ceil(most).max(1);
        let (rows, margins): (Vec<usize>, Vec<_>) = pairs.into_iter().step_by(step).unzip();
        Self { rows, margins: ndarray::stack(Axis(0), &margins).unwrap_or_default() }
    }
}

/// A task's held-out rows.
struct HeldOutRows<'t> {
    /// The task that they are numbered in.
    source: &'t Task<'t>,
    folds: Vec<FoldMargins>,
}

impl HeldOutRows<'_> {
    /// Adds to each output's margins what was added to its intercept.
    fn shift(&mut self, shifts: &[f32]) {
        for fold in &mut self.folds {
            for (mut margins, &shift) in fold.margins.columns_mut().into_iter().zip(shifts) {
                margins += f64::from(shift);
            }
        }
    }
}

impl Task<'_> {
    /// Calls `train` on these rows or the logarithms of their labels, and calibrates its model.
    pub(super) fn calibrated(
        &self,
        params: &Params,
        plan: &Plan<'_>,
        train: impl FnOnce(&Task<'_>, &Params, &Plan<'_>) -> Result<Trained, TaskError>,
    ) -> Result<Trained, TaskError> {
        let holds_out =
            plan.rounds.is_none() || plan.early_stopping.is_some() || plan.valid.is_some();
        let is_guided = plan.rounds.is_none() || plan.early_stopping.is_some();
        let last_metric = params.settings.eval_metric.last().filter(|_| plan.metrics.is_empty());
        if is_guided && last_metric == Some(&NamedMetric::ActualOverExpected) {
            return Err(TaskError::RatioGuides);
        }
        plan.threshold.iter().try_for_each(|rule| threshold::check(self, rule, holds_out))?;
        let scale = LogScale::of(self, params, plan)?;
        let mut trained = match scale {
            Some(scale) => scale.train(self, params, plan, train)?,
            None => train(self, params, plan)?,
        };

        let folds = trained.validation.as_mut().map(|own| std::mem::take(&mut own.margins));
        let source = plan.valid_rows().unwrap_or(self);
        let mut held_out = HeldOutRows { source, folds: folds.unwrap_or_default() };
        held_out.folds.retain(|fold| !fold.rows.is_empty());
        if scale.is_some() {
            log_label::restore_mean(self, &mut trained, &mut held_out, plan)?;
        }
        if let Some(rule) = plan.threshold {
            threshold::choose(rule, &mut trained, &held_out)?;
        }
        if scale.is_some() || plan.threshold.is_some() {
            scores::measure_again(self, &mut trained, &held_out, params, plan)?;
        }
        trained.continued = scores::continued(self, &trained, &held_out, params, plan)?;
        quantiles::calibrate(&mut trained, &mut held_out, params)?;

        let scheme = trained.validation.as_ref().and_then(|validation| validation.scheme);
        let is_forecast = scheme.unwrap_or(self.scheme()) == Scheme::ByTime;
        let intervals =
            intervals::calibrate(&trained.model, &held_out, is_forecast, params.seed())?;
        let summaries = record::summaries(self, &trained.model)?;
        let recipe = record::recipe(self, &trained, params, plan)?;
        let mut parts = trained.model.into_parts();
        (parts.intervals, parts.summaries, parts.recipe) = (intervals, summaries, recipe);
        parts.held_out = trained.validation.as_ref().map(record::held_out);
        Ok(Trained { model: Model::new(parts)?, ..trained })
    }
}

impl Trained {
    /// Changes the final model and the validated ones alike.
    fn change_models(
        &mut self,
        change: impl Fn(&Model) -> Result<Model, Error>,
    ) -> Result<(), Error> {
        let samples = self.validation.iter_mut().flat_map(|validation| &mut validation.sample);
        let mut models = samples.map(|sample| &mut sample.model).chain([&mut self.model]);
        models.try_for_each(|model| change(model).map(|changed| *model = changed))
    }

    /// Adds to the intercept of each output.
    fn shift(&mut self, shifts: &[f32]) -> Result<(), Error> {
        self.change_models(|model| {
            let mut parts = model.parts().clone();
            parts.intercepts.iter_mut().zip(shifts).for_each(|(own, shift)| *own += shift);
            Ok(Model::new(parts)?)
        })
    }
}
