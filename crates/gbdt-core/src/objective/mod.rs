//! What training minimises.

mod aft;
mod check;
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

use boskage_metrics::NamedMetric;

use crate::device::Loss;
use crate::params::Settings;
pub use boskage_gbdt_model::{Objective, RankGain};
pub use boskage_metrics::AftDistribution;
pub(crate) use check::{built_in, check};
pub use custom::CustomObjective;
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

/// The metric that evaluation uses unless told another.
pub(crate) fn default_metric(objective: &Objective) -> Option<NamedMetric> {
    Some(complete_metric(
        objective,
        match objective {
            Objective::SquaredError | Objective::LogisticRegression => NamedMetric::Rmse,
            Objective::SquaredLogError => NamedMetric::Rmsle,
            Objective::PseudoHuber { .. } => NamedMetric::Mphe { slope: None },
            Objective::AbsoluteError => NamedMetric::Mae,
            Objective::Quantile { .. } => NamedMetric::Quantile { alphas: Vec::new() },
            Objective::Logistic | Objective::LogitRaw => NamedMetric::LogLoss,
            Objective::Hinge => NamedMetric::Error { threshold: 0.5 },
            Objective::Softmax { .. } => NamedMetric::MultiLogLoss,
            Objective::Poisson => NamedMetric::PoissonNll,
            Objective::Gamma => NamedMetric::GammaDeviance,
            Objective::Tweedie { .. } => NamedMetric::TweedieNll { power: None },
            Objective::Cox => NamedMetric::CoxNll,
            Objective::Aft { .. } => NamedMetric::AftNll { noise: None },
            Objective::Rank(RankGain::Map) => NamedMetric::Map { k: Some(32), minus: false },
            Objective::Rank(_) => NamedMetric::Ndcg { k: Some(32), minus: false },
            _ => return None,
        },
    ))
}

/// Gives `metric` this objective's values where its name left them open.
pub(crate) fn complete_metric(objective: &Objective, mut metric: NamedMetric) -> NamedMetric {
    match (&mut metric, objective) {
        (NamedMetric::Mphe { slope: open @ None }, Objective::PseudoHuber { slope }) => {
            *open = Some(*slope);
        }
        (
            NamedMetric::TweedieNll { power: open @ None }
            | NamedMetric::TweedieDeviance { power: open @ None },
            Objective::Tweedie { variance_power },
        ) => {
            *open = Some(*variance_power);
        }
        (NamedMetric::AftNll { noise: open @ None }, Objective::Aft { distribution, scale }) => {
            *open = Some((*distribution, *scale));
        }
        (NamedMetric::Quantile { alphas: open }, Objective::Quantile { alphas })
            if open.is_empty() =>
        {
            open.clone_from(alphas);
        }
        _ => {}
    }
    metric
}

/// Whether `metric` takes the rows' groups as queries. Groups that only keep a hold-out honest
/// are no queries to take an area within.
pub(crate) fn scores_by_query(objective: &Objective, metric: &NamedMetric) -> bool {
    matches!(objective, Objective::Rank(_)) || !is_area(metric)
}

/// Whether `metric` takes margins, because probabilities near 0 and 1 tie in `f32`.
pub(crate) fn scores_margins(objective: &Objective, metric: &NamedMetric) -> bool {
    objective.has_two_classes() && is_area(metric)
}

/// Whether `metric` is an area under a curve, which depends only on the order of the scores.
fn is_area(metric: &NamedMetric) -> bool {
    matches!(metric, NamedMetric::Auc | NamedMetric::AucPr | NamedMetric::AveragePrecision)
}
