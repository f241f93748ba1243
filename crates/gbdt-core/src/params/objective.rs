//! The objectives that have names, the values inside them, and their metrics.

use std::fmt::Debug;

use super::Settings;
use crate::{AftDistribution, Error, NamedMetric, Objective, RankGain, Result};

/// Each class costs a tree a round, so more than this is a mistaken label column.
pub(crate) const MAX_CLASSES: usize = 1 << 16;

/// Every objective that has a name, with XGBoost's default values.
pub(super) fn built_in() -> [Objective; 18] {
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
fn check(objective: &Objective) -> Result<()> {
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
    Err(Error::bad_param(name, format!("{value:?}"), expected))
}

impl Settings {
    /// `objective` with the values of its own parameters, such as `huber_slope`, filled in and
    /// checked.
    pub(crate) fn applied_to(&self, objective: &Objective) -> Result<Objective> {
        fn fold<T: Clone>(field: &mut T, given: &Option<T>) {
            if let Some(given) = given {
                field.clone_from(given);
            }
        }
        self.refuse_unused_by(objective)?;
        let mut objective = objective.clone();
        match &mut objective {
            Objective::Softmax { classes } => fold(classes, &self.num_class.filter(|&n| n > 0)),
            Objective::PseudoHuber { slope } => fold(slope, &self.huber_slope),
            Objective::Quantile { alphas } => fold(alphas, &self.quantile_alpha),
            Objective::Tweedie { variance_power } => {
                fold(variance_power, &self.tweedie_variance_power);
            }
            Objective::Aft { distribution, scale } => {
                fold(distribution, &self.aft_loss_distribution);
                fold(scale, &self.aft_loss_distribution_scale);
            }
            _ => {}
        }
        check(&objective).map(|()| objective)
    }

    /// With the values inside the objective also under their own names.
    pub(super) fn with_objective_values(&self) -> Self {
        let mut settings = self.clone();
        let Some(objective) = &self.objective else { return settings };
        let names: &[&str] = match objective.clone() {
            Objective::Softmax { classes: classes @ 1.. } => {
                settings.num_class = Some(classes);
                &["num_class"]
            }
            Objective::PseudoHuber { slope } => {
                settings.huber_slope = Some(slope);
                &["huber_slope"]
            }
            Objective::Quantile { alphas } => {
                settings.quantile_alpha = Some(alphas);
                &["quantile_alpha"]
            }
            Objective::Tweedie { variance_power } => {
                settings.tweedie_variance_power = Some(variance_power);
                &["tweedie_variance_power"]
            }
            Objective::Aft { distribution, scale } => {
                settings.aft_loss_distribution = Some(distribution);
                settings.aft_loss_distribution_scale = Some(scale);
                &["aft_loss_distribution", "aft_loss_distribution_scale"]
            }
            _ => &[],
        };
        if !built_in().contains(objective) {
            settings.given.extend(names);
        }
        settings
    }
}

/// The metric that evaluation uses unless told another.
pub(crate) fn default_metric(objective: &Objective) -> Option<NamedMetric> {
    let metric = match objective {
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
    };
    Some(complete_metric(objective, metric))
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
