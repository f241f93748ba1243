//! Areas under curves.

use std::ops::Range;

use boskage_tensor_core::math::ln_1p;
use serde::{Deserialize, Serialize};

use crate::error::mismatch_unless;
use crate::{Average, Batch, Curves, Error, Metric, Scores};

/// The area under a ROC or precision-recall curve. It is exact unless [`binned`](Self::binned).
///
/// With a score for each class, each class is set against the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Area {
    shape: Shape,
    average: Average,
    curves: Curves,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shape {
    Roc,
    PrecisionSteps,
    PrecisionInterpolated,
}

impl Area {
    /// The chance that a positive row outscores a negative one, a tie counting half.
    pub fn roc_auc() -> Self {
        Self::new(Shape::Roc)
    }

    /// The mean precision at the threshold of each positive row, as scikit-learn defines it.
    pub fn average_precision() -> Self {
        Self::new(Shape::PrecisionSteps)
    }

    /// The area under the precision-recall curve with counts interpolated linearly between
    /// thresholds, as XGBoost's `aucpr`. NaN unless both classes occur.
    pub fn pr_auc() -> Self {
        Self::new(Shape::PrecisionInterpolated)
    }

    /// How the areas of several classes or labels are combined; [`Average::Macro`] by default.
    pub fn average(self, average: Average) -> Self {
        Self { average, ..self }
    }

    /// A fresh metric that takes constant memory, by treating scores in one bin as tied.
    ///
    /// # Errors
    /// As [`Curves::binned`].
    pub fn binned(self, bins: usize, scores: Scores) -> Result<Self, Error> {
        Ok(Self { curves: Curves::binned(bins, scores)?, ..self })
    }

    fn new(shape: Shape) -> Self {
        Self { shape, average: Average::Macro, curves: Curves::exact() }
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        (self.shape, self.average) == (other.shape, other.average)
            && self.curves.fits(&other.curves)
    }

    /// The area of some columns, pooled, and the weight of their positives.
    fn area_and_support(&self, columns: Range<usize>) -> (f64, f64) {
        let mut integral = Integral::new(self.shape);
        self.curves.walk(
            columns,
            #[inline(always)]
            |_, positives, negatives| integral.extend(positives, negatives),
        );
        (integral.area(), integral.positives)
    }
}

impl Metric for Area {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self { curves: self.curves.fresh(), ..*self }
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.curves.update(batch)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other))?;
        self.curves.merge(&other.curves)
    }

    fn compute(&self) -> f64 {
        let columns = 0..self.curves.columns();
        match self.average {
            Average::Micro => self.area_and_support(columns).0,
            average => average.combine(columns.map(|at| self.area_and_support(at..at + 1))),
        }
    }
}

/// The area so far, as a curve's points arrive from the greatest threshold down.
pub(crate) struct Integral {
    shape: Shape,
    total: f64,
    positives: f64,
    negatives: f64,
}

impl Integral {
    pub(crate) fn new(shape: Shape) -> Self {
        Self { shape, total: 0.0, positives: 0.0, negatives: 0.0 }
    }

    /// Moves on to the point with these true and false positives.
    #[inline(always)]
    pub(crate) fn extend(&mut self, positives: f64, negatives: f64) {
        let more_positives = positives - self.positives;
        let more_negatives = negatives - self.negatives;
        self.total += match self.shape {
            Shape::Roc => more_negatives * (positives + self.positives),
            Shape::PrecisionSteps => more_positives * positives / (positives + negatives),
            Shape::PrecisionInterpolated if more_positives == 0.0 => 0.0,
            Shape::PrecisionInterpolated => {
                // Precision starts at the last point's and tends to that of the new rows alone.
                let before = self.positives + self.negatives;
                let more = more_positives + more_negatives;
                let limit = more_positives / more;
                let growth = if before > 0.0 { ln_1p(more / before) } else { 0.0 };
                limit * (more_positives + (self.positives - limit * before) * growth)
            }
        };
        (self.positives, self.negatives) = (positives, negatives);
    }

    pub(crate) fn area(&self) -> f64 {
        match self.shape {
            Shape::Roc => self.total / (2.0 * self.positives * self.negatives),
            Shape::PrecisionInterpolated if self.negatives == 0.0 => f64::NAN,
            Shape::PrecisionSteps | Shape::PrecisionInterpolated => self.total / self.positives,
        }
    }
}
