//! The unit in which a loss measures its hessians.
//!
//! `reg_lambda` and `min_child_weight` are sums of hessians, and their defaults suit a loss in which
//! one observation has a hessian near 1. Where the labels' scale makes hessians far smaller, those
//! defaults would forbid every split, so they shrink by the same factor.

use boskage_tensor_core::math::pow;

use super::statistics::LabelColumn;
use super::{LossInputs, Objective};
use crate::Result;

/// Squared-log hessians fall with the label, and rows up to this quantile must be able to learn.
const LARGE_LABEL: f32 = 0.99;

/// The factor, at most 1, for the defaults that are sums of hessians. It is the same on all ranks.
pub(crate) fn hessian_scale(objective: &Objective, rows: LossInputs<'_>) -> Result<f64> {
    let mut least = 1.0f64;
    for column in 0..rows.labels.len() {
        least = least.min(column_scale(objective, &LabelColumn::new(rows, column))?);
    }
    Ok(least)
}

fn column_scale(objective: &Objective, labels: &LabelColumn<'_>) -> Result<f64> {
    Ok(match *objective {
        // A hessian is about the predicted mean, so the unit is one event. Rare events that are
        // whole counts keep the defaults, which is what guards them from overfitting.
        Objective::Poisson | Objective::LogisticRegression => positive_label(labels)?,
        Objective::Tweedie { variance_power } => {
            pow(positive_label(labels)?, 2.0 - f64::from(variance_power))
        }
        Objective::SquaredLogError => {
            let shifted = 1.0 + labels.quantile(LARGE_LABEL)?;
            1.0 / (shifted * shifted)
        }
        Objective::PseudoHuber { slope } => {
            let median = labels.quantile(0.5)?;
            let ratio = labels.mean(|label| (label - median).abs())? / f64::from(slope);
            1.0 / (1.0 + ratio * ratio).sqrt()
        }
        _ => 1.0,
    })
}

/// The mean of the positive labels, or 1 if there are none.
fn positive_label(labels: &LabelColumn<'_>) -> Result<f64> {
    let share = labels.mean(|label| f64::from(label > 0.0))?;
    Ok(if share > 0.0 { labels.mean(|label| label)? / share } else { 1.0 })
}
