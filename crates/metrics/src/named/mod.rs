//! Metrics by XGBoost's names, for scoring a model. Each name resolves to one of the catalogue.

mod accumulator;
mod resolve;
mod text;

use boskage_tensor_core::Collective;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::{AftDistribution, Average, Batch, Error, Metric, stored};
pub use accumulator::Accumulator;

/// A metric as a parameter or a command line names it; parse one with `str::parse`.
///
/// Whether it is binary, multiclass, multi-label or by query follows from the shapes it is given.
/// A setting of `None` is one that the name left out, for a trainer to fill from its objective.
///
/// ```
/// use boskage_metrics::{NamedMetric, Scored, Solo};
/// use ndarray::array;
///
/// let metric: NamedMetric = "error@0.7".parse()?;
/// let (predictions, labels) = (array![[0.9], [0.6]], array![[1.0], [1.0]]);
/// assert_eq!(metric.evaluate(&Scored::new(predictions.view(), labels.view()), &Solo)?, 0.5);
/// # Ok::<(), boskage_metrics::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's name shows its fields")]
pub enum NamedMetric {
    /// `rmse`
    Rmse,
    /// `mse`
    Mse,
    /// `rmsle`; predictions are floored just above -1.
    Rmsle,
    /// `mae`
    Mae,
    /// `mape`
    Mape,
    /// `mphe[@slope]`, pseudo-Huber loss; the slope defaults to 1.
    Mphe { slope: Option<f32> },
    /// `quantile[@alpha:alpha...]`, pinball loss; no alphas mean the median.
    Quantile { alphas: Vec<f32> },
    /// `r2`
    R2,
    /// `explained_variance`
    ExplainedVariance,
    /// `pearson`
    Pearson,
    /// `spearman`
    Spearman,
    /// `gini`, the normalised Gini coefficient.
    Gini,
    /// `actual_over_expected`, the total of the labels over that of the predictions. It is best at
    /// 1, so it cannot guide early stopping.
    ActualOverExpected,
    /// `poisson-nloglik`
    PoissonNll,
    /// `gamma-nloglik`
    GammaNll,
    /// `tweedie-nloglik[@power]`; the power defaults to 1.5.
    TweedieNll { power: Option<f32> },
    /// `poisson-deviance`
    PoissonDeviance,
    /// `gamma-deviance`, with 1e-6 added to predictions and labels.
    GammaDeviance,
    /// `tweedie-deviance[@power]`; the power defaults to 1.5.
    TweedieDeviance { power: Option<f32> },
    /// `logloss`; probabilities are floored at 1e-16.
    LogLoss,
    /// `mlogloss`, the same under its multiclass name.
    MultiLogLoss,
    /// `brier`
    Brier,
    /// `ece[@bins]`, expected calibration error; 15 bins by default.
    CalibrationError { bins: usize },
    /// `error[@threshold]`; the threshold defaults to 0.5.
    Error { threshold: f32 },
    /// `merror`; predictions are a score for each class, or class numbers.
    MultiError,
    /// `accuracy[@threshold]`
    Accuracy { threshold: f32 },
    /// `top_k_accuracy[@k]`; `k` defaults to 2.
    TopKAccuracy { k: usize },
    /// `balanced_accuracy`
    BalancedAccuracy,
    /// `precision`, of the positive class or else the mean over classes. This and the next three
    /// take the endings `_micro`, `_macro` and `_weighted`.
    Precision { average: Option<Average> },
    /// `recall`
    Recall { average: Option<Average> },
    /// `f1`, or for another beta `f2`, `f0.5` and so on.
    FBeta { beta: f32, average: Option<Average> },
    /// `iou`
    Iou { average: Option<Average> },
    /// `mcc`
    Mcc,
    /// `kappa`
    Kappa,
    /// `auc`: classes are weighted by prevalence, labels equally, and queries scored apart.
    Auc,
    /// `aucpr`: the mean over classes, labels or queries.
    AucPr,
    /// `average_precision`, the mean over classes or labels.
    AveragePrecision,
    /// `ams@fraction`
    Ams { fraction: f32 },
    /// `ndcg[@k][-]`, with exponential gain. A query with no relevant row scores 1, or 0 with `-`.
    Ndcg { k: Option<usize>, minus: bool },
    /// `ndcg_linear[@k]`, as scikit-learn's: such a query scores 0.
    NdcgLinear { k: Option<usize> },
    /// `map[@k][-]`
    Map { k: Option<usize>, minus: bool },
    /// `pre[@k]`
    PrecisionAt { k: Option<usize> },
    /// `mrr[@k]`; a query with no relevant row scores 0.
    Mrr { k: Option<usize> },
    /// `cox-nloglik`
    CoxNll,
    /// `aft-nloglik[@distribution:scale]`; the noise defaults to `normal:1`.
    AftNll { noise: Option<(AftDistribution, f32)> },
    /// `interval-regression-accuracy`
    IntervalAccuracy,
}

impl NamedMetric {
    /// Whether a better model scores higher.
    pub fn higher_is_better(&self) -> bool {
        use NamedMetric::*;
        match self {
            Rmse | Mse | Rmsle | Mae | Mape | Mphe { .. } | Quantile { .. } => false,
            PoissonNll | GammaNll | TweedieNll { .. } | CoxNll | AftNll { .. } => false,
            PoissonDeviance | GammaDeviance | TweedieDeviance { .. } => false,
            LogLoss | MultiLogLoss | Brier | CalibrationError { .. } => false,
            Error { .. } | MultiError | ActualOverExpected => false,
            R2 | ExplainedVariance | Pearson | Spearman | Gini | IntervalAccuracy => true,
            Accuracy { .. } | TopKAccuracy { .. } | BalancedAccuracy | Mcc | Kappa => true,
            Precision { .. } | Recall { .. } | FBeta { .. } | Iou { .. } => true,
            Auc | AucPr | AveragePrecision | Ams { .. } => true,
            Ndcg { .. } | NdcgLinear { .. } | Map { .. } | PrecisionAt { .. } | Mrr { .. } => true,
        }
    }

    /// The value over the rows of all ranks, each of which must make the call.
    ///
    /// With no rows at all a loss is 0, and `ndcg` and `map` are 1, as in XGBoost.
    ///
    /// # Errors
    /// When the shapes or values do not suit the metric. If one rank's do not, every rank fails.
    pub fn evaluate(&self, input: &Scored<'_>, collective: &dyn Collective) -> Result<f64, Error> {
        let mut local = self.accumulator();
        let updated = local.update(input);
        if collective.ranks() == 1 {
            return updated.map(|()| local.compute());
        }
        Ok(stored::merge_ranks(updated.as_ref().map(|()| &local), collective, Ok)?.compute())
    }

    /// The same metric, for rows that come in batches.
    pub fn accumulator(&self) -> Accumulator {
        Accumulator::new(self.clone())
    }
}

/// A model's predictions for some rows, beside the truth.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scored<'a> {
    /// Rows x outputs, as the model predicts them: probabilities, means or times, not margins.
    pub predictions: ArrayView2<'a, f32>,
    /// Rows x label columns: one of class numbers for several classes, two for survival bounds.
    pub labels: ArrayView2<'a, f32>,
    /// One for each row, or for each query.
    pub weights: Option<&'a [f32]>,
    /// The number of rows in each query.
    pub group_sizes: Option<&'a [usize]>,
}

impl<'a> Scored<'a> {
    /// Rows of equal weight that belong to no query.
    pub fn new<'p: 'a, 'l: 'a>(
        predictions: ArrayView2<'p, f32>,
        labels: ArrayView2<'l, f32>,
    ) -> Self {
        let predictions = predictions.reborrow();
        let labels = labels.reborrow();
        Self { predictions, labels, weights: None, group_sizes: None }
    }

    /// Sets the weights, from a slice or an optional one.
    pub fn weights(self, weights: impl Into<Option<&'a [f32]>>) -> Self {
        Self { weights: weights.into(), ..self }
    }

    /// Sets the sizes of the queries, from a slice or an optional one.
    pub fn groups(self, sizes: impl Into<Option<&'a [usize]>>) -> Self {
        Self { group_sizes: sizes.into(), ..self }
    }

    /// The same rows, for any metric of the catalogue.
    pub fn batch(&self) -> Batch<'a> {
        let batch = Batch::predictions(self.predictions).labels(self.labels);
        let batch = self.weights.into_iter().fold(batch, Batch::weights);
        self.group_sizes.into_iter().fold(batch, Batch::groups)
    }
}
