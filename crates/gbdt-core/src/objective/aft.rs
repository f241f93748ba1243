//! Accelerated failure time: the log of a time is the margin plus scaled noise.

use boskage_tensor_core::math::{exp, ln};
use boskage_tensor_core::random::Key;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::AftDistribution;
use super::source::{HostLoss, LossInputs, first_column};
use crate::Result;
use crate::device::Pair;

/// XGBoost's bound on a gradient and a hessian, which keeps far outliers from ruling a tree.
const MAX_DERIVATIVE: f64 = 15.0;
const MIN_HESSIAN: f64 = 1e-16;
/// An interval less likely than this has lost its digits.
const MIN_LIKELIHOOD: f64 = 1e-200;

pub(super) struct Aft<'a> {
    distribution: AftDistribution,
    scale: f64,
    /// The logs of each row's bounds.
    bounds: Vec<[f64; 2]>,
    weights: Option<&'a [f32]>,
}

impl<'a> Aft<'a> {
    pub(super) fn new(distribution: AftDistribution, scale: f32, rows: LossInputs<'a>) -> Self {
        let bounds = rows.labels[0].iter().zip(rows.labels[1]);
        let bounds = bounds.map(|(&lower, &upper)| [ln(lower.into()), ln(upper.into())]).collect();
        Self { distribution, scale: scale.into(), bounds, weights: rows.weights.of(0) }
    }

    /// The slope of the log density at `z`, and the negative of its curvature.
    fn log_density_derivatives(&self, z: f64) -> (f64, f64) {
        let noise = self.distribution;
        match noise {
            AftDistribution::Normal => (-z, 1.0),
            AftDistribution::Logistic => (1.0 - 2.0 * noise.cdf(z), 2.0 * noise.pdf(z)),
            AftDistribution::Extreme => (1.0 - exp(z), exp(z)),
        }
    }

    /// The derivatives of one row's negative log likelihood by its margin.
    fn derivatives(&self, margin: f64, bounds: [f64; 2]) -> (f64, f64) {
        let [lower, upper] = bounds.map(|bound| (bound - margin) / self.scale);
        let likelihood = if lower < upper { self.distribution.between(lower, upper) } else { 0.0 };
        let (grad, hess) = if likelihood > MIN_LIKELIHOOD {
            let [(low, low_slope), (high, high_slope)] = [lower, upper].map(|z| {
                let density = self.distribution.pdf(z);
                (
                    density,
                    if density > 0.0 { density * self.log_density_derivatives(z).0 } else { 0.0 },
                )
            });
            let grad = (high - low) / likelihood;
            (grad, grad * grad - (high_slope - low_slope) / likelihood)
        } else {
            // The time is known exactly, or the interval is so far in a tail that its nearer end
            // decides.
            self.log_density_derivatives(if lower > 0.0 { lower } else { upper })
        };
        let (grad, hess) = (grad / self.scale, hess / (self.scale * self.scale));
        (grad.clamp(-MAX_DERIVATIVE, MAX_DERIVATIVE), hess.clamp(MIN_HESSIAN, MAX_DERIVATIVE))
    }
}

impl HostLoss for Aft<'_> {
    fn fill(&mut self, margins: ArrayView2<'_, f32>, _: Key, pairs: &mut [Pair]) -> Result<()> {
        let rows = pairs.par_iter_mut().zip(first_column(margins)).enumerate();
        rows.with_min_len(1 << 10).for_each(|(row, (pair, &margin))| {
            let (grad, hess) = self.derivatives(margin.into(), self.bounds[row]);
            let weight = self.weights.map_or(1.0, |weights| weights[row]);
            *pair = Pair { grad: grad as f32 * weight, hess: hess as f32 * weight };
        });
        Ok(())
    }
}

/// The log time that best stands for two bounds, unless they say nothing.
pub(super) fn typical_log_time(lower: f32, upper: f32) -> Option<f64> {
    match [lower, upper].map(|bound| Some(ln(bound.into())).filter(|log| log.is_finite())) {
        [Some(lower), Some(upper)] => Some(lower.midpoint(upper)),
        [lower, upper] => lower.or(upper),
    }
}

#[cfg(test)]
mod tests {
    use AftDistribution::{Extreme, Logistic, Normal};

    use super::*;

    const INF: f64 = f64::INFINITY;

    fn aft(distribution: AftDistribution) -> Aft<'static> {
        Aft { distribution, scale: 1.3, bounds: Vec::new(), weights: None }
    }

    #[test]
    fn derivatives_are_those_of_the_likelihood() {
        for noise in [Normal, Logistic, Extreme] {
            for bounds in [[1.0, 1.0], [0.5, 2.0], [1.0, INF], [-INF, 1.0]] {
                let loss = |margin: f64| {
                    let [lower, upper] = bounds.map(|bound| (bound - margin) / 1.3);
                    -ln(if lower == upper { noise.pdf(lower) } else { noise.between(lower, upper) })
                };
                for margin in [-1.0, 0.7, 4.0] {
                    let [before, at, after] = [-1e-3, 0.0, 1e-3].map(|step| loss(margin + step));
                    let (grad, hess) = aft(noise).derivatives(margin, bounds);
                    assert!((grad - (after - before) / 2e-3).abs() < 1e-5, "{noise:?} {bounds:?}");
                    assert!((hess - (after + before - 2.0 * at) / 1e-6).abs() < 1e-5);
                }
            }
        }
    }

    #[test]
    fn a_margin_far_outside_its_bounds_is_pulled_back() {
        for noise in [Normal, Logistic, Extreme] {
            for far in [20.0, 60.0, 900.0, 1e6] {
                for (margin, bounds) in [(-far, [1.0, INF]), (far, [-INF, 1.0]), (far, [1.0, 2.0])]
                {
                    let (grad, hess) = aft(noise).derivatives(margin, bounds);
                    assert!(grad * margin.signum() > 0.5 && hess > 0.0, "{noise:?} {margin}");
                }
            }
        }
    }
}
