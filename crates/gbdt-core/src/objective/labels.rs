//! The labels that each objective accepts.

use boskage_tensor_core::collective::Ranks;
use ndarray::ArrayView2;

use super::{Objective, RankGain};
use crate::data::require;
use crate::params::{MAX_CLASSES, Settings};
use crate::{Error, Result};

/// Counts the classes from the labels of all ranks, if they were not given.
pub(crate) fn completed(
    objective: &Objective,
    labels: ArrayView2<'_, f32>,
    ranks: Ranks<'_>,
) -> Result<Objective> {
    let Objective::Softmax { classes: 0 } = objective else { return Ok(objective.clone()) };
    check_classes(labels, MAX_CLASSES)?;
    let last = labels.fold(1, |last, &label| last.max(label as usize));
    let last = ranks.gather(&[last])?.into_iter().fold(last, usize::max);
    Ok(Objective::Softmax { classes: last + 1 })
}

/// Refuses the first row whose label is outside the objective's domain.
pub(crate) fn check_labels(
    objective: &Objective,
    labels: ArrayView2<'_, f32>,
    settings: &Settings,
) -> Result<()> {
    let found = labels.ncols();
    let expected = match objective {
        Objective::Softmax { .. }
        | Objective::Quantile { .. }
        | Objective::Cox
        | Objective::Rank(_) => 1,
        Objective::Aft { .. } => 2,
        _ => found.max(1),
    };
    if found != expected {
        return Err(Error::Width { what: "labels", expected, found });
    }
    let within = |expected: &str, least: f32, most: f32| {
        let expected = format!("{expected} for {}", objective.name());
        require("label", labels, expected, |label| (label >= least) & (label <= most))
    };
    match objective {
        Objective::Softmax { classes } => check_classes(labels, *classes),
        Objective::Hinge => check_classes(labels, 2),
        Objective::Rank(RankGain::Map) => {
            let expected = "0 or 1 for rank:map; rank:ndcg takes grades";
            require("label", labels, expected, |label| (label == 0.0) | (label == 1.0))
        }
        Objective::Rank(RankGain::Ndcg) if settings.ndcg_exp_gain => {
            within("a grade from 0 to 31 (or set ndcg_exp_gain=false)", 0.0, 31.0)
        }
        Objective::Rank(_) => within("a grade from 0", 0.0, f32::MAX),
        Objective::Aft { .. } => check_bounds(labels),
        Objective::Custom => Ok(()),
        Objective::Logistic | Objective::LogisticRegression | Objective::LogitRaw => {
            within("a number from 0 to 1", 0.0, 1.0)
        }
        Objective::SquaredLogError => within("a number above -1", (-1f32).next_up(), f32::MAX),
        Objective::Poisson | Objective::Tweedie { .. } => within("a number from 0", 0.0, f32::MAX),
        Objective::Gamma => within("a positive number", f32::MIN_POSITIVE, f32::MAX),
        _ => within("a finite number", f32::MIN, f32::MAX),
    }
}

fn check_classes(labels: ArrayView2<'_, f32>, classes: usize) -> Result<()> {
    let expected = format!("a class number from 0 to {}", classes - 1);
    let is_class = |label: f32| (label as u32) as f32 == label && label < classes as f32;
    require("label", labels, expected, is_class)
}

/// A survival time lies between the two label columns.
fn check_bounds(labels: ArrayView2<'_, f32>) -> Result<()> {
    for (row, (&lower, &upper)) in labels.column(0).into_iter().zip(labels.column(1)).enumerate() {
        let (what, value, expected) = if !(0.0..f32::INFINITY).contains(&lower) {
            ("lower bound", lower, "a finite time from 0".to_owned())
        } else if upper < lower || upper == 0.0 {
            ("upper bound", upper, format!("a positive time from {lower}, or inf if censored"))
        } else {
            continue;
        };
        return Err(Error::BadTarget { what, row, value, expected });
    }
    Ok(())
}
