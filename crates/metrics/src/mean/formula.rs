//! What each row contributes to a [`Mean`](super::Mean), and the inputs for which that is defined.

use boskage_tensor_core::math::{exp, ln, ln_1p, ln_gamma, pow};
use boskage_tensor_core::simd::vectorised;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::input::{Block, Domain, Domains, Width, argmax, whole};
use crate::{AftDistribution, Error, Scores};

/// A predicted mean that has underflowed to zero is taken as this.
const LEAST_MEAN: f64 = 1e-16;
/// Where the squared log objective floors its predictions.
const LEAST_BEFORE_LOG: f64 = -1.0 + 1e-6;

/// [`Terms::each_pair`] with the formula inline and its settings by value, so that it vectorises.
macro_rules! each_pair {
    ($rows:ident, |$p:ident, $y:ident| $term:expr) => {
        $rows.each_pair(
            #[inline(always)]
            move |$p, $y| $term,
        )
    };
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Formula {
    Squared { root: bool },
    SquaredLog { floored: bool },
    Absolute,
    Relative,
    PseudoHuber { slope: f64 },
    Pinball { quantiles: Vec<f64> },
    Deviance { power: f64, shift: f64 },
    Likelihood { power: f64 },
    LogLoss { scores: Scores, floor: f64 },
    Brier { scores: Scores },
    TopK { k: usize, misses: bool },
    Threshold { threshold: f64, misses: bool },
    ExactMatch { threshold: f64 },
    Aft { distribution: AftDistribution, scale: f64 },
    WithinBounds,
}

impl Formula {
    pub(super) fn check(&self) -> Result<(), Error> {
        match *self {
            Self::PseudoHuber { slope } => {
                require(slope.is_normal(), "the slope", slope, "finite and not 0")
            }
            Self::Pinball { ref quantiles } => {
                let valid =
                    !quantiles.is_empty() && Domain::SHARE.first_outside(quantiles).is_none();
                require(valid, "the list of quantiles", quantiles, "one or more from 0 to 1")
            }
            Self::Deviance { power, .. } => {
                let valid = power.is_finite() && (power <= 0.0 || power >= 1.0);
                require(valid, "the power", power, "at most 0 or at least 1")
            }
            Self::Likelihood { power } => {
                require((1.0..=2.0).contains(&power), "the power", power, "from 1 to 2")
            }
            Self::TopK { k, .. } => require(k > 0, "k", k, "at least 1"),
            Self::Threshold { threshold, .. } | Self::ExactMatch { threshold } => {
                require(threshold.is_finite(), "the threshold", threshold, "finite")
            }
            Self::Aft { scale, .. } => {
                require(scale.is_finite() && scale > 0.0, "the scale", scale, "finite and above 0")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn domains(&self, width: Width) -> Result<Domains, Error> {
        self.check_width(width)?;
        let class_or_share =
            if width.is_paired() { Domain::SHARE } else { Domain::labels_of(width) };
        let (predictions, labels) = match *self {
            Self::Squared { .. }
            | Self::Absolute
            | Self::Relative
            | Self::PseudoHuber { .. }
            | Self::Pinball { .. }
            | Self::Deviance { power: 0.0, .. } => (Domain::ANY, Domain::FINITE),
            Self::SquaredLog { floored: true } => (Domain::ANY, Domain::ABOVE_MINUS_ONE),
            Self::SquaredLog { .. } => (Domain::ABOVE_MINUS_ONE, Domain::ABOVE_MINUS_ONE),
            Self::Deviance { power: ..0.0, .. } => (Domain::POSITIVE, Domain::FINITE),
            Self::Deviance { power: ..2.0, .. } => (Domain::POSITIVE, Domain::NOT_NEGATIVE),
            Self::Deviance { shift: 0.0, .. } => (Domain::POSITIVE, Domain::POSITIVE),
            Self::Deviance { .. } | Self::Likelihood { .. } => {
                (Domain::UP_TO_INFINITY, Domain::NOT_NEGATIVE)
            }
            Self::LogLoss { scores, .. } | Self::Brier { scores } => {
                (scores.domain(), class_or_share)
            }
            Self::TopK { .. } if width.is_paired() => (Domain::CLASS_NUMBER, Domain::CLASS_NUMBER),
            Self::TopK { .. } | Self::Threshold { .. } => (Domain::ANY, class_or_share),
            Self::ExactMatch { .. } => (Domain::ANY, Domain::classes(2)),
            Self::Aft { .. } | Self::WithinBounds => {
                (Domain::UP_TO_INFINITY, Domain::UP_TO_INFINITY)
            }
        };
        Ok(Domains { predictions, labels })
    }

    pub(super) fn accepts_soft_labels(&self) -> bool {
        match *self {
            Self::LogLoss { scores, .. } | Self::Brier { scores } => {
                scores == Scores::Probabilities
            }
            Self::Threshold { .. } => true,
            _ => false,
        }
    }

    pub(super) fn is_symmetric(&self) -> bool {
        matches!(
            self,
            Self::Squared { .. }
                | Self::SquaredLog { .. }
                | Self::Absolute
                | Self::PseudoHuber { .. }
        )
    }

    fn check_width(&self, width: Width) -> Result<(), Error> {
        match self {
            Self::Pinball { quantiles } => width.require(
                width.predictions == width.labels * quantiles.len(),
                format_args!(
                    "a prediction for each label at each of {} quantiles",
                    quantiles.len()
                ),
            ),
            Self::TopK { k: 2.., .. } => {
                width.require(width.is_per_class(), "a score for each class and one label")
            }
            Self::LogLoss { .. } | Self::Brier { .. } | Self::TopK { .. } => {
                width.require_classes()
            }
            Self::Aft { .. } | Self::WithinBounds => width.require(
                width == Width { predictions: 1, labels: 2 },
                "one predicted time, and labels for its lower and upper bounds",
            ),
            _ => width.require_paired(),
        }
    }

    /// Leaves one term for each row in `terms`.
    pub(super) fn terms(
        &self,
        block: &Block<'_>,
        buffer: &mut Vec<f64>,
        terms: &mut Vec<f64>,
    ) -> Result<(), Error> {
        let Block { width, predictions, labels, .. } = *block;
        let mut rows = Terms { width, predictions, labels, terms };
        match *self {
            Self::Squared { .. } | Self::Deviance { power: 0.0, .. } => {
                each_pair!(rows, |p, y| square(y - p));
            }
            Self::SquaredLog { floored } => {
                let floor = if floored { LEAST_BEFORE_LOG } else { -1.0 };
                each_pair!(rows, |p, y| square(ln_1p(y) - ln_1p(p.max(floor))));
            }
            Self::Absolute => each_pair!(rows, |p, y| (y - p).abs()),
            Self::Relative => each_pair!(rows, |p, y| (y - p).abs() / y.abs().max(f64::EPSILON)),
            Self::PseudoHuber { slope } => each_pair!(rows, |p, y| pseudo_huber(y - p, slope)),
            Self::Pinball { ref quantiles } => rows.each_row(|p, y| pinball(p, y, quantiles)),
            Self::Deviance { power: 1.0, .. } => {
                each_pair!(rows, |p, y| 2.0 * (x_ln_y(y, y / p) - y + p));
            }
            Self::Deviance { power: 2.0, shift } => each_pair!(rows, |p, y| {
                let ratio = (y + shift) / (p + shift);
                2.0 * (ratio - 1.0 - ln(ratio))
            }),
            Self::Deviance { power, .. } => each_pair!(rows, |p, y| {
                let at_label = pow(y.max(0.0), 2.0 - power) / ((1.0 - power) * (2.0 - power));
                2.0 * (at_label + tweedie(p, y, power))
            }),
            Self::Likelihood { power: 1.0 } => {
                each_pair!(rows, |p, y| ln_gamma(y + 1.0) + p - y * ln(usable_mean(p)));
            }
            Self::Likelihood { power: 2.0 } => {
                each_pair!(rows, |p, y| y / usable_mean(p) + ln(p.max(LEAST_MEAN)));
            }
            Self::Likelihood { power } => {
                each_pair!(rows, |p, y| tweedie(usable_mean(p), y, power))
            }
            Self::LogLoss { scores, floor } => log_loss(rows, scores, floor),
            Self::Brier { scores } => {
                brier(Terms {
                    predictions: scores.probabilities(predictions, width, buffer),
                    ..rows
                });
            }
            Self::TopK { misses, .. } if width.is_paired() => {
                each_pair!(rows, |p, y| f64::from((p == y) != misses));
            }
            Self::TopK { k, misses } => {
                rows.each_row(|p, y| f64::from((place(p, whole(y[0]) as usize) < k) != misses));
            }
            Self::Threshold { threshold, misses } => {
                each_pair!(rows, |p, y| if (p > threshold) != misses { y } else { 1.0 - y });
            }
            Self::ExactMatch { threshold } => rows.each_row(|p, y| {
                f64::from(p.iter().zip(y).all(|(&p, &y)| f64::from(p > threshold) == y))
            }),
            Self::Aft { distribution, scale } => {
                check_bounds(block)?;
                rows.each_row(|p, y| distribution.loss(scale, p[0], y[0], y[1]));
            }
            Self::WithinBounds => {
                check_bounds(block)?;
                rows.each_row(|p, y| f64::from((y[0]..=y[1]).contains(&p[0])));
            }
        }
        Ok(())
    }
}

/// A block's values, and where its terms go.
struct Terms<'a> {
    width: Width,
    predictions: &'a [f64],
    labels: &'a [f64],
    terms: &'a mut Vec<f64>,
}

impl Terms<'_> {
    fn each_pair(&mut self, term: impl Fn(f64, f64) -> f64) {
        let Self { width, predictions, labels, .. } = *self;
        self.terms.resize(labels.len(), 0.0);
        let terms = self.terms.as_mut_slice();
        vectorised(
            #[inline(always)]
            move || {
                for ((out, &prediction), &label) in terms.iter_mut().zip(predictions).zip(labels) {
                    *out = term(prediction, label);
                }
            },
        );
        if width.labels > 1 {
            let rows = labels.len() / width.labels;
            let terms = &mut *self.terms;
            for row in 0..rows {
                let total: f64 = terms[row * width.labels..][..width.labels].iter().sum();
                terms[row] = total / width.labels as f64;
            }
            self.terms.truncate(rows);
        }
    }

    fn each_row(&mut self, term: impl Fn(&[f64], &[f64]) -> f64) {
        let predictions = self.predictions.chunks_exact(self.width.predictions);
        let rows = predictions.zip(self.labels.chunks_exact(self.width.labels));
        self.terms.clear();
        self.terms.extend(rows.map(|(predictions, labels)| term(predictions, labels)));
    }
}

fn log_loss(mut rows: Terms<'_>, scores: Scores, floor: f64) {
    match (scores, rows.width.is_paired()) {
        // Labels of 0 and 1 need one logarithm, not two; the bits are the same.
        (Scores::Probabilities, true)
            if Domain::classes(2).first_outside(rows.labels).is_none() =>
        {
            each_pair!(rows, |p, y| -ln((if y == 1.0 { p } else { 1.0 - p }).max(floor)));
        }
        (Scores::Probabilities, true) => {
            each_pair!(rows, |p, y| -(y * ln(p.max(floor)) + (1.0 - y) * ln((1.0 - p).max(floor))));
        }
        (Scores::Logits, true) => {
            each_pair!(rows, |logit, y| (logit.max(0.0) - y * logit) + ln_1p(exp(-logit.abs())));
        }
        (Scores::Probabilities, false) => {
            rows.each_row(|p, y| p[whole(y[0]) as usize].max(floor));
            vectorised(
                #[inline(always)]
                || {
                    for term in rows.terms.iter_mut() {
                        *term = -ln(*term);
                    }
                },
            );
        }
        (Scores::Logits, false) => rows.each_row(|logits, y| {
            let greatest = logits[argmax(logits)];
            let total: f64 = logits.iter().map(|logit| exp(logit - greatest)).sum();
            ln(total) + (greatest - logits[whole(y[0]) as usize])
        }),
    }
}

fn brier(mut rows: Terms<'_>) {
    if rows.width.is_paired() {
        return each_pair!(rows, |p, y| square(y - p));
    }
    // Two columns then score as their second alone does.
    let scale = if rows.width.predictions == 2 { 0.5 } else { 1.0 };
    rows.each_row(|p, y| {
        let errors = (0..).zip(p).map(|(class, p)| square(f64::from(class == whole(y[0])) - p));
        scale * errors.sum::<f64>()
    });
}

fn check_bounds(block: &Block<'_>) -> Result<(), Error> {
    for (row, &[lower, upper]) in block.rows.clone().zip(block.labels.as_chunks().0) {
        if lower > upper || lower.is_infinite() {
            let expected = format!("finite and at most the upper bound, {upper}");
            return Err(Error::Value { what: "lower bound", row, value: lower, expected });
        }
    }
    Ok(())
}

/// How many classes come before this one.
#[inline(always)]
fn place(scores: &[f64], class: usize) -> usize {
    let own = scores[class];
    let ahead = |(other, &score): (usize, &f64)| (score > own) | (score == own) & (other < class);
    scores.iter().enumerate().map(|entry| usize::from(ahead(entry))).sum()
}

fn pinball(predictions: &[f64], labels: &[f64], quantiles: &[f64]) -> f64 {
    let mut total = 0.0;
    for (predictions, quantile) in predictions.chunks_exact(labels.len()).zip(quantiles) {
        for (p, y) in predictions.iter().zip(labels) {
            total += (quantile * (y - p)).max((quantile - 1.0) * (y - p));
        }
    }
    total / predictions.len() as f64
}

/// slope^2 (sqrt(1 + (residual / slope)^2) - 1), in a form that does not cancel near zero.
#[inline(always)]
fn pseudo_huber(residual: f64, slope: f64) -> f64 {
    let loss = square(residual) / (1.0 + (1.0 + square(residual / slope)).sqrt());
    if loss.is_nan() { f64::INFINITY } else { loss }
}

/// The part of the Tweedie negative log likelihood that depends on the prediction.
#[inline(always)]
fn tweedie(p: f64, y: f64, power: f64) -> f64 {
    pow(p, 1.0 - power) * (p / (2.0 - power) - y / (1.0 - power))
}

/// Keeps a mean that underflowed or overflowed from turning a loss into NaN.
#[inline(always)]
fn usable_mean(p: f64) -> f64 {
    p.clamp(LEAST_MEAN, f64::MAX)
}

#[inline(always)]
fn x_ln_y(x: f64, y: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x * ln(y) }
}

#[inline(always)]
fn square(x: f64) -> f64 {
    x * x
}
