//! Cox's partial likelihood, with Breslow's treatment of ties.
//!
//! Every row is compared with all that outlive it, on whichever rank. So each rank gathers all
//! margins and adds them up in one fixed order.

use boskage_tensor_core::math::exp;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::simd::vectorised;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::source::{HostLoss, LossInputs, first_column};
use crate::Result;
use crate::device::Pair;

/// Margins further than this below the largest count as this far, so that squares stay finite.
const MAX_MARGIN_RANGE: f64 = 200.0;

pub(super) struct Cox<'a> {
    /// For each row of the job, its place among the distinct times.
    times: Vec<usize>,
    weights: Vec<f32>,
    /// The weight of the events at each distinct time, earliest first.
    events: Vec<f64>,
    rows: LossInputs<'a>,
}

impl<'a> Cox<'a> {
    pub(super) fn new(rows: LossInputs<'a>) -> Result<Self> {
        let all_labels = rows.ranks.gather(rows.labels[0])?;
        let weights = match rows.weights.of(0) {
            Some(weights) => rows.ranks.gather(weights)?,
            None => vec![1.0; all_labels.len()],
        };
        let mut by_time: Vec<(u32, usize)> =
            all_labels.iter().map(|label| label.abs().to_bits()).zip(0..).collect();
        by_time.par_sort_unstable();
        let mut times = vec![0; all_labels.len()];
        let mut events = Vec::new();
        for tied in by_time.chunk_by(|a, b| a.0 == b.0) {
            tied.iter().for_each(|&(_, row)| times[row] = events.len());
            let observed = tied.iter().filter(|&&(_, row)| all_labels[row] > 0.0);
            events.push(observed.map(|&(_, row)| f64::from(weights[row])).sum());
        }

        Ok(Self { times, weights, events, rows })
    }

    /// Each row's weight times its hazard ratio, relative to the largest ratio.
    fn hazards(&self, margins: &[f32]) -> Vec<f64> {
        let top = f64::from(margins.iter().copied().fold(f32::MIN, f32::max));
        let mut hazards = vec![0.0; margins.len()];
        vectorised(
            #[inline(always)]
            || {
                let rows = margins.iter().zip(&self.weights);
                for (hazard, (&margin, &weight)) in hazards.iter_mut().zip(rows) {
                    let relative = (f64::from(margin) - top).max(-MAX_MARGIN_RANGE);
                    *hazard = f64::from(weight) * exp(relative);
                }
            },
        );
        hazards
    }
}

impl HostLoss for Cox<'_> {
    fn fill(&mut self, margins: ArrayView2<'_, f32>, _: Key, pairs: &mut [Pair]) -> Result<()> {
        let hazards = self.hazards(&self.rows.ranks.gather(first_column(margins))?);
        let mut at_risk = vec![0.0; self.events.len()];
        self.times.iter().zip(&hazards).for_each(|(&time, hazard)| at_risk[time] += hazard);
        for time in (1..at_risk.len()).rev() {
            at_risk[time - 1] += at_risk[time];
        }
        // The events up to each time, divided by the hazard at risk and by its square.
        let mut sums = (0.0, 0.0);
        let accumulate = |(&events, &at_risk): (&f64, &f64)| {
            if events > 0.0 {
                sums = (sums.0 + events / at_risk, sums.1 + events / at_risk / at_risk);
            }
            sums
        };
        let exposures: Vec<_> = self.events.iter().zip(&at_risk).map(accumulate).collect();

        let own = pairs.par_iter_mut().zip(self.rows.labels[0]).enumerate().with_min_len(1 << 13);
        own.for_each(|(row, (pair, &label))| {
            let row = self.rows.span.first + row;
            let hazard = hazards[row];
            let (exposure, square) = exposures[self.times[row]];
            let observed = if label > 0.0 { f64::from(self.weights[row]) } else { 0.0 };
            let hess = hazard * (exposure - hazard * square);
            *pair =
                Pair { grad: (hazard * exposure - observed) as f32, hess: hess.max(0.0) as f32 };
        });
        Ok(())
    }
}
