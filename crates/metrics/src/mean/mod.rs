//! Metrics that are the weighted mean of one number per row.

mod formula;

use serde::{Deserialize, Serialize};

use crate::error::mismatch_unless;
use crate::input::Width;
use crate::stored::checked_serde;
use crate::tally::WeightedMean;
use crate::{AftDistribution, Batch, Error, Metric, Scores};
pub(crate) use formula::Formula;

/// The weighted mean of a loss or a hit, in constant memory.
///
/// A row with several labels contributes the mean over them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Mean {
    formula: Formula,
    width: Option<Width>,
    sums: WeightedMean,
}
checked_serde!(Mean);

/// Regression.
impl Mean {
    /// Mean squared error.
    pub fn mse() -> Self {
        Self::new(Formula::Squared { root: false })
    }

    /// The root of [`mse`](Self::mse).
    pub fn rmse() -> Self {
        Self::new(Formula::Squared { root: true })
    }

    /// The root mean squared error of `ln(1 + value)`, for values above -1.
    pub fn rmsle() -> Self {
        Self::new(Formula::SquaredLog { floored: false })
    }

    /// Mean absolute error.
    pub fn mae() -> Self {
        Self::new(Formula::Absolute)
    }

    /// Mean absolute error as a share of the label, whose size is taken as at least 2.2e-16.
    pub fn mape() -> Self {
        Self::new(Formula::Relative)
    }

    /// Pseudo-Huber loss, which turns from quadratic to linear at `slope`.
    ///
    /// # Errors
    /// When the slope is 0 or not finite.
    pub fn pseudo_huber(slope: f64) -> Result<Self, Error> {
        Self::new(Formula::PseudoHuber { slope }).checked()
    }

    /// Pinball loss, averaged over quantiles from 0 to 1. A row has a prediction for each
    /// quantile; with several labels, all those of the first quantile come first.
    ///
    /// # Errors
    /// Unless there are one or more quantiles, each from 0 to 1.
    pub fn pinball(quantiles: &[f64]) -> Result<Self, Error> {
        Self::new(Formula::Pinball { quantiles: quantiles.to_vec() }).checked()
    }

    /// Poisson deviance, for labels from 0 and positive predictions.
    pub fn poisson_deviance() -> Self {
        Self::new(Formula::Deviance { power: 1.0, shift: 0.0 })
    }

    /// Gamma deviance, for positive labels and predictions.
    pub fn gamma_deviance() -> Self {
        Self::new(Formula::Deviance { power: 2.0, shift: 0.0 })
    }

    /// Tweedie deviance, for a power that is not between 0 (normal) and 1 (Poisson).
    ///
    /// # Errors
    /// When the power is between 0 and 1, or not finite.
    pub fn tweedie_deviance(power: f64) -> Result<Self, Error> {
        Self::new(Formula::Deviance { power, shift: 0.0 }).checked()
    }

    /// Negative log likelihood of a power from 1 (Poisson) to 2 (gamma). In between, it omits the
    /// Tweedie density's term that does not depend on the prediction.
    ///
    /// # Errors
    /// Unless the power is from 1 to 2.
    pub fn negative_log_likelihood(power: f64) -> Result<Self, Error> {
        Self::new(Formula::Likelihood { power }).checked()
    }
}

/// Classification, of two classes (a label for each prediction) or several (a score for each
/// class). Tied scores go to the lower class.
impl Mean {
    /// Cross entropy in nats. A probability is taken as at least 2.2e-16; logits need no floor.
    /// Binary labels may be shares.
    pub fn log_loss(scores: Scores) -> Self {
        Self::new(Formula::LogLoss { scores, floor: f64::EPSILON })
    }

    /// The Brier score: from 0 to 1 for two classes, and summed over the classes for more.
    pub fn brier(scores: Scores) -> Self {
        Self::new(Formula::Brier { scores })
    }

    /// The share of rows whose best score, or predicted class number, is the label's.
    pub fn accuracy() -> Self {
        Self::new(Formula::TopK { k: 1, misses: false })
    }

    /// The share of rows whose label is among the `k` best scores.
    ///
    /// # Errors
    /// When `k` is 0.
    pub fn top_k_accuracy(k: usize) -> Result<Self, Error> {
        Self::new(Formula::TopK { k, misses: false }).checked()
    }

    /// The share of labels that are 1 just when their score exceeds a threshold.
    ///
    /// # Errors
    /// When the threshold is not finite.
    pub fn binary_accuracy(threshold: f64) -> Result<Self, Error> {
        Self::new(Formula::Threshold { threshold, misses: false }).checked()
    }

    /// The share of rows with every label right at a threshold: subset accuracy.
    ///
    /// # Errors
    /// When the threshold is not finite.
    pub fn exact_match(threshold: f64) -> Result<Self, Error> {
        Self::new(Formula::ExactMatch { threshold }).checked()
    }
}

/// Survival: a prediction is a time, and two labels bound the true time from below and above.
impl Mean {
    /// Negative log likelihood of an accelerated failure time model. A likelihood
    /// is taken as at least 1e-12.
    ///
    /// # Errors
    /// Unless the scale is finite and above 0.
    pub fn aft(distribution: AftDistribution, scale: f64) -> Result<Self, Error> {
        Self::new(Formula::Aft { distribution, scale }).checked()
    }

    /// The share of predictions that lie within their bounds.
    pub fn interval_accuracy() -> Self {
        Self::new(Formula::WithinBounds)
    }
}

impl Mean {
    pub(crate) fn new(formula: Formula) -> Self {
        Self { formula, width: None, sums: WeightedMean::default() }
    }

    pub(crate) fn checked(self) -> Result<Self, Error> {
        self.formula.check().map(|()| self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.formula == other.formula && Width::agree(self.width, other.width)
    }
}

impl Metric for Mean {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self::new(self.formula.clone())
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows_for(self.formula.is_symmetric())? else { return Ok(()) };
        let domains = self.formula.domains(rows.width)?;
        rows.width.require_same(self.width)?;
        if self.formula.accepts_soft_labels() {
            rows.refuse_swapped_soft_labels()?;
        }
        let start = || (WeightedMean::default(), Vec::new(), Vec::new());
        let parts = rows.fold(domains, start, |(sums, buffer, terms), block| {
            self.formula.terms(block, buffer, terms).map(|()| sums.add_all(terms, block.weights))
        })?;
        parts.iter().for_each(|(sums, ..)| self.sums.merge(sums));
        self.width = Some(rows.width);
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other))?;
        self.width = self.width.or(other.width);
        self.sums.merge(&other.sums);
        Ok(())
    }

    fn compute(&self) -> f64 {
        match self.formula {
            Formula::Squared { root: true } | Formula::SquaredLog { .. } => {
                self.sums.value().sqrt()
            }
            _ => self.sums.value(),
        }
    }
}
