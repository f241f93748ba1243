//! What a text's score estimates.

use std::ops::Deref;

use boskage_tensor_core::math::ln;

use crate::Result;
use crate::task::Task;
use crate::task::auto::derive::MOST_SCORES;
use crate::task::auto::derive::target_sums::EncodedTargets;

/// The targets, centred and with compressed tails. A few huge labels would otherwise decide the
/// weights of all their words. The trees restore the scale.
pub(super) struct Labels<'t> {
    targets: EncodedTargets<'t>,
    /// Each target's mean absolute deviation, and its mean once it is compressed.
    spreads: Vec<f64>,
    means: Vec<f64>,
}

impl<'t> Labels<'t> {
    pub(super) fn new(task: &'t Task<'_>) -> Result<Self> {
        let targets = EncodedTargets::at_most(task, MOST_SCORES)?;
        let means = |value: &dyn Fn(f64, usize) -> f64| {
            let mean = |at| {
                let weighted = |row| targets.weight(row) * value(targets.excess(row, at), at);
                Ok(task.ranks.sum((0..task.own_rows()).map(weighted))? / task.rows() as f64)
            };
            (0..targets.len()).map(mean).collect::<Result<Vec<_>>>()
        };
        let spreads = means(&|excess, _| excess.abs())?;
        let means = means(&|excess, at| compressed(excess / spreads[at]))?;
        Ok(Self { targets, spreads, means })
    }

    pub(super) fn value(&self, row: usize, target: usize) -> f64 {
        compressed(self.targets.excess(row, target) / self.spreads[target]) - self.means[target]
    }
}

impl<'t> Deref for Labels<'t> {
    type Target = EncodedTargets<'t>;

    fn deref(&self) -> &Self::Target {
        &self.targets
    }
}

/// The inverse hyperbolic sine: linear near 0, and logarithmic far from it. A constant label gives 0.
fn compressed(value: f64) -> f64 {
    let size = ln(value.abs() + (value * value + 1.0).sqrt());
    if size.is_finite() { size.copysign(value) } else { 0.0 }
}
