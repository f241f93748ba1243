//! Gives a classifier its threshold.

use boskage_metrics::{Batch, Curves, Metric, Threshold};

use super::{FoldMargins, HeldOutRows};
use crate::model::Link;
use crate::task::{Task, TaskError, Trained};
use crate::{Error, Objective};

/// Refuses before training what could not be done after it.
pub(super) fn check(task: &Task<'_>, rule: &Threshold, holds_out: bool) -> Result<(), TaskError> {
    let has_probability = matches!(task.objective, Objective::Logistic | Objective::LogitRaw);
    if !has_probability || task.dataset.targets().labels().ncols() > 1 {
        Err(TaskError::NoProbability { objective: task.objective.name() })
    } else if !holds_out && !matches!(rule, Threshold::At(_)) {
        Err(TaskError::ThresholdNeedsRows { rule: rule.to_string() })
    } else {
        Ok(())
    }
}

pub(super) fn choose(
    rule: &Threshold,
    trained: &mut Trained,
    held_out: &HeldOutRows<'_>,
) -> Result<(), TaskError> {
    let threshold = match rule {
        Threshold::At(threshold) => *threshold,
        _ if held_out.folds.is_empty() => {
            return Err(TaskError::ThresholdNeedsRows { rule: rule.to_string() });
        }
        _ => {
            let FoldMargins { rows, margins } = FoldMargins::pooled(&held_out.folds, usize::MAX);
            let mut probabilities = Vec::from_iter(margins.iter().map(|&margin| margin as f32));
            Link::Sigmoid.apply(&mut probabilities, 1);
            let rows = held_out.source.targets_in_memory(&rows)?;
            let targets = rows.dataset.targets();
            let labels = targets.labels().column(0).to_vec();
            let weights = targets.weights().map_or(vec![1.0; labels.len()], <[f32]>::to_vec);
            let batch = Batch::new(&probabilities, &labels).weights(&weights);
            let curves = Curves::exact().of(&batch).map_err(Error::from)?;
            let chosen = curves.first().and_then(|curve| rule.choose(curve));
            chosen.ok_or_else(|| TaskError::NoSuchThreshold { rule: rule.to_string() })?
        }
    };
    Ok(trained.change_models(|model| Ok(model.with_threshold(threshold)?))?)
}
