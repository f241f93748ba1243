//! What training minimises.

mod intercept;
mod kind;
mod labels;

use std::borrow::Cow;

use boskage_metrics::NamedMetric;

use crate::Targets;
use crate::device::Loss;
use crate::model::Link;
use crate::params::Settings;
pub use boskage_metrics::AftDistribution;
pub use kind::{Objective, RankGain};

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
    pub(crate) fn loss(&self, output: usize, settings: &Settings) -> Option<Loss> {
        Some(match self {
            Self::SquaredError => Loss::SquaredError,
            Self::SquaredLogError => Loss::SquaredLogError,
            Self::PseudoHuber { slope } => Loss::PseudoHuber { slope: *slope },
            Self::AbsoluteError => Loss::Quantile { alpha: 0.5 },
            Self::Quantile { alphas } => Loss::Quantile { alpha: alphas[output] },
            Self::Logistic | Self::LogisticRegression | Self::LogitRaw => Loss::Logistic,
            Self::Hinge => Loss::Hinge,
            Self::Softmax { .. } => Loss::Softmax,
            Self::Poisson => Loss::Poisson { caution: self.max_delta_step(settings) as f32 },
            Self::Gamma => Loss::Tweedie { power: 2.0 },
            Self::Tweedie { variance_power } => Loss::Tweedie { power: *variance_power },
            Self::Cox | Self::Aft { .. } | Self::Rank(_) | Self::Custom => return None,
        })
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
}

/// The weights that the loss sees: the rows' own, with `scale_pos_weight` multiplied in.
pub(crate) fn loss_weights<'a>(targets: &'a Targets<'_>, positive: f32) -> Option<Cow<'a, [f32]>> {
    if positive == 1.0 {
        return targets.weights().map(Cow::Borrowed);
    }
    let own = |row: usize| targets.weights().map_or(1.0, |weights| weights[row]);
    let weight = |(row, &label)| if label == 1.0 { own(row) * positive } else { own(row) };
    Some(targets.labels().column(0).iter().enumerate().map(weight).collect())
}
