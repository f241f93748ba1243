//! What training minimises.

mod aft;

mod cox;
mod custom;
mod intercept;
mod labels;
mod quantile;
mod rank;
mod scale;
mod source;
mod statistics;
mod weights;

use crate::device::Loss;
use crate::params::Settings;
pub use boskage_gbdt_model::{Objective, RankGain};
pub use boskage_metrics::AftDistribution;

pub use custom::CustomObjective;
pub(crate) use custom::check_pairs;
pub(crate) use intercept::intercepts;
pub(crate) use labels::{check_labels, completed};
pub(crate) use quantile::Quantiles;
pub(crate) use scale::{hessian_scale, typical_slope};
pub(crate) use source::{GradientSource, LossInputs};
pub(crate) use weights::Weights;

/// XGBoost's default `max_delta_step` for counts.
const POISSON_MAX_STEP: f64 = 0.7;
/// The largest step that Newton's method takes at variance power 1.5. Nearer to 1 or 2 it has no
/// bound, and overshoots when labels differ by orders of magnitude.
const TWEEDIE_MAX_STEP: f64 = 2.0;

/// How many margins a row has.
pub(crate) fn outputs(objective: &Objective, label_columns: usize) -> usize {
    match objective {
        Objective::Softmax { classes } => *classes,
        Objective::Quantile { alphas } => alphas.len(),
        Objective::Aft { .. } => 1,
        _ => label_columns,
    }
}

/// The loss of one output, if a device can evaluate it.
fn loss(objective: &Objective, output: usize, settings: &Settings) -> Option<Loss> {
    Some(match objective {
        Objective::SquaredError => Loss::SquaredError,
        Objective::SquaredLogError if settings.scale_free => Loss::ScaleFreeLogError,
        Objective::SquaredLogError => Loss::SquaredLogError,
        Objective::PseudoHuber { slope } if settings.scale_free => {
            Loss::ScaleFreeHuber { slope: *slope }
        }
        Objective::PseudoHuber { slope } => Loss::PseudoHuber { slope: *slope },
        Objective::AbsoluteError | Objective::Quantile { .. } => {
            Loss::Quantile { alpha: quantile(objective, output)? }
        }
        Objective::Logistic | Objective::LogisticRegression | Objective::LogitRaw => Loss::Logistic,
        Objective::Hinge => Loss::Hinge,
        Objective::Softmax { .. } => Loss::Softmax,
        Objective::Poisson => {
            Loss::Poisson { max_delta_step: max_delta_step(objective, settings) as f32 }
        }
        Objective::Gamma => Loss::Tweedie { power: 2.0 },
        Objective::Tweedie { variance_power } => Loss::Tweedie { power: *variance_power },
        _ => return None,
    })
}

/// The quantile that an output predicts, if it predicts one.
pub(crate) fn quantile(objective: &Objective, output: usize) -> Option<f32> {
    match objective {
        Objective::AbsoluteError => Some(0.5),
        Objective::Quantile { alphas } => Some(alphas[output]),
        _ => None,
    }
}

pub(crate) fn max_delta_step(objective: &Objective, settings: &Settings) -> f64 {
    settings.max_delta_step.unwrap_or(match objective {
        Objective::Poisson => POISSON_MAX_STEP,
        Objective::Gamma | Objective::Tweedie { .. } if settings.scale_free => TWEEDIE_MAX_STEP,
        _ => 0.0,
    })
}
