//! The noise of accelerated failure time models, shared by their metric and their objective.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use serde::{Deserialize, Serialize};

use crate::math::{erfc, exp, ln};

/// The distribution of `z = (ln time - ln prediction) / scale`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AftDistribution {
    /// Log-normal times.
    #[default]
    Normal,
    /// Log-logistic times.
    Logistic,
    /// Weibull times.
    Extreme,
}

impl AftDistribution {
    /// Each distribution with its name in XGBoost.
    pub const NAMES: [(&str, Self); 3] =
        [("normal", Self::Normal), ("logistic", Self::Logistic), ("extreme", Self::Extreme)];

    /// The density; zero at either infinity.
    #[inline]
    pub fn pdf(self, z: f64) -> f64 {
        match self {
            Self::Normal => 0.5 * FRAC_1_SQRT_2 * FRAC_2_SQRT_PI * exp(-0.5 * z * z),
            Self::Logistic => {
                let odds = exp(-z.abs());
                odds / ((1.0 + odds) * (1.0 + odds))
            }
            Self::Extreme if z == f64::INFINITY => 0.0,
            Self::Extreme => exp(z - exp(z)),
        }
    }

    /// The probability of `z` or less.
    #[inline]
    pub fn cdf(self, z: f64) -> f64 {
        match self {
            Self::Normal | Self::Logistic => self.survival(-z),
            // 1 - e^-h loses its digits for a small hazard h; the series keeps them.
            Self::Extreme => match exp(z) {
                h if h < 1e-4 => h * (1.0 - h / 2.0 * (1.0 - h / 3.0 * (1.0 - h / 4.0))),
                h => 1.0 - exp(-h),
            },
        }
    }

    /// The probability of more than `z`, accurate far into the upper tail.
    #[inline]
    pub fn survival(self, z: f64) -> f64 {
        match self {
            Self::Normal => 0.5 * erfc(z * FRAC_1_SQRT_2),
            Self::Logistic => 1.0 / (1.0 + exp(z)),
            Self::Extreme => exp(-exp(z)),
        }
    }

    /// The probability between two values, taken from the tail that keeps more digits.
    #[inline]
    pub fn between(self, lower: f64, upper: f64) -> f64 {
        if lower > 0.0 {
            self.survival(lower) - self.survival(upper)
        } else {
            self.cdf(upper) - self.cdf(lower)
        }
    }

    /// The negative log likelihood of a time between two bounds, which are equal if it is known.
    pub fn loss(self, scale: f64, predicted: f64, lower: f64, upper: f64) -> f64 {
        let centre = ln(predicted.clamp(f64::MIN_POSITIVE, f64::MAX));
        let z = |time| (ln(time) - centre) / scale;
        let likelihood = if lower == upper {
            self.pdf(z(lower)) / (scale * lower)
        } else {
            self.between(z(lower), z(upper))
        };
        -ln(likelihood.max(1e-12))
    }
}
