//! Unbiased LambdaMART (Hu, Wang, Peng and Li, 2019), for labels that are clicks.
//!
//! A row's position in its query is where it was shown. Rows shown late get few clicks whatever
//! their merit, so a pair counts in inverse proportion to an estimate of that effect.

use std::ops::Range;

use boskage_tensor_core::math::pow;
use boskage_tensor_core::{Collective, ExactSum};

use crate::Result;

/// For the better row of a pair, then for the worse.
pub(super) type ByRole = [f32; 2];

pub(super) struct PositionBias {
    /// By position, relative to the first. Later positions share the last one's.
    propensities: Vec<ByRole>,
    exponent: f64,
}

impl PositionBias {
    pub(super) fn new(positions: usize, norm: f64) -> Self {
        Self { propensities: vec![[1.0; 2]; positions], exponent: 1.0 / (1.0 + norm) }
    }

    /// How much a pair of positions counts. Its `cost` is charged to both, for the next estimate.
    pub(super) fn weigh(
        &self,
        [better, worse]: [usize; 2],
        cost: f32,
        costs: &mut [ByRole],
    ) -> f32 {
        let at = |position: usize| self.propensities[position.min(self.propensities.len() - 1)];
        let (clicked, passed) = (at(better)[0], at(worse)[1]);
        costs[better][0] += cost / passed;
        costs[worse][1] += cost / clicked;
        1.0 / (clicked * passed)
    }

    /// Estimates afresh from the costs of all rows of all ranks.
    pub(super) fn update(
        &mut self,
        queries: impl Iterator<Item = (Range<usize>, f32)>,
        costs: &[ByRole],
        collective: &dyn Collective,
    ) -> Result<()> {
        let mut totals = vec![[ExactSum::new(), ExactSum::new()]; self.propensities.len()];
        for (rows, weight) in queries {
            let costs = costs[rows].as_flattened();
            for (total, &cost) in totals.as_flattened_mut().iter_mut().zip(costs) {
                total.add(f64::from(weight) * f64::from(cost));
            }
        }
        totals.as_flattened_mut().iter_mut().try_for_each(|total| total.sync(collective))?;
        for role in 0..2 {
            let first = totals[0][role].value();
            let mut estimate = 1.0;
            for (propensity, total) in self.propensities.iter_mut().zip(&totals) {
                // A position that took part in no pair is taken to be like the one before it.
                let ratio = total[role].value() / first;
                if ratio.is_normal() {
                    estimate = pow(ratio, self.exponent) as f32;
                }
                propensity[role] = estimate;
            }
        }
        Ok(())
    }
}
