//! What the gradients of all ranks look like, and which rows a tree learns from.

use std::ops::Range;

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::gather_values;

use crate::device::{GradientProbe, Pair, RowSample};
use crate::formulas::row_importance;
use crate::{Result, Sampling};

/// How many rows of a job stand for all of them in a [`GradientProbe`].
pub(crate) const PROBES: usize = 512;

/// The importance of a typical row's hessian beside that of its gradient. It leaves rows that fit
/// well a chance, or their hessians would go unseen.
const HESS_IMPORTANCE: f64 = 0.3;
/// Covers the rounding of a pair that is divided by its chance.
const ROUNDING_MARGIN: f32 = 1.001;
/// Factors in this range neither overflow nor vanish in `f32`.
const USABLE: Range<f32> = 1e-25..1e25;

/// The probes of all ranks as one.
pub(crate) struct GradientSummary(pub(super) GradientProbe);

impl GradientSummary {
    pub(crate) fn new(mut local: GradientProbe, collective: &dyn Collective) -> Result<Self> {
        if collective.ranks() == 1 {
            return Ok(Self(local));
        }
        local.probes.push(local.largest);
        let ranks = gather_values(collective, &local.probes)?.into_iter();
        let probes = ranks
            .map(|mut probes| GradientProbe { largest: probes.pop().unwrap_or_default(), probes });
        Ok(Self(probes.fold(GradientProbe::default(), GradientProbe::join)))
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.0.largest.grad.is_finite() && self.0.largest.hess.is_finite()
    }

    /// The sample that keeps `share` of the rows, and a bound on the pairs once it reweights them.
    pub(super) fn sample(&self, method: Sampling, share: f32, key: u32) -> (RowSample, Pair) {
        let largest = self.0.largest;
        if share >= 1.0 {
            return (RowSample::All, largest);
        }
        let by_gradient = (method == Sampling::GradientBased).then(|| self.threshold(share));
        let Some((hess_factor, threshold)) = by_gradient.flatten() else {
            return (RowSample::Uniform { key, chance: share }, largest);
        };
        // Dividing by the chance lifts a row's importance to the threshold.
        let lifted = threshold * ROUNDING_MARGIN;
        let grad = largest.grad.max(lifted);
        let hess = largest.hess.max(lifted / hess_factor);
        (RowSample::ByGradient { key, hess_factor, threshold }, Pair { grad, hess })
    }

    /// Minimal-variance sampling (Ibragimov and Gusev, 2019): the importance from which a row is
    /// always kept. Any threshold leaves the sums unbiased, so the probes are enough to choose it.
    fn threshold(&self, share: f32) -> Option<(f32, f32)> {
        let probes = &self.0.probes;
        let sum = |part: fn(&Pair) -> f32| probes.iter().map(|p| f64::from(part(p))).sum::<f64>();

        let hess_factor =
            (HESS_IMPORTANCE * sum(|p| p.grad.abs()) / sum(|p| p.hess.max(0.0))) as f32;
        let importance = |p: &Pair| row_importance(p.grad, p.hess, hess_factor);
        let mut importances: Vec<f32> = probes.iter().map(importance).collect();
        radsort::sort(&mut importances);
        let importances: Vec<f64> = importances.into_iter().map(f64::from).collect();

        let mut wanted = f64::from(share) * probes.len() as f64;
        let mut rest: f64 = importances.iter().sum();
        // Rows above the threshold are kept for certain, and the others share the places left.
        for top in importances.into_iter().rev() {
            if wanted <= 1.0 || top * wanted <= rest {
                break;
            }
            wanted -= 1.0;
            rest -= top;
        }
        let threshold = (rest / wanted) as f32;
        let factors = [hess_factor, threshold, threshold / hess_factor];
        factors.iter().all(|factor| USABLE.contains(factor)).then_some((hess_factor, threshold))
    }
}
