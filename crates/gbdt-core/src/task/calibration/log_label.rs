//! Fitting the logarithm of a skewed amount, and predicting the amount itself.

use boskage_tensor_core::math::{exp, ln};
use ndarray::Array2;

use super::{FoldMargins, HeldOutRows, MOST_ROWS};
use crate::model::Link;
use crate::task::{Plan, Task, TaskError, Trained, Valid};
use crate::train::in_set;
use crate::{Error, Model, Objective, Params, Targets};

/// `ln(y)`, or `ln(1 + y)` for labels with zeros among them.
#[derive(Clone, Copy)]
pub(super) struct LogScale {
    added: f64,
}

impl LogScale {
    /// The scale that the plan or the objective calls for, or that a continued model was fitted on.
    pub(super) fn of(
        task: &Task<'_>,
        params: &Params,
        plan: &Plan<'_>,
    ) -> Result<Option<Self>, TaskError> {
        let refuse = |needs| Err(TaskError::LogLabel { needs });
        let labels = task.dataset.targets().labels();
        let is_plain = matches!(
            task.objective,
            Objective::SquaredError | Objective::AbsoluteError | Objective::PseudoHuber { .. }
        );
        match plan.continuing.map(Model::parts) {
            Some(parts) if parts.has_log_label() => Ok(Some(Self::of_link(parts.link))),
            None if suits_squared_log(task, params, plan)? => Ok(Some(Self { added: 1.0 })),
            _ if !plan.log_label => Ok(None),
            Some(_) => refuse("a new model, or one that was also fitted on that scale"),
            None if !is_plain || labels.ncols() > 1 => {
                refuse("one numeric label, and squared, absolute or pseudo-Huber error")
            }
            None if task.dataset.targets().base_margins().is_some() => {
                refuse("rows without an offset; reg:gamma and reg:tweedie take one on that scale")
            }
            None => {
                let valid = plan.valid_rows().unwrap_or(task);
                let mut all = labels.into_iter().chain(valid.dataset.targets().labels());
                Ok(Some(Self { added: f64::from(task.ranks.any(all.any(|&label| label == 0.0))?) }))
            }
        }
    }

    fn of_link(link: Link) -> Self {
        Self { added: f64::from(link == Link::ExpMinusOne) }
    }

    /// Calls `train` on the logarithms, and converts its models and samples back to the labels'
    /// scale.
    pub(super) fn train(
        self,
        task: &Task<'_>,
        params: &Params,
        plan: &Plan<'_>,
        train: impl FnOnce(&Task<'_>, &Params, &Plan<'_>) -> Result<Trained, TaskError>,
    ) -> Result<Trained, TaskError> {
        let given = params.objective().unwrap_or(&task.objective);
        let objective = on_log_scale(given);
        let valid = plan.valid_rows().map(|valid| self.logged(valid));
        let valid = valid.transpose().map_err(|own| in_set("valid", own))?;
        let earlier = plan.continuing.map(|model| with_link(model, Link::Identity, &objective));
        let earlier = earlier.transpose()?;
        // Metrics are reported on the labels' own scale, and the loss of the logarithms guides.
        let mut params = params.clone();
        params.settings.eval_metric.clear();
        params.settings.objective = Some(objective.clone());
        params.settings.base_score = params.settings.base_score.map(|score| ln(score + self.added));
        let plan = Plan {
            valid: valid.as_ref().map(Valid::Rows).or(plan.valid),
            continuing: earlier.as_ref(),
            metrics: &[],
            log_label: true,
            ..*plan
        };
        let mut trained = train(&self.logged(task)?, &params, &plan)?;

        let link = if self.added == 0.0 { Link::Exp } else { Link::ExpMinusOne };
        trained.change_models(|model| with_link(model, link, given))?;
        let Some(validation) = &mut trained.validation else { return Ok(trained) };
        validation.history.iter_mut().for_each(|curve| curve.metric += " of the logarithm");
        for rows in validation.sample.iter_mut().flat_map(|of| [&mut of.rows, &mut of.trained_on]) {
            let labels = Vec::from_iter(labels(rows).map(|label| exp(label) - self.added));
            rows.dataset = rows.dataset.relabelled(labels).into_owned();
            rows.objective = task.objective.clone();
        }
        Ok(trained)
    }

    fn logged<'t>(self, task: &'t Task<'_>) -> Result<Task<'t>, Error> {
        let is_bad = |(_, label): &(usize, f64)| label + self.added <= 0.0 || *label < 0.0;
        if let Some((row, label)) = labels(task).enumerate().find(is_bad) {
            let least = if label < 0.0 { "0 or more" } else { "above 0" };
            let expected = format!("{least}, to be fitted on the log scale");
            let row = task.input_row(row);
            return Err(Error::BadTarget { what: "label", row, value: label as f32, expected });
        }
        let logarithms = Vec::from_iter(labels(task).map(|label| ln(label + self.added)));
        let mut logged = task.without_features();
        logged.dataset = task.dataset.relabelled(logarithms);
        logged.objective = on_log_scale(&task.objective);
        Ok(logged)
    }
}

fn labels<'t>(task: &'t Task<'_>) -> impl Iterator<Item = f64> + 't {
    (0..task.own_rows()).map(|row| task.dataset.targets().exact_label(row, 0))
}

/// Squared-log error is the squared error of `ln(1 + y)`. Trees that add up on that scale predict
/// nothing below 0, while those that add up in the labels' own unit, as XGBoost's do, often will.
fn suits_squared_log(task: &Task<'_>, params: &Params, plan: &Plan<'_>) -> Result<bool, Error> {
    let targets = task.dataset.targets();
    let is_plain = targets.labels().ncols() == 1 && targets.base_margins().is_none();
    let may_choose =
        params.settings.scale_free && plan.objective.is_none() && !plan.is_for_xgboost();
    if task.objective != Objective::SquaredLogError || !is_plain || !may_choose {
        return Ok(false);
    }
    let valid = plan.valid_rows().unwrap_or(task);
    let [least, most] = task.ranks.extremes(labels(task).chain(labels(valid)))?;
    // The link computes `e^m - 1` in `f32`, which would lose labels that are all tiny.
    Ok(least >= 0.0 && most >= 1.0)
}

/// The objective that the logarithms are fitted by.
fn on_log_scale(objective: &Objective) -> Objective {
    if *objective == Objective::SquaredLogError {
        Objective::SquaredError
    } else {
        objective.clone()
    }
}

/// The model under another link and objective. Any label origin is small, and joins the intercept.
fn with_link(model: &Model, link: Link, objective: &Objective) -> Result<Model, Error> {
    let mut parts = model.parts().clone();
    parts.intercepts[0] += parts.label_origins.pop().unwrap_or(0.0) as f32;
    (parts.link, parts.objective) = (link, objective.clone());
    Ok(Model::new(parts)?)
}

/// The exponential of a mean logarithm is below the mean. So squared error's predictions are scaled
/// up by the gap that the held-out rows show or, if there are none, a sample of the training rows.
pub(super) fn restore_mean(
    task: &Task<'_>,
    trained: &mut Trained,
    held_out: &mut HeldOutRows<'_>,
    plan: &Plan<'_>,
) -> Result<(), Error> {
    if task.objective != Objective::SquaredError {
        return Ok(());
    }
    let added = LogScale::of_link(trained.model.parts().link).added;
    let on_training_rows = || {
        let sample = task.sample(MOST_ROWS, 0)?;
        let margins = sample.margins(&trained.model)?.mapv(f64::from);
        Ok::<_, Error>(gaps(sample.dataset.targets(), &margins, added))
    };
    let shift = if held_out.folds.is_empty() {
        on_training_rows()?.0
    } else {
        let FoldMargins { rows, margins } = FoldMargins::pooled(&held_out.folds, usize::MAX);
        let rows = held_out.source.targets_in_memory(&rows)?;
        // A bias that only the held-out rows have, such as a later period's, is left out. But a
        // continued model has one on all rows: what the new trees have left of its earlier shift.
        let (gap, bias) = gaps(rows.dataset.targets(), &margins, added);
        gap - bias + if plan.continuing.is_some() { on_training_rows()?.1 } else { 0.0 }
    };
    held_out.shift(&[shift as f32]);
    trained.shift(&[shift as f32])
}

/// The logarithm of the labels' total over the predictions', and the mean residual of the margins.
fn gaps(targets: &Targets<'_>, margins: &Array2<f64>, added: f64) -> (f64, f64) {
    let (mut actual, mut expected, mut bias, mut all) = (0.0, 0.0, 0.0, 0.0);
    for (row, &margin) in margins.iter().enumerate() {
        let (label, weight) = (targets.exact_label(row, 0) + added, f64::from(targets.weight(row)));
        actual += weight * label;
        expected += weight * exp(margin);
        bias += weight * (ln(label) - margin);
        all += weight;
    }
    (ln(actual / expected), bias / all)
}
