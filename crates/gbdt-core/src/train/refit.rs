//! Leaves for absolute and quantile error.
//!
//! Their gradients hold only a sign, which is enough to choose splits but says nothing of how far
//! to step. So each leaf is set to the quantile of the residuals of all its rows, sampled or not.

use ndarray::{ArrayView2, Axis, Zip};

use crate::device::NodeId;
use crate::grow::GrownTree;
use crate::objective::{LossInputs, Quantiles};
use crate::params::Settings;
use crate::{Objective, Result, objective, parallel};

/// The rows that a thread takes at a time.
const PART: usize = 1 << 15;

pub(super) struct Refit<'a> {
    /// By output.
    alphas: Vec<f32>,
    labels: &'a [&'a [f32]],
    quantiles: Quantiles<'a>,
    /// Each feature's monotone constraint.
    directions: &'a [i8],
    rate: f64,
    largest_step: f64,
    /// By output, as the round began, so that each tree of a forest fits them whole.
    residuals: Vec<Vec<f32>>,
}

impl<'a> Refit<'a> {
    /// `None` for an objective whose hessians size its leaves.
    pub(super) fn new(
        objective: &Objective,
        outputs: usize,
        settings: &Settings,
        directions: &'a [i8],
        rows: LossInputs<'a>,
    ) -> Result<Option<Self>> {
        let alphas = (0..outputs).map(|output| objective::quantile(objective, output)).collect();
        let Some(alphas) = alphas else { return Ok(None) };
        let LossInputs { span, labels, weights, ranks, .. } = rows;
        Ok(Some(Self {
            alphas,
            labels,
            quantiles: Quantiles::new(span.total, weights.of(0), ranks)?,
            directions,
            rate: settings.learning_rate / settings.num_parallel_tree as f64,
            largest_step: settings.max_delta_step.filter(|&step| step > 0.0).unwrap_or(f64::MAX),
            residuals: vec![vec![0.0; span.len]; outputs],
        }))
    }

    pub(super) fn begin_round(&mut self, margins: ArrayView2<'_, f32>) {
        for (output, residuals) in self.residuals.iter_mut().enumerate() {
            let labels = *self.labels.get(output).unwrap_or(&self.labels[0]);
            let margins = margins.column(output);
            let parts = residuals.chunks_mut(PART).zip(labels.chunks(PART));
            let parts = parts.zip(margins.axis_chunks_iter(Axis(0), PART));
            parallel::for_each(parts, |((residuals, labels), margins)| {
                let rows = Zip::from(residuals).and(labels).and(margins);
                rows.for_each(|residual, label, margin| *residual = label - margin);
            });
        }
    }

    /// Replaces the values of a tree, given each row's leaf.
    pub(super) fn apply(
        &self,
        grown: &mut GrownTree,
        output: usize,
        leaves: &[NodeId],
    ) -> Result<()> {
        let (alpha, residuals) = (self.alphas[output], &self.residuals[output]);
        let steps = self.quantiles.by_group(alpha, grown.nodes.len(), leaves, residuals)?;
        let mut steps: Vec<f64> = steps.into_iter().map(f64::from).collect();

        // A child's number is above its parent's, so this goes from the leaves up.
        for id in (0..steps.len()).rev() {
            let Some((_, left)) = grown.nodes[id].branch else { continue };
            let [a, b] = [left, left + 1].map(|child| f64::from(grown.covers[child]));
            steps[id] = (a * steps[left] + b * steps[left + 1]) / (a + b).max(f64::MIN_POSITIVE);
        }
        self.write_within_bounds(&steps, grown);
        Ok(())
    }

    /// Quantiles know nothing of monotone constraints, so they are bounded as weights were in
    /// growth: all below a constrained split stay on their side of its children's midpoint.
    fn write_within_bounds(&self, steps: &[f64], grown: &mut GrownTree) {
        let mut open: Vec<(NodeId, [f64; 2])> = vec![(0, [-self.largest_step, self.largest_step])];
        while let Some((id, [least, most])) = open.pop() {
            let step = |id: NodeId| steps[id].max(least).min(most);
            grown.nodes[id].value = (self.rate * step(id)) as f32 + 0.0;
            let Some((split, left)) = &grown.nodes[id].branch else { continue };
            let middle = step(*left).midpoint(step(left + 1));
            let bounds = match self.directions[split.feature as usize] {
                0 => [[least, most]; 2],
                1 => [[least, middle], [middle, most]],
                _ => [[middle, most], [least, middle]],
            };
            open.extend([*left, left + 1].into_iter().zip(bounds));
        }
    }
}
