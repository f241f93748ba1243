//! From margins to predictions, and back.

use serde::{Deserialize, Serialize};

use crate::Objective;
use boskage_tensor_core::math32::{self, exp};
use boskage_tensor_core::simd::Simd;

/// How a row's margins become its predictions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Link {
    /// The margin itself.
    Identity,
    /// The margins in ascending order, so that quantiles never cross.
    Sorted,
    /// `1 / (1 + e^-m)`.
    Sigmoid,
    /// Probabilities in proportion to `e^m`.
    Softmax,
    /// `e^m`.
    Exp,
    /// 1 for a positive margin, else 0.
    Step,
    /// The sigmoid of the margin times this factor (LightGBM's `sigmoid`).
    ScaledSigmoid(f32),
    /// `m * |m|` (LightGBM's `reg_sqrt`).
    SignedSquare,
    /// `ln(1 + e^m)` (LightGBM's `cross_entropy_lambda`).
    Softplus,
    /// `e^m - 1`, but not below 0: for labels with zeros that were fitted on the log scale.
    ExpMinusOne,
}

impl Objective {
    /// How this objective's margins become predictions.
    pub fn link(&self) -> Link {
        match self {
            Self::Quantile { .. } => Link::Sorted,
            Self::Logistic | Self::LogisticRegression => Link::Sigmoid,
            Self::Hinge => Link::Step,
            Self::Softmax { .. } => Link::Softmax,
            Self::Poisson | Self::Gamma | Self::Tweedie { .. } | Self::Cox | Self::Aft { .. } => {
                Link::Exp
            }
            Self::SquaredError
            | Self::SquaredLogError
            | Self::PseudoHuber { .. }
            | Self::AbsoluteError
            | Self::LogitRaw
            | Self::Rank(_)
            | Self::Custom => Link::Identity,
        }
    }
}

impl Link {
    /// Turns margins into predictions in place. Each row has `outputs` of them, side by side.
    pub fn apply(&self, margins: &mut [f32], outputs: usize) {
        Simd::detect().run(
            #[inline(always)]
            || self.transform(margins, outputs),
        );
    }

    #[inline(always)]
    fn transform(&self, margins: &mut [f32], outputs: usize) {
        match *self {
            Self::Identity => {}
            Self::Sorted => {
                margins.chunks_mut(outputs).for_each(|row| row.sort_unstable_by(f32::total_cmp));
            }
            Self::Sigmoid => map(margins, sigmoid),
            Self::Softmax => softmax(margins, outputs),
            Self::Exp => map(margins, exp),
            Self::ExpMinusOne => map(margins, |m| (exp(m) - 1.0).max(0.0)),
            Self::Step => map(margins, |m| f32::from(m > 0.0)),
            Self::ScaledSigmoid(scale) => map(margins, |m| sigmoid(scale * m)),
            Self::SignedSquare => map(margins, |m| m * m.abs()),
            Self::Softplus => {
                map(margins, |m| m.max(0.0) + ln(1.0 + f64::from(exp(-m.abs()))) as f32);
            }
        }
    }

    /// The margin that gives this prediction. For the links that lose information (a step, a
    /// sort, a softmax) it is the value itself, as it is for XGBoost's `base_score`.
    pub fn margin_of(&self, prediction: f64) -> f64 {
        let logit = || ln(prediction / (1.0 - prediction));
        match *self {
            Self::Identity | Self::Sorted | Self::Softmax | Self::Step => prediction,
            Self::Sigmoid => logit(),
            Self::ScaledSigmoid(scale) => logit() / f64::from(scale),
            Self::Exp => ln(prediction),
            Self::ExpMinusOne => ln(prediction + 1.0),
            Self::SignedSquare => prediction.abs().sqrt().copysign(prediction),
            Self::Softplus => prediction + ln(1.0 - f64::from(exp(-prediction as f32))),
        }
    }
}

/// Our portable logarithm, with the usual answers outside its domain.
fn ln(x: f64) -> f64 {
    match x as f32 {
        narrow if narrow.is_normal() && narrow > 0.0 => math32::ln(narrow).into(),
        0.0 => f64::NEG_INFINITY,
        f32::INFINITY => f64::INFINITY,
        _ => f64::NAN,
    }
}

#[inline(always)]
fn map(margins: &mut [f32], link: impl Fn(f32) -> f32) {
    for margin in margins {
        *margin = link(*margin);
    }
}

#[inline(always)]
fn sigmoid(margin: f32) -> f32 {
    1.0 / (1.0 + exp(-margin))
}

/// The largest margin, found among integers in the same order because that vectorises.
#[inline(always)]
pub fn largest(margins: &[f32]) -> f32 {
    let flip = |bits: i32| bits ^ ((bits >> 31).cast_unsigned() >> 1).cast_signed();
    let mut largest = i32::MIN;
    for margin in margins {
        largest = largest.max(flip(margin.to_bits().cast_signed()));
    }
    f32::from_bits(flip(largest).cast_unsigned())
}

/// Three passes, so that the costly one runs over whole vectors however few the classes are.
#[inline(always)]
fn softmax(margins: &mut [f32], classes: usize) {
    for row in margins.chunks_mut(classes) {
        let largest = largest(row);
        map(row, |margin| margin - largest);
    }
    map(margins, exp);
    for row in margins.chunks_mut(classes) {
        let total: f32 = row.iter().sum();
        map(row, |share| share / total);
    }
}
