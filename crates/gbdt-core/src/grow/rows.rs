//! What the gradients of all ranks look like, and which rows a tree learns from.

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::gather_values;

use crate::device::{GradientProbe, Pair, RowSample};
use crate::formulas::row_importance;
use crate::{Result, Sampling};

/// How many rows of a job stand for all of them in a [`GradientProbe`].
pub(crate) const PROBES: usize = 512;

/// The surveys of all ranks as one.
pub(crate) struct GradientSummary(pub(super) GradientProbe);

impl GradientSummary {
    pub(crate) fn new(mut local: GradientProbe, collective: &dyn Collective) -> Result<Self> {
        if collective.ranks() == 1 {
            return Ok(Self(local));
        }
        local.probes.push(local.largest);
        let ranks = gather_values(collective, &local.probes)?.into_iter();
        let surveys = ranks
            .map(|mut probes| GradientProbe { largest: probes.pop().unwrap_or_default(), probes });
        Ok(Self(surveys.fold(GradientProbe::default(), GradientProbe::join)))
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
        // Dividing by the chance lifts a row's importance to the threshold, give or take rounding.
        let lifted = threshold * 1.001;
        let (grad, hess) = (largest.grad.max(lifted), largest.hess.max(lifted / hess_factor));
        (RowSample::ByGradient { key, hess_factor, threshold }, Pair { grad, hess })
    }

    /// Minimal-variance sampling (Ibragimov and Gusev, 2019): the importance from which a row is
    /// always kept. Any threshold leaves the sums unbiased, so the probes are enough to choose it.
    fn threshold(&self, share: f32) -> Option<(f32, f32)> {
        let probes = &self.0.probes;
        let sum = |part: fn(&Pair) -> f32| probes.iter().map(|p| f64::from(part(p))).sum::<f64>();
        // Rows that fit well keep a chance, or their hessians would go unseen.
        let hess_factor = (0.3 * sum(|p| p.grad.abs()) / sum(|p| p.hess.max(0.0))) as f32;
        let importance = |p: &Pair| row_importance(p.grad, p.hess, hess_factor);
        let mut importances: Vec<f32> = probes.iter().map(importance).collect();
        radsort::sort(&mut importances);
        let mut importances: Vec<f64> = importances.into_iter().map(f64::from).collect();

        let mut wanted = f64::from(share) * probes.len() as f64;
        let mut rest: f64 = importances.iter().sum();
        while let Some(sure) = importances.pop().filter(|top| wanted > 1.0 && top * wanted > rest) {
            (wanted, rest) = (wanted - 1.0, rest - sure);
        }
        let threshold = (rest / wanted) as f32;
        let usable = |value: f32| (1e-25..1e25).contains(&value);
        let bounded = usable(hess_factor) && usable(threshold) && usable(threshold / hess_factor);
        bounded.then_some((hess_factor, threshold))
    }
}
