//! Scores that validation did not give: after calibration, and of the model that was continued.

use serde::Serialize;

use super::HeldOutRows;
use crate::task::evaluate::reported_metrics;
use crate::task::{Plan, Scores, Task, Trained, Warning};
use crate::train::Metrics;
use crate::{Error, Model, Params};

/// A continued model's scores beside its successor's, on the same rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Continued {
    /// The scores of the model that was continued.
    pub before: Scores,
    /// Those of the new one.
    pub after: Scores,
    /// Whether the rows were held out. If not, they are training rows, which flatter the new model.
    pub held_out: bool,
}

/// Measures the held-out rows as the finished model reads their margins.
pub(super) fn measure_again(
    task: &Task<'_>,
    trained: &mut Trained,
    held_out: &HeldOutRows<'_>,
    params: &Params,
    plan: &Plan<'_>,
) -> Result<(), Error> {
    let (Some(validation), model) = (&mut trained.validation, &trained.model) else {
        return Ok(());
    };
    let metrics = reported_metrics(model, params, plan.metrics);
    let all = task.without_features();
    let (mut scores, mut baselines) = (Vec::new(), Vec::new());
    for fold in &held_out.folds {
        let valid = held_out.source.targets_in_memory(&fold.rows)?;
        let is_trained_on =
            |row: &usize| validation.scheme.is_none() || fold.rows.binary_search(row).is_err();
        let train = all.select(all.span.among(all.span.own().filter(is_trained_on)))?;
        let margins = fold.margins.mapv(|margin| margin as f32);
        scores.push(Scores::of(&metrics, margins, &valid)?);
        baselines.push(train.baseline_in(&metrics, &valid, model, params.seed())?);
    }
    (validation.scores, validation.baseline) = (Scores::mean(&scores), Scores::mean(&baselines));
    trained.warnings.retain(|warning| !matches!(warning, Warning::NoBetterThanConstant { .. }));
    trained.warnings.extend(validation.warnings());
    Ok(())
}

pub(super) fn continued(
    task: &Task<'_>,
    trained: &Trained,
    held_out: &HeldOutRows<'_>,
    params: &Params,
    plan: &Plan<'_>,
) -> Result<Option<Continued>, Error> {
    const MOST_TRAINING_ROWS: usize = 1 << 16;
    let Some(earlier) = plan.continuing else { return Ok(None) };
    let named = reported_metrics(&trained.model, params, &[]).named;
    let measure = |model: &Model, rows: &Task<'_>| {
        let metrics = Metrics::new(model.parts(), named.clone(), &[]);
        Scores::of(&metrics, rows.margins(model)?, rows)
    };
    let Some(validation) = &trained.validation else {
        // Training measured nothing, so a metric that does not suit these rows must not fail it.
        let rows = task.sample(MOST_TRAINING_ROWS, params.seed())?;
        let both = measure(earlier, &rows).ok().zip(measure(&trained.model, &rows).ok());
        return Ok(both.map(|(before, after)| Continued { before, after, held_out: false }));
    };
    let folds = held_out.folds.iter().map(|fold| {
        let own = held_out.source.span.among(fold.rows.iter().copied());
        measure(earlier, &held_out.source.select(own)?)
    });
    let before = Scores::mean(&folds.collect::<Result<Vec<_>, _>>()?);
    Ok(Some(Continued { before, after: validation.scores.clone(), held_out: true }))
}
