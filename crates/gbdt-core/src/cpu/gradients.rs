//! One page's gradients and hessians, and the rows that a tree samples.

use std::ops::Range;

use super::margins::Margins;
use crate::device::{Gradients, Job, Loss, Pair, RowSample};
use crate::formulas::{self, keep_chance, row_draw};

#[derive(Default)]
pub(super) struct PageGradients {
    pairs: Vec<Pair>,
    /// The pairs as gradient-based sampling reweights them; empty under any other.
    reweighted: Vec<Pair>,
    unsampled: Vec<bool>,
}

impl PageGradients {
    /// Sets the pairs of the rank's `rows`, and returns the largest magnitudes.
    #[inline(always)]
    pub(super) fn compute(
        &mut self,
        source: Gradients<'_>,
        output: usize,
        all_margins: &Margins,
        rows: Range<usize>,
        job: &Job<'_>,
    ) -> Pair {
        self.pairs.resize(rows.len(), Pair::default());
        match source {
            Gradients::Given(pairs) => self.pairs.copy_from_slice(&pairs[rows]),
            Gradients::Of(loss) => {
                let labels = job.labels.get(output).unwrap_or(&job.labels[0]);
                self.evaluate(loss, output, all_margins, &labels[rows.clone()]);
                for (pair, weight) in
                    self.pairs.iter_mut().zip(job.weights.map_or(&[][..], |w| &w[rows]))
                {
                    *pair = Pair { grad: pair.grad * weight, hess: pair.hess * weight };
                }
            }
        }
        // Compared by their bits, so that NaN wins.
        let mut largest = [0; 2];
        for pair in &self.pairs {
            largest = [
                largest[0].max(pair.grad.abs().to_bits()),
                largest[1].max(pair.hess.abs().to_bits()),
            ];
        }
        bytemuck::cast(largest)
    }

    #[inline(always)]
    fn evaluate(&mut self, loss: Loss, output: usize, all_margins: &Margins, labels: &[f32]) {
        if loss != Loss::Softmax {
            return loss.evaluate(&all_margins.of(output), labels, &mut self.pairs);
        } else if output == 0 {
            all_margins.normalise();
        }
        let margins = &all_margins.of(output)[..];
        let [tops, totals] = &*all_margins.norms();
        let rows = margins.iter().zip(labels).zip(tops.iter().zip(totals));
        for (pair, ((&margin, &label), (&top, &total))) in self.pairs.iter_mut().zip(rows) {
            let is_label = label == output as f32;
            (pair.grad, pair.hess) = formulas::softmax(margin, is_label, top, total);
        }
    }

    /// Draws a tree's rows, and returns whether each is unsampled if any can be.
    #[inline(always)]
    pub(super) fn sample(&mut self, sample: RowSample, first_row: u64) -> Option<&[bool]> {
        self.reweighted.clear();
        let draw = |key, row: usize| row_draw(key, (first_row as u32).wrapping_add(row as u32));
        match sample {
            RowSample::All => return None,
            RowSample::Uniform { key, chance } => {
                self.unsampled.resize(self.pairs.len(), false);
                for (row, unsampled) in self.unsampled.iter_mut().enumerate() {
                    *unsampled = draw(key, row) >= chance;
                }
            }
            RowSample::ByGradient { key, hess_factor, threshold } => {
                self.unsampled.resize(self.pairs.len(), false);
                self.reweighted.extend_from_slice(&self.pairs);
                for (row, (unsampled, pair)) in
                    self.unsampled.iter_mut().zip(&mut self.reweighted).enumerate()
                {
                    let chance = keep_chance(pair.grad, pair.hess, hess_factor, threshold);
                    *unsampled = draw(key, row) >= chance;
                    *pair = Pair { grad: pair.grad / chance, hess: pair.hess / chance };
                }
            }
        }
        Some(&self.unsampled)
    }

    /// The pairs as computed.
    pub(super) fn computed(&self) -> &[Pair] {
        &self.pairs
    }

    /// The pairs that the present tree learns from.
    pub(super) fn sampled(&self) -> &[Pair] {
        if self.reweighted.is_empty() { &self.pairs } else { &self.reweighted }
    }
}
