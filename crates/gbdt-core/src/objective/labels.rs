//! The labels that each objective accepts.

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::gather_values;
use ndarray::ArrayView2;

use super::kind::MAX_CLASSES;
use super::{Objective, RankGain};
use crate::data::require;
use crate::params::Settings;
use crate::{Error, Result};

impl Objective {
    /// Counts the classes from the labels of all ranks, if they were not given.
    pub(crate) fn completed(
        &self,
        labels: ArrayView2<'_, f32>,
        collective: &dyn Collective,
    ) -> Result<Self> {
        let Self::Softmax { classes: 0 } = self else { return Ok(self.clone()) };
        check_classes(labels, MAX_CLASSES)?;
        let last = labels.fold(1, |last, &label| last.max(label as usize));
        let last = gather_values(collective, &[last])?.concat().into_iter().max().unwrap_or(last);
        Ok(Self::Softmax { classes: last + 1 })
    }

    /// Refuses the first row whose label is outside the objective's domain.
    pub(crate) fn check_labels(
        &self,
        labels: ArrayView2<'_, f32>,
        settings: &Settings,
    ) -> Result<()> {
        let found = labels.ncols();
        let expected = match self {
            Self::Softmax { .. } | Self::Quantile { .. } | Self::Cox | Self::Rank(_) => 1,
            Self::Aft { .. } => 2,
            _ => found.max(1),
        };
        if found != expected {
            return Err(Error::Width { what: "labels", expected, found });
        }
        let within = |expected: &str, least: f32, most: f32| {
            let expected = format!("{expected} for {}", self.name());
            require("label", labels, expected, |label| (label >= least) & (label <= most))
        };
        match self {
            Self::Softmax { classes } => check_classes(labels, *classes),
            Self::Hinge => check_classes(labels, 2),
            Self::Rank(RankGain::Map) => {
                let expected = "0 or 1 for rank:map; rank:ndcg takes grades";
                require("label", labels, expected, |label| (label == 0.0) | (label == 1.0))
            }
            Self::Rank(RankGain::Ndcg) if settings.ndcg_exp_gain => {
                within("a grade from 0 to 31 (or set ndcg_exp_gain=false)", 0.0, 31.0)
            }
            Self::Rank(_) => within("a grade from 0", 0.0, f32::MAX),
            Self::Aft { .. } => check_bounds(labels),
            Self::Custom => Ok(()),
            Self::Logistic | Self::LogisticRegression | Self::LogitRaw => {
                within("a number from 0 to 1", 0.0, 1.0)
            }
            Self::SquaredLogError => within("a number above -1", (-1f32).next_up(), f32::MAX),
            Self::Poisson | Self::Tweedie { .. } => within("a number from 0", 0.0, f32::MAX),
            Self::Gamma => within("a positive number", f32::MIN_POSITIVE, f32::MAX),
            _ => within("a finite number", f32::MIN, f32::MAX),
        }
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
