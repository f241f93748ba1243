//! The margins that boosting starts from: the best constant prediction.

use boskage_tensor_core::math::{exp, ln};
use boskage_tensor_core::{Collective, ExactSum};
use ndarray::ArrayView2;

use super::Objective;
use crate::{Error, Result};

/// Keeps the margin finite when a class is absent or every count is zero.
const LEAST_SHARE: f64 = 1e-6;

/// What a model predicts when it had no rows to learn from.
const UNINFORMED: f64 = 0.5;

impl Objective {
    /// One margin for each output: that of `base_score` if given, else estimated over all ranks.
    pub(crate) fn intercepts(
        &self,
        base_score: Option<f64>,
        labels: ArrayView2<'_, f32>,
        weights: Option<&[f32]>,
        total_rows: u64,
        collective: &dyn Collective,
    ) -> Result<Vec<f32>> {
        let outputs = self.outputs(labels.ncols());
        let weight = |row: usize| weights.map_or(1.0, |weights| f64::from(weights[row]));
        let total = |mut sum: ExactSum| sum.sync(collective).map(|()| sum.value());
        let sum_of = |term: &dyn Fn(usize) -> f64| {
            let mut sum = ExactSum::new();
            sum.extend((0..labels.nrows()).map(term));
            total(sum)
        };
        let all = if weights.is_some() { sum_of(&weight)? } else { total_rows as f64 };
        if all == 0.0 && total_rows > 0 {
            return Err(Error::NoWeight);
        }
        if let Some(score) = base_score.or((total_rows == 0).then_some(UNINFORMED)) {
            return Ok(vec![self.margin_of_base_score(score)?; outputs]);
        }

        if let Self::Softmax { classes } = *self {
            let mut sums = vec![ExactSum::new(); classes];
            labels.iter().enumerate().for_each(|(row, &y)| sums[y as usize].add(weight(row)));
            let log_share = |sum| total(sum).map(|class| ln(class / all + LEAST_SHARE));
            let logs: Vec<f64> = sums.into_iter().map(log_share).collect::<Result<_, _>>()?;
            let centre = logs.iter().sum::<f64>() / classes as f64;
            return Ok(logs.iter().map(|log| (log - centre) as f32).collect());
        }
        let intercept = |output: usize| {
            let column = labels.column(output.min(labels.ncols() - 1));
            let mean_of = |transform: fn(f64) -> f64| {
                sum_of(&|row| weight(row) * transform(column[row].into())).map(|sum| sum / all)
            };
            let margin = match self {
                Self::Hinge | Self::Cox | Self::Rank(_) | Self::Custom => 0.0,
                Self::SquaredLogError => exp(mean_of(|y| ln(1.0 + y))?) - 1.0,
                Self::Logistic | Self::LogisticRegression | Self::LogitRaw => {
                    let share = mean_of(|y| y)?.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
                    ln(share / (1.0 - share))
                }
                Self::Poisson | Self::Gamma | Self::Tweedie { .. } => {
                    ln(Some(mean_of(|y| y)?).filter(|&mean| mean > 0.0).unwrap_or(LEAST_SHARE))
                }
                _ => mean_of(|y| y)?,
            };
            Ok(margin as f32)
        };
        (0..outputs).map(intercept).collect()
    }

    fn margin_of_base_score(&self, score: f64) -> Result<f32> {
        let margin = self.link().margin_of(score) as f32;
        margin.is_finite().then_some(margin).ok_or_else(|| Error::BadParam {
            name: "base_score",
            value: score.to_string(),
            expected: format!("a value that {} can predict", self.name()),
        })
    }
}
