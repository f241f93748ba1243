//! What training minimises.

mod aft;
mod cox;
mod custom;
mod intercept;
mod kind;
mod labels;
mod quantile;
mod rank;
mod source;
mod weights;

use boskage_metrics::NamedMetric;

use crate::device::Loss;
use crate::model::Link;
use crate::params::Settings;
pub use boskage_metrics::AftDistribution;
pub use custom::CustomObjective;
pub use kind::{Objective, RankGain};
pub(crate) use quantile::Quantiles;
pub(crate) use source::{Rows, Source};
pub(crate) use weights::Weights;

impl Objective {
    /// How many margins a row has.
    pub(crate) fn outputs(&self, label_columns: usize) -> usize {
        match self {
            Self::Softmax { classes } => *classes,
            Self::Quantile { alphas } => alphas.len(),
            Self::Aft { .. } => 1,
            _ => label_columns,
        }
    }

    /// The loss of one output, if a device can evaluate it.
    fn loss(&self, output: usize, settings: &Settings) -> Option<Loss> {
        Some(match self {
            Self::SquaredError => Loss::SquaredError,
            Self::SquaredLogError => Loss::SquaredLogError,
            Self::PseudoHuber { slope } => Loss::PseudoHuber { slope: *slope },
            Self::AbsoluteError | Self::Quantile { .. } => {
                Loss::Quantile { alpha: self.quantile(output)? }
            }
            Self::Logistic | Self::LogisticRegression | Self::LogitRaw => Loss::Logistic,
            Self::Hinge => Loss::Hinge,
            Self::Softmax { .. } => Loss::Softmax,
            Self::Poisson => Loss::Poisson { caution: self.max_delta_step(settings) as f32 },
            Self::Gamma => Loss::Tweedie { power: 2.0 },
            Self::Tweedie { variance_power } => Loss::Tweedie { power: *variance_power },
            Self::Cox | Self::Aft { .. } | Self::Rank(_) | Self::Custom => return None,
        })
    }

    /// The quantile that an output predicts, if it predicts one.
    pub(crate) fn quantile(&self, output: usize) -> Option<f32> {
        match self {
            Self::AbsoluteError => Some(0.5),
            Self::Quantile { alphas } => Some(alphas[output]),
            _ => None,
        }
    }

    pub(crate) fn max_delta_step(&self, settings: &Settings) -> f64 {
        settings.max_delta_step.unwrap_or(if *self == Self::Poisson { 0.7 } else { 0.0 })
    }

    /// The metric that evaluation uses unless told another.
    pub fn default_metric(&self) -> Option<NamedMetric> {
        Some(self.complete_metric(match self {
            Self::SquaredError | Self::LogisticRegression => NamedMetric::Rmse,
            Self::SquaredLogError => NamedMetric::Rmsle,
            Self::PseudoHuber { .. } => NamedMetric::Mphe { slope: None },
            Self::AbsoluteError => NamedMetric::Mae,
            Self::Quantile { .. } => NamedMetric::Quantile { alphas: Vec::new() },
            Self::Logistic | Self::LogitRaw => NamedMetric::LogLoss,
            Self::Hinge => NamedMetric::Error { threshold: 0.5 },
            Self::Softmax { .. } => NamedMetric::MultiLogLoss,
            Self::Poisson => NamedMetric::PoissonNll,
            Self::Gamma => NamedMetric::GammaDeviance,
            Self::Tweedie { .. } => NamedMetric::TweedieNll { power: None },
            Self::Cox => NamedMetric::CoxNll,
            Self::Aft { .. } => NamedMetric::AftNll { noise: None },
            Self::Rank(RankGain::Map) => NamedMetric::Map { k: Some(32), minus: false },
            Self::Rank(_) => NamedMetric::Ndcg { k: Some(32), minus: false },
            Self::Custom => return None,
        }))
    }

    /// Gives `metric` this objective's values where its name left them open.
    pub fn complete_metric(&self, mut metric: NamedMetric) -> NamedMetric {
        match (&mut metric, self) {
            (NamedMetric::Mphe { slope: open @ None }, Self::PseudoHuber { slope }) => {
                *open = Some(*slope);
            }
            (NamedMetric::TweedieNll { power: open @ None }, Self::Tweedie { variance_power }) => {
                *open = Some(*variance_power);
            }
            (NamedMetric::AftNll { noise: open @ None }, Self::Aft { distribution, scale }) => {
                *open = Some((*distribution, *scale));
            }
            (NamedMetric::Quantile { alphas: open }, Self::Quantile { alphas })
                if open.is_empty() =>
            {
                open.clone_from(alphas);
            }
            _ => {}
        }
        metric
    }

    /// The link whose results metrics take: the predictions' own, but probabilities for log-odds.
    pub fn metric_link(&self) -> Link {
        if *self == Self::LogitRaw { Link::Sigmoid } else { self.link() }
    }

    /// Whether it tells a positive class from a negative one.
    pub fn has_two_classes(&self) -> bool {
        matches!(self, Self::Logistic | Self::LogitRaw | Self::Hinge)
    }

    /// Whether `metric` takes the rows' groups as queries. Groups that only keep a hold-out honest
    /// are no queries to take an area within.
    pub(crate) fn scores_by_query(&self, metric: &NamedMetric) -> bool {
        matches!(self, Self::Rank(_)) || !is_area(metric)
    }

    /// Whether `metric` takes margins, because probabilities near 0 and 1 tie in `f32`.
    pub(crate) fn scores_margins(&self, metric: &NamedMetric) -> bool {
        self.has_two_classes() && is_area(metric)
    }
}

/// Whether `metric` is an area under a curve, which depends only on the order of the scores.
fn is_area(metric: &NamedMetric) -> bool {
    matches!(metric, NamedMetric::Auc | NamedMetric::AucPr | NamedMetric::AveragePrecision)
}
