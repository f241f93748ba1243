//! The values that a formula is defined for.

use std::fmt;

use boskage_tensor_core::math::exp;
use boskage_tensor_core::simd::vectorised;
use serde::{Deserialize, Serialize};

use super::Width;

const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// What a classifier's predictions are. It is declared, never guessed from their range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scores {
    /// From 0 to 1.
    Probabilities,
    /// Log-odds, or for several classes the inputs of a softmax.
    Logits,
}

impl Scores {
    pub(crate) fn domain(self) -> Domain {
        match self {
            Self::Probabilities => Domain::SHARE,
            Self::Logits => Domain::FINITE,
        }
    }

    pub(crate) fn probabilities<'a>(
        self,
        scores: &'a [f64],
        width: Width,
        buffer: &'a mut Vec<f64>,
    ) -> &'a [f64] {
        if self == Self::Probabilities {
            return scores;
        }
        buffer.clear();
        if width.is_paired() {
            buffer.extend(scores.iter().map(|&logit| 1.0 / (1.0 + exp(-logit))));
            return buffer;
        }
        for logits in scores.chunks(width.predictions) {
            let start = buffer.len();
            let greatest = logits[argmax(logits)];
            buffer.extend(logits.iter().map(|logit| exp(logit - greatest)));
            let total: f64 = buffer[start..].iter().sum();
            buffer[start..].iter_mut().for_each(|share| *share /= total);
        }
        buffer
    }
}

/// The position of the greatest score; the first, if several tie.
#[inline(always)]
pub(crate) fn argmax(scores: &[f64]) -> usize {
    let mut best = 0;
    let mut greatest = f64::NEG_INFINITY;
    for (class, &score) in scores.iter().enumerate() {
        (best, greatest) = if score > greatest { (class, score) } else { (best, greatest) };
    }
    best
}

/// A value known to be a small whole number. Unlike `as`, this vectorises.
#[inline(always)]
pub(crate) fn whole(value: f64) -> u32 {
    (value + TWO_TO_52).to_bits() as u32
}

/// The domains of a metric's two inputs.
#[derive(Clone, Copy)]
pub(crate) struct Domains {
    pub(crate) predictions: Domain,
    pub(crate) labels: Domain,
}

/// A closed interval, or the whole numbers in one. It never holds NaN.
#[derive(Clone, Copy)]
pub(crate) struct Domain {
    least: f64,
    greatest: f64,
    whole: bool,
    /// One more value that is let through; NaN for none.
    extra: f64,
    words: &'static str,
}

impl Domain {
    pub(crate) const ANY: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY, "a number");
    pub(crate) const FINITE: Self = Self::new(f64::MIN, f64::MAX, "a finite number");
    pub(crate) const SHARE: Self = Self::new(0.0, 1.0, "from 0 to 1");
    pub(crate) const NOT_NEGATIVE: Self = Self::new(0.0, f64::MAX, "finite and not negative");
    pub(crate) const UP_TO_INFINITY: Self = Self::new(0.0, f64::INFINITY, "0 or more");
    pub(crate) const POSITIVE: Self = Self::new(0f64.next_up(), f64::MAX, "finite and above 0");
    pub(crate) const ABOVE_MINUS_ONE: Self =
        Self::new((-1f64).next_up(), f64::MAX, "finite and above -1");
    pub(crate) const CLASS_NUMBER: Self = Self::classes(u32::MAX as usize);

    pub(crate) const fn new(least: f64, greatest: f64, words: &'static str) -> Self {
        Self { least, greatest, whole: false, extra: f64::NAN, words }
    }

    pub(crate) const fn classes(count: usize) -> Self {
        Self { whole: true, ..Self::new(0.0, (count - 1) as f64, "a whole number from 0 to") }
    }

    /// Labels beside predictions of this width: 0 or 1 for each, or else a class number.
    pub(crate) fn labels_of(width: Width) -> Self {
        Self::classes(if width.is_paired() { 2 } else { width.predictions })
    }

    pub(crate) fn or(self, extra: f64) -> Self {
        Self { extra, ..self }
    }

    /// The position of the first value outside the domain.
    pub(crate) fn first_outside(self, values: &[f64]) -> Option<usize> {
        // A loop with no early exit vectorises; only a failure pays for a second look.
        let all_inside = vectorised(
            #[inline(always)]
            || {
                let mut outside = 0u64;
                for &value in values {
                    outside |= u64::from(!self.contains(value));
                }
                outside == 0
            },
        );
        if all_inside { None } else { values.iter().position(|&value| !self.contains(value)) }
    }

    #[inline(always)]
    fn contains(self, value: f64) -> bool {
        let is_whole = (value + TWO_TO_52) - TWO_TO_52 == value;
        (value >= self.least) & (value <= self.greatest) & (is_whole | !self.whole)
            | (value == self.extra)
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.whole, self.greatest) {
            (true, 1.0) => f.write_str("0 or 1"),
            (true, greatest) => write!(f, "{} {greatest}", self.words),
            (false, _) => f.write_str(self.words),
        }
    }
}
