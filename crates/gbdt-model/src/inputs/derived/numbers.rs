//! Combinations of numeric inputs. Each takes an input as trees see it, an `f32`.

use std::collections::BTreeMap;

use crate::Field;

/// How two numbers are combined, in `f32`. A result that is not finite is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Operation {
    Sum,
    Difference,
    Product,
    Ratio,
}

impl Operation {
    /// Every operation.
    pub const ALL: [Self; 4] = [Self::Sum, Self::Difference, Self::Product, Self::Ratio];

    /// Its sign in the name of a feature.
    pub fn symbol(self) -> char {
        match self {
            Self::Sum => '+',
            Self::Difference => '-',
            Self::Product => '*',
            Self::Ratio => '/',
        }
    }

    /// The first number's share in the variation of the result, given a sample of each. Each is
    /// varied alone, with the other near its median. So a column that hardly moves the result, as
    /// small noise added to a price, gets hardly any credit.
    pub fn first_share(self, [first, second]: [Vec<f32>; 2]) -> f32 {
        /// The 5th, 15th and further percentiles, which leave out outliers.
        fn typical(mut values: Vec<f32>) -> Vec<f32> {
            values.retain(|value| !value.is_nan());
            values.sort_unstable_by(f32::total_cmp);
            (0..10).filter_map(|at| values.get(values.len() * (2 * at + 1) / 20).copied()).collect()
        }
        let variation = |results: Vec<f32>| {
            let results = typical(results);
            let distances = results.iter().map(|&own| f64::from(own) - f64::from(results[5]));
            let spread: f64 = distances.map(f64::abs).sum();
            spread * spread
        };
        let (first, second) = (typical(first), typical(second));
        let (Some(&a), Some(&b)) = (first.get(5), second.get(5)) else { return 0.5 };
        let of_first = variation(first.iter().map(|&own| self.of(own, b)).collect());
        let of_second = variation(second.iter().map(|&own| self.of(a, own)).collect());
        // A median of 0 hides the other factor of a product, which does matter.
        let both_vary = of_first > 0.0 && of_second > 0.0;
        if both_vary { (of_first / (of_first + of_second)) as f32 } else { 0.5 }
    }

    #[inline]
    pub(super) fn of(self, first: f32, second: f32) -> f32 {
        let result = match self {
            Self::Sum => first + second,
            Self::Difference => first - second,
            Self::Product => first * second,
            Self::Ratio => first / second,
        };
        if result.is_finite() { result } else { f32::NAN }
    }
}

/// One standardised input of a [`Linear`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The input's position in the schema.
    pub source: u32,
    /// Of a categorical input, the code that counts as 1. Any other counts as 0.
    pub level: Option<u32>,
    /// What is subtracted.
    pub centre: f32,
    /// What the difference is multiplied by.
    pub scale: f32,
}

impl Term {
    /// Standardised values are clipped to this size, so that an outlier cannot swamp a sum.
    pub const LIMIT: f64 = 5.0;

    /// `(value - centre) * scale` in `f64`, clipped; 0 for a missing value.
    #[inline(always)]
    pub fn standardised(&self, value: f32) -> f64 {
        let number = self.level.map_or(value, |level| f32::from(value == level as f32));
        let distance = f64::from(number) - f64::from(self.centre);
        let clipped = (distance * f64::from(self.scale)).clamp(-Self::LIMIT, Self::LIMIT);
        if value.is_nan() { 0.0 } else { clipped }
    }
}

/// `width` weighted sums of the same terms, such as a random projection or a ridge model's scores.
/// Each is added in `f64` in the order of the terms, and then rounded to `f32`.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// What is summed.
    pub terms: Vec<Term>,
    /// How many sums there are.
    pub width: usize,
    /// For each term, its weight in each sum.
    pub weights: Vec<f32>,
}

impl Linear {
    /// As [`Derived::evaluate`](super::Derived::evaluate).
    #[inline(always)]
    pub(super) fn evaluate<const N: usize>(
        &self,
        values: impl Fn(usize) -> [f32; N],
        out: &mut [f32],
        stride: usize,
    ) {
        const TOGETHER: usize = 16;
        for first in (0..self.width).step_by(TOGETHER) {
            let mut sums = [[0.0; N]; TOGETHER];
            for (term, weights) in self.terms.iter().zip(self.weights.chunks_exact(self.width)) {
                let (values, mut standardised) = (values(term.source as usize), [0.0; N]);
                for row in 0..N {
                    standardised[row] = term.standardised(values[row]);
                }
                for (sums, &weight) in sums.iter_mut().zip(&weights[first..]) {
                    for row in 0..N {
                        sums[row] += standardised[row] * f64::from(weight);
                    }
                }
            }
            for (at, sums) in (first..self.width).zip(&sums) {
                for (out, &sum) in out[at * stride..][..N].iter_mut().zip(sums) {
                    *out = sum as f32;
                }
            }
        }
    }

    /// The sources, ascending, each with its share of one sum's squared weights. That is its share
    /// of the sum's variance if the terms are independent.
    pub(super) fn shares(&self, sum: usize) -> Vec<(u32, f32)> {
        let mut squares = BTreeMap::<u32, f64>::new();
        for (term, weights) in self.terms.iter().zip(self.weights.chunks(self.width)) {
            let own = f64::from(weights[sum]).powi(2);
            // With no weights at all, the sources share alike.
            *squares.entry(term.source).or_default() += own + f64::MIN_POSITIVE;
        }
        let total: f64 = squares.values().sum();
        squares.into_iter().map(|(source, own)| (source, (own / total) as f32)).collect()
    }

    pub(super) fn is_valid(&self, inputs: &[Field]) -> bool {
        let suits = |term: &Term| {
            let field = inputs.get(term.source as usize);
            field.is_some_and(|field| field.kind.is_categorical() == term.level.is_some())
                && term.centre.is_finite()
                && term.scale.is_finite()
        };
        let sizes: f64 = self.weights.iter().map(|&weight| f64::from(weight.abs())).sum();
        !self.terms.is_empty()
            && self.terms.iter().all(suits)
            && self.width > 0
            && self.terms.len().checked_mul(self.width) == Some(self.weights.len())
            && sizes * Term::LIMIT < f64::from(f32::MAX)
    }
}
