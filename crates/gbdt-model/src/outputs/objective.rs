//! The objectives as plain data, which parameters and model files both hold.

use serde::{Deserialize, Serialize};

use crate::{AftDistribution, Link};

/// The loss that training minimises. It also decides what a model's predictions mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Objective {
    /// The mean of each target.
    SquaredError,
    /// Squared error of `ln(1 + y)`; labels exceed -1.
    SquaredLogError,
    /// Quadratic near the label and linear far from it.
    PseudoHuber {
        /// The residual at which the loss turns linear.
        slope: f32,
    },
    /// The median.
    AbsoluteError,
    /// One output for each quantile.
    Quantile {
        /// Ascending levels between 0 and 1.
        alphas: Vec<f32>,
    },
    /// The probability of the positive class, for each label column.
    Logistic,
    /// The logistic loss on labels that are shares between 0 and 1.
    LogisticRegression,
    /// The logistic loss, predicting log-odds.
    LogitRaw,
    /// The hinge loss, predicting 0 or 1.
    Hinge,
    /// The probability of each class; labels are class numbers from 0.
    Softmax {
        /// How many classes there are; 0 counts them from the training labels.
        classes: usize,
    },
    /// The mean of a count.
    Poisson,
    /// The mean of a positive amount.
    Gamma,
    /// The mean of an amount that is often zero.
    Tweedie {
        /// From 1 (Poisson) up to 2 (gamma).
        variance_power: f32,
    },
    /// The hazard ratio; a label is a time, negative when censored.
    Cox,
    /// The survival time; two label columns bound it from below and above.
    Aft {
        /// The distribution of the noise on the log of the time.
        distribution: AftDistribution,
        /// Its scale.
        scale: f32,
    },
    /// LambdaMART: scores that order the rows of each query group.
    Rank(RankGain),
    /// A loss supplied by the user; predictions are margins.
    Custom,
}

/// What swapping two rows of a query is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RankGain {
    /// The change in NDCG.
    Ndcg,
    /// The change in mean average precision.
    Map,
    /// The same for every pair.
    Pairwise,
}

impl Objective {
    /// XGBoost's name for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::SquaredError => "reg:squarederror",
            Self::SquaredLogError => "reg:squaredlogerror",
            Self::PseudoHuber { .. } => "reg:pseudohubererror",
            Self::AbsoluteError => "reg:absoluteerror",
            Self::Quantile { .. } => "reg:quantileerror",
            Self::Logistic => "binary:logistic",
            Self::LogisticRegression => "reg:logistic",
            Self::LogitRaw => "binary:logitraw",
            Self::Hinge => "binary:hinge",
            Self::Softmax { .. } => "multi:softprob",
            Self::Poisson => "count:poisson",
            Self::Gamma => "reg:gamma",
            Self::Tweedie { .. } => "reg:tweedie",
            Self::Cox => "survival:cox",
            Self::Aft { .. } => "survival:aft",
            Self::Rank(RankGain::Ndcg) => "rank:ndcg",
            Self::Rank(RankGain::Map) => "rank:map",
            Self::Rank(RankGain::Pairwise) => "rank:pairwise",
            Self::Custom => "custom",
        }
    }

    /// The link whose results metrics take: the predictions' own, but probabilities for log-odds.
    pub fn metric_link(&self) -> Link {
        if *self == Self::LogitRaw { Link::Sigmoid } else { self.link() }
    }

    /// Whether it tells a positive class from a negative one.
    pub fn has_two_classes(&self) -> bool {
        matches!(self, Self::Logistic | Self::LogitRaw | Self::Hinge)
    }
}
