//! The defaults that follow the scale of the labels.
//!
//! `reg_lambda` and `min_child_weight` are sums of hessians, and their defaults suit a loss in which
//! one observation has a hessian near 1. Where the labels' scale makes hessians far smaller, those
//! defaults would forbid every split, so they shrink by the same factor.

use boskage_tensor_core::collective::{Ranks, Span};
use boskage_tensor_core::math::pow;

use super::statistics::LabelColumn;

use crate::{Objective, Result, Targets};

/// Squared-log hessians fall with the label, and rows up to this quantile must be able to learn.
const LARGE_LABEL: f32 = 0.99;
/// Far more labels than one digit of a median needs.
const SLOPE_SAMPLE: usize = 1 << 16;

/// The factor, at most 1, for the defaults that are sums of hessians. It is the same on all ranks.
pub(crate) fn hessian_scale(
    objective: &Objective,
    targets: &Targets<'_>,
    ranks: Ranks<'_>,
) -> Result<f64> {
    let mut least = 1.0f64;
    for labels in &targets.label_columns() {
        let labels = LabelColumn { labels, weights: targets.weights(), ranks };
        least = least.min(column_scale(objective, &labels)?);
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

/// A slope for the pseudo-Huber loss of about a typical residual: half the labels' median absolute
/// deviation, to one digit.
pub(crate) fn typical_slope(targets: &Targets<'_>, ranks: Ranks<'_>) -> Result<Option<f32>> {
    let spaced = |span: Span| {
        span.among((0..span.total).step_by(span.total.div_ceil(SLOPE_SAMPLE).max(1))).collect()
    };
    let sample = targets.sorted_sample(spaced, |row| targets.labels()[[row, 0]].into(), ranks)?;
    Ok(slope_of(sample.into_iter().map(|label| label as f32).collect()))
}

fn slope_of(mut sample: Vec<f32>) -> Option<f32> {
    let centre = median(&mut sample)?;
    // Most labels may be equal, and then the others give the scale.
    sample.retain(|&label| label != centre);
    sample.iter_mut().for_each(|label| *label = (*label - centre).abs());
    let slope = median(&mut sample)? / 2.0;
    format!("{slope:.0e}").parse().ok().filter(|slope: &f32| slope.is_normal())
}

fn median(values: &mut [f32]) -> Option<f32> {
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len() / 2).copied()
}
