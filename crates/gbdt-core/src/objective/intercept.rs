//! The margins that boosting starts from: the best constant prediction, or one close to it.

use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::math::{exp, ln};

use super::aft::typical_log_time;
use super::statistics::LabelColumn;
use super::{Objective, Weights, quantile};
use crate::{Error, Result, Targets};

/// Keeps the margin finite when a class is absent or every count is zero.
const MIN_SHARE: f64 = 1e-6;

/// What a model predicts when it had no rows to learn from.
const UNINFORMED: f64 = 0.5;

/// One margin for each output: that of `base_score` if given, else estimated over all ranks. It
/// takes no account of offsets.
pub(crate) fn intercepts(
    objective: &Objective,
    outputs: usize,
    base_score: Option<f64>,
    targets: &Targets<'_>,
    scale_pos_weight: f32,
    ranks: Ranks<'_>,
) -> Result<Vec<f32>> {
    let (labels, weights) = (targets.label_columns(), Weights::new(targets, scale_pos_weight));
    let column = |output: usize| {
        let labels = labels.get(output).unwrap_or(&labels[0]);
        LabelColumn { labels, weights: weights.of(output), ranks }
    };
    let is_empty = ranks.count(targets.labels().nrows())? == 0;
    if !is_empty && column(0).total_weight()? == 0.0 {
        return Err(Error::NoWeight);
    }
    if let Some(score) = base_score.or(is_empty.then_some(UNINFORMED)) {
        return Ok(vec![margin_of_base_score(objective, score)?; outputs]);
    }
    match *objective {
        Objective::Softmax { classes } => centred_log_shares(&column(0), classes),
        Objective::Aft { .. } => {
            let time = |row: usize| typical_log_time(labels[0][row], labels[1][row]);
            let known = column(0).sum(|row| f64::from(time(row).is_some()))?;
            let sum = column(0).sum(|row| time(row).unwrap_or(0.0))?;
            Ok(vec![(sum / known.max(f64::MIN_POSITIVE)) as f32])
        }
        _ => (0..outputs).map(|at| Ok(intercept(objective, at, &column(at))? as f32)).collect(),
    }
}

fn intercept(objective: &Objective, output: usize, column: &LabelColumn<'_>) -> Result<f64> {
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
        _ => mean()?,
    })
}

fn margin_of_base_score(objective: &Objective, score: f64) -> Result<f32> {
    let margin = objective.link().margin_of(score) as f32;
    let expected = || format!("a value that {} can predict", objective.name());
    margin
        .is_finite()
        .then_some(margin)
        .ok_or_else(|| Error::bad_param("base_score", score, expected()))
}

fn centred_log_shares(labels: &LabelColumn<'_>, classes: usize) -> Result<Vec<f32>> {
    let all = labels.total_weight()?;
    let weights = labels.class_weights(classes)?;
    let logs: Vec<f64> = weights.iter().map(|weight| ln(weight / all + MIN_SHARE)).collect();
    let centre = logs.iter().sum::<f64>() / classes as f64;
    Ok(logs.iter().map(|log| (log - centre) as f32).collect())
}
