//! The objectives that have names, and the ranges of their values.

use std::fmt::Debug;

use crate::{AftDistribution, Error, Objective, RankGain, Result};

/// Each class costs a tree a round, so more than this is a mistaken label column.
pub(crate) const MAX_CLASSES: usize = 1 << 16;

/// Every objective that has a name, with XGBoost's default values.
pub(crate) fn built_in() -> [Objective; 18] {
    [
        Objective::SquaredError,
        Objective::SquaredLogError,
        Objective::PseudoHuber { slope: 1.0 },
        Objective::AbsoluteError,
        Objective::Quantile { alphas: Vec::new() },
        Objective::Logistic,
        Objective::LogisticRegression,
        Objective::LogitRaw,
        Objective::Hinge,
        Objective::Softmax { classes: 0 },
        Objective::Poisson,
        Objective::Gamma,
        Objective::Tweedie { variance_power: 1.5 },
        Objective::Cox,
        Objective::Aft { distribution: AftDistribution::Normal, scale: 1.0 },
        Objective::Rank(RankGain::Ndcg),
        Objective::Rank(RankGain::Map),
        Objective::Rank(RankGain::Pairwise),
    ]
}

/// Checks the objective's own values against their ranges.
pub(crate) fn check(objective: &Objective) -> Result<()> {
    let is_positive = |value: &f32| *value > 0.0 && value.is_finite();
    let (name, value, expected): (_, &dyn Debug, _) = match objective {
        Objective::PseudoHuber { slope } if !is_positive(slope) => {
            ("huber_slope", slope, "a positive number")
        }
        Objective::Aft { scale, .. } if !is_positive(scale) => {
            ("aft_loss_distribution_scale", scale, "a positive number")
        }
        Objective::Tweedie { variance_power } if !(1.0..2.0).contains(variance_power) => {
            ("tweedie_variance_power", variance_power, "a number from 1 to below 2")
        }
        Objective::Softmax { classes } if *classes == 1 || *classes > MAX_CLASSES => {
            ("num_class", classes, "a number from 2 to 65536")
        }
        Objective::Quantile { alphas }
            if alphas.is_empty()
                || !alphas.is_sorted_by(|a, b| a < b)
                || !alphas.iter().all(|alpha| (0.0..=1.0).contains(alpha)) =>
        {
            ("quantile_alpha", alphas, "ascending numbers from 0 to 1, such as 0.1,0.5,0.9")
        }
        _ => return Ok(()),
    };
    Err(Error::BadParam { name, value: format!("{value:?}"), expected: expected.to_owned() })
}
