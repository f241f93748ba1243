//! The margins that boosting starts from: the best constant prediction, or one close to it.

use boskage_tensor_core::math::{exp, ln};

use super::aft::typical_log_time;
use super::statistics::LabelColumn;
use super::{LossInputs, Objective, quantile};
use crate::{Error, Result};

/// Keeps the margin finite when a class is absent or every count is zero.
const MIN_SHARE: f64 = 1e-6;

/// What a model predicts when it had no rows to learn from.
const UNINFORMED: f64 = 0.5;

/// One margin for each output: that of `base_score` if given, else estimated over all ranks.
pub(crate) fn intercepts(
    objective: &Objective,
    outputs: usize,
    base_score: Option<f64>,
    rows: LossInputs<'_>,
) -> Result<Vec<f32>> {
    let is_empty = rows.shard.total_rows == 0;
    if !is_empty && LabelColumn::new(rows, 0).total_weight()? == 0.0 {
        return Err(Error::NoWeight);
    }
    if let Some(score) = base_score.or(is_empty.then_some(UNINFORMED)) {
        return Ok(vec![margin_of_base_score(objective, score)?; outputs]);
    }
    if let Objective::Softmax { classes } = *objective {
        return centred_log_shares(&LabelColumn::new(rows, 0), classes);
    }
    (0..outputs).map(|output| Ok(intercept(objective, output, rows)? as f32)).collect()
}

fn intercept(objective: &Objective, output: usize, rows: LossInputs<'_>) -> Result<f64> {
    let column = LabelColumn::new(rows, output);
    let mean = || column.mean(|y| y);
    let positive_mean = || mean().map(|mean| if mean > 0.0 { mean } else { MIN_SHARE });
    if let Some(alpha) = quantile(objective, output) {
        return column.quantile(alpha);
    }
    Ok(match objective {
        Objective::Hinge | Objective::Cox | Objective::Rank(_) | Objective::Custom => 0.0,
        // The loss is flat far from the labels, where a mean that outliers moved would start.
        Objective::PseudoHuber { .. } => column.quantile(0.5)?,
        Objective::SquaredLogError => exp(column.mean(|y| ln(1.0 + y))?) - 1.0,
        Objective::Logistic | Objective::LogisticRegression | Objective::LogitRaw => {
            let share = positive_mean()?.min(1.0 - MIN_SHARE);
            ln(share / (1.0 - share))
        }
        Objective::Poisson | Objective::Gamma | Objective::Tweedie { .. } => ln(positive_mean()?),
        Objective::Aft { .. } => {
            let time = |row: usize| typical_log_time(rows.labels[0][row], rows.labels[1][row]);
            let known = column.sum(|row| f64::from(time(row).is_some()))?;
            column.sum(|row| time(row).unwrap_or(0.0))? / known.max(f64::MIN_POSITIVE)
        }
        _ => mean()?,
    })
}

fn margin_of_base_score(objective: &Objective, score: f64) -> Result<f32> {
    let margin = objective.link().margin_of(score) as f32;
    margin.is_finite().then_some(margin).ok_or_else(|| Error::BadParam {
        name: "base_score",
        value: score.to_string(),
        expected: format!("a value that {} can predict", objective.name()),
    })
}

fn centred_log_shares(labels: &LabelColumn<'_>, classes: usize) -> Result<Vec<f32>> {
    let all = labels.total_weight()?;
    let weights = labels.class_weights(classes)?;
    let logs: Vec<f64> = weights.iter().map(|weight| ln(weight / all + MIN_SHARE)).collect();
    let centre = logs.iter().sum::<f64>() / classes as f64;
    Ok(logs.iter().map(|log| (log - centre) as f32).collect())
}
