//! Vector leaves: one tree serves all outputs.
//!
//! As in SketchBoost (Iosipoi and Vakhrushev, 2022), splits are searched on a random projection of
//! each row's gradients, here their sum under random signs. Its squared sum over some rows is, on
//! average, the total of the outputs' own. So a device grows an ordinary tree, and the host, which
//! keeps the margins, then gives each output its own value in each leaf.
//!
//! Invariant: a row's pairs follow from that row alone, and their sums over rows are integers.

mod gradients;
mod passes;

use boskage_tensor_core::random::Key;
use ndarray::{Array2, ArrayView2, Axis};

use super::inputs::Inputs;
use super::refit::Refit;
use crate::device::{BinnedNode, Gradients, Learner, NodeId, Pair, Sum};
use crate::formulas::{Penalty, leaf_weight, ln};
use crate::grow::{GradientSummary, Grower, GrownTree, to_binned};
use crate::model::{Tree, round_to_steps};
use crate::objective::{LossInputs, max_delta_step};
use crate::params::Settings;
use crate::{Error, Objective, Result, parallel};
use gradients::RowGradients;
pub(super) use passes::add_vectors;
use passes::{Addition, Scales};

/// The stream of a tree's random key that draws its signs, beside the tree loop's from 0.
const SIGN_DRAWS: u64 = u64::MAX;
/// From this many classes on, leaves are rounded so that a file holds each value in a byte.
const MANY_CLASSES: usize = 256;

/// The training rows' margins, and the rounds that move them.
pub(super) struct VectorLeaves<'a> {
    inputs: &'a Inputs<'a>,
    grower: &'a Grower<'a>,
    rows: LossInputs<'a>,
    /// Row-major, and without the `pending` trees.
    margins: Array2<f32>,
    /// They are added during the next pass over the margins, which spares a pass of their own.
    pending: Vec<Addition>,
    projected: Vec<Pair>,
}

impl<'a> VectorLeaves<'a> {
    pub(super) fn new(
        inputs: &'a Inputs<'a>,
        grower: &'a Grower<'a>,
        rows: LossInputs<'a>,
        start: ArrayView2<'_, f32>,
    ) -> Self {
        let projected = vec![Pair::default(); start.nrows()];
        Self { inputs, grower, rows, margins: row_major(start), pending: Vec::new(), projected }
    }

    pub(super) fn margins(&mut self) -> ArrayView2<'_, f32> {
        for Addition { leaves, vectors } in self.pending.drain(..) {
            add_vectors(&mut self.margins, &leaves, &vectors);
        }
        self.margins.view()
    }

    /// Adds a tree, given each row's leaf and each node's vector.
    pub(super) fn add_tree(&mut self, leaves: Vec<NodeId>, vectors: Vec<Vec<f32>>) {
        self.margins();
        self.pending.push(Addition { leaves, vectors });
    }

    /// Grows a round's trees and adds them to the margins. Each comes with its form over bins, whose
    /// nodes have the same numbers.
    pub(super) fn grow_round(
        &mut self,
        learner: &mut dyn Learner,
        sources: &[Gradients<'_>],
        refit: Option<&Refit<'_>>,
        round: usize,
        key: Key,
    ) -> Result<Vec<(Tree, Vec<BinnedNode>)>> {
        let Inputs { settings, options, rows, .. } = self.inputs;
        let gradients = RowGradients::new(sources, self.rows);
        let (mut trees, mut additions) = (Vec::new(), Vec::new());
        for at in 0..settings.num_parallel_tree {
            options.check_cancelled_if_alone()?;
            let key = key.child(at as u64);
            let (signs, pending) = (self.signs(key), std::mem::take(&mut self.pending));
            let largest = passes::project(
                &mut self.margins,
                &pending,
                &gradients,
                &signs,
                &mut self.projected,
            );
            drop(pending);
            let probe = learner.gradients(Gradients::Given(&self.projected), 0)?;
            let summary = GradientSummary::new(probe, options.collective)?;
            if !summary.is_finite() {
                return Err(Error::Diverged { round });
            }
            let mut grown = self.grower.grow(learner, &summary, key)?;
            let leaves = learner.leaves(&grown.nodes)?;
            let vectors = match refit {
                Some(refit) => self.refitted(refit, &mut grown, &leaves)?,
                None => self.newton_steps(&gradients, &largest, &grown, &leaves)?,
            };
            rows.bins.send_missing_with_zero(&mut grown.nodes);
            grown.nodes.iter_mut().for_each(|node| node.value = 0.0);
            let mut tree = grown.to_tree(0, &rows.bins.cuts);
            tree.vectors = grown.reached().map(|id| vectors[id].clone()).collect();
            let binned = to_binned(&tree, &rows.bins.cuts).expect("it was grown on these cuts");
            trees.push((tree, binned));
            additions.push(Addition { leaves, vectors });
        }
        self.pending = additions;
        Ok(trees)
    }

    fn has_classes(&self) -> bool {
        matches!(self.inputs.objective, Objective::Softmax { .. })
    }

    /// What each output's gradient is multiplied by. The size makes the projection's gain that of all
    /// outputs together, since its hessian is their sum.
    fn signs(&self, key: Key) -> Vec<f32> {
        let (outputs, key) = (self.inputs.outputs, key.child(SIGN_DRAWS));
        let size = (outputs as f32).sqrt();
        let signed = |bits: u64| if bits.is_multiple_of(2) { size } else { -size };
        let draws = 0..outputs as u64;
        if !self.has_classes() {
            return draws.map(|output| signed(key.bits(output))).collect();
        }
        // The classes' gradients sum to zero, so equal signs would cancel. Half get each.
        let mut signs = Vec::from_iter(draws.map(signed));
        key.shuffle(&mut signs);
        signs
    }

    /// Each leaf's vector from the sums of all its rows, sampled or not; nothing for other nodes.
    fn newton_steps(
        &self,
        gradients: &RowGradients<'_>,
        largest: &[Pair],
        grown: &GrownTree,
        leaves: &[NodeId],
    ) -> Result<Vec<Vec<f32>>> {
        let Inputs { settings, objective, outputs, .. } = self.inputs;
        let LossInputs { span, ranks, .. } = self.rows;
        let scales = Scales::new(largest, span.total, ranks)?;
        let ids = leaf_ids(grown);
        let mut sums = passes::sum_by_leaf(&self.margins, gradients, &scales, leaves, &ids);
        ranks.all_sum(bytemuck::cast_slice_mut(&mut sums))?;

        let limit = Some(max_delta_step(objective, settings)).filter(|&limit| limit > 0.0);
        let limit = limit.unwrap_or(f32::MAX.into());
        let penalty = Penalty {
            lambda: settings.reg_lambda,
            alpha: settings.reg_alpha,
            min_hess: f64::MIN_POSITIVE,
            lower: -limit,
            upper: limit,
        };
        let rate = settings.learning_rate / settings.num_parallel_tree as f64;
        let is_damped = self.has_classes() && settings.scale_free;
        let value = |(output, &sum): (usize, &Sum)| {
            let (grad, hess) = scales.of(output, sum);
            let step = leaf_weight(grad, hess, &penalty);
            // A class that is r times as frequent in a leaf as predicted needs ln r, and Newton's
            // method gives it about r. With many classes r is huge.
            let step =
                if is_damped && step > 1.0 { 1.0 + f64::from(ln(step as f32)) } else { step };
            // Adding zero turns -0 into 0.
            (rate * step) as f32 + 0.0
        };
        let mut vectors = vec![Vec::new(); grown.nodes.len()];
        for (&id, sums) in ids.iter().zip(sums.chunks(*outputs)) {
            vectors[id] = sums.iter().enumerate().map(value).collect();
            if self.has_classes() && *outputs >= MANY_CLASSES {
                round_to_steps(&mut vectors[id]);
            }
        }
        Ok(vectors)
    }

    /// The same from each output's quantile of the residuals.
    fn refitted(
        &self,
        refit: &Refit<'_>,
        grown: &mut GrownTree,
        leaves: &[NodeId],
    ) -> Result<Vec<Vec<f32>>> {
        let (ids, mut vectors) = (leaf_ids(grown), vec![Vec::new(); grown.nodes.len()]);
        for output in 0..self.inputs.outputs {
            refit.apply(grown, output, leaves)?;
            ids.iter().for_each(|&id| vectors[id].push(grown.nodes[id].value));
        }
        Ok(vectors)
    }
}

fn leaf_ids(grown: &GrownTree) -> Vec<NodeId> {
    grown.reached().filter(|&id| grown.nodes[id].branch.is_none()).collect()
}

/// A row-major copy.
pub(super) fn row_major(margins: ArrayView2<'_, f32>) -> Array2<f32> {
    let mut copy = Array2::zeros(margins.dim());
    let rows = passes::part_rows(margins.dim());
    let parts =
        copy.axis_chunks_iter_mut(Axis(0), rows).zip(margins.axis_chunks_iter(Axis(0), rows));
    parallel::for_each(parts, |(mut copy, margins)| copy.assign(&margins));
    copy
}

/// The most host memory that vector leaves take in a round of trees with this many leaves.
pub(super) fn bytes(
    settings: &Settings,
    rows: usize,
    watched_rows: usize,
    outputs: usize,
    leaves: usize,
) -> usize {
    if !settings.has_vector_leaves(outputs) {
        return 0;
    }
    // Its margins, its projected pair, its place in a pass, and its leaf in each new tree.
    let row = size_of::<f32>() * outputs
        + size_of::<Pair>()
        + size_of::<NodeId>() * (1 + settings.num_parallel_tree);
    let sums = (rayon::current_num_threads() + 2) * leaves * outputs * size_of::<Sum>();
    (rows + watched_rows) * row + sums
}
