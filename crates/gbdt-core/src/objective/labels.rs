//! The labels that each objective accepts.

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::gather_values;
use ndarray::ArrayView2;

use super::Objective;
use super::kind::MAX_CLASSES;
use crate::data::require;
use crate::{Error, Result};

impl Objective {
    /// Counts the classes from the labels of all ranks, if they were not given.
    pub(crate) fn completed(
        &self,
        labels: ArrayView2<'_, f32>,
        collective: &dyn Collective,
    ) -> Result<Self> {
        let Self::Softmax { classes: 0 } = self else { return Ok(self.clone()) };
        Self::Softmax { classes: MAX_CLASSES }.check_labels(labels)?;
        let last = labels.fold(1, |last, &label| last.max(label as usize));
        let last = gather_values(collective, &[last])?.concat().into_iter().max().unwrap_or(last);
        Ok(Self::Softmax { classes: last + 1 })
    }

    /// Refuses the first row whose label is outside the objective's domain.
    pub(crate) fn check_labels(&self, labels: ArrayView2<'_, f32>) -> Result<()> {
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
        let below = |classes: usize| {
            let expected = format!("a class number from 0 to {}", classes - 1);
            let is_class = |label: f32| (label as u32) as f32 == label && label < classes as f32;
            require("label", labels, expected, is_class)
        };
        match self {
            Self::Softmax { classes } => below(*classes),
            Self::Hinge => below(2),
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
