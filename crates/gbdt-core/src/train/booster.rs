//! One round of boosting.

use std::ops::Range;

use boskage_tensor_core::random::Key;
use ndarray::Array2;

use super::Curve;
use super::dropout::Dropout;
use super::evaluation::Evaluation;
use super::inputs::Inputs;
use super::refit::Refit;
use super::vector::VectorLeaves;
use crate::device::{BinnedNode, GradientProbe, Gradients, Learner, Pair};
use crate::grow::{GradientSummary, Grower};
use crate::model::Tree;
use crate::objective::GradientSource;
use crate::{Error, Result, parallel};

/// The streams of a round's random key, beside those from 0 that its trees take.
const LOSS_DRAWS: u64 = u64::MAX;
const DROPOUT_DRAWS: u64 = u64::MAX - 1;

/// The state that passes from round to round.
pub(super) struct Booster<'a> {
    pub(super) inputs: &'a Inputs<'a>,
    pub(super) grower: &'a Grower<'a>,
    /// `None` if only the caller can give gradients.
    pub(super) source: Option<GradientSource<'a>>,
    pub(super) refit: Option<Refit<'a>>,
    pub(super) dropout: Option<Dropout<'a>>,
    pub(super) learner: Box<dyn Learner + 'a>,
    /// Further learners on the same margins, which grow some of a round's outputs in parallel.
    pub(super) forks: Vec<Box<dyn Learner + 'a>>,
    /// With vector leaves, this holds the margins instead of the learner.
    pub(super) vectors: Option<VectorLeaves<'a>>,
    pub(super) evaluation: Evaluation<'a>,
}

impl Booster<'_> {
    /// Grows the trees of the model's round `round`, and adds them to all margins. `given` are the
    /// caller's gradients, output after output, in place of the objective's.
    pub(super) fn grow_round(&mut self, round: usize, given: Option<&[Pair]>) -> Result<Vec<Tree>> {
        let key = self.begin_round(round, given.is_none())?;
        let trees = self.grow(round, key, given)?;
        self.end_round().map(|()| trees)
    }

    /// Adds a round that was grown before to all margins.
    pub(super) fn replay_round(
        &mut self,
        round: usize,
        trees: &[Tree],
        binned: Vec<Vec<BinnedNode>>,
    ) -> Result<()> {
        let settings = &self.inputs.settings;
        // Position biases are the one thing that a loss carries from round to round.
        self.begin_round(round, settings.lambdarank_unbiased)?;
        for (at, nodes) in binned.into_iter().enumerate() {
            if let Some(vectors) = &mut self.vectors {
                self.evaluation.add_vectors(&nodes, &trees[at].vectors)?;
                vectors.add_tree(self.learner.find_leaves(&nodes)?, trees[at].vectors.clone());
                continue;
            }
            let output = at / settings.num_parallel_tree;
            let nodes = self.admit(nodes, output);
            self.learner.add_tree(&nodes, output)?;
            self.evaluation.add_tree(&nodes, output)?;
        }
        self.end_round()
    }

    pub(super) fn evaluate(&mut self, history: &mut [Curve]) -> Result<()> {
        self.evaluation.record(history, self.inputs.options.collective)
    }

    pub(super) fn trees_per_round(&self) -> usize {
        let groups = if self.vectors.is_some() { 1 } else { self.inputs.outputs };
        groups * self.inputs.settings.num_parallel_tree
    }

    /// The training rows' margins as they stand.
    pub(super) fn margins(&mut self) -> Result<Array2<f32>> {
        margins(&mut *self.learner, &mut self.vectors)
    }

    /// Drops trees, has the loss compute its gradients if asked, and returns the round's key.
    fn begin_round(&mut self, round: usize, computes_gradients: bool) -> Result<Key> {
        let key = Key::new(self.inputs.settings.seed).child(round as u64);
        let new_trees = self.trees_per_round();
        if let Some(dropout) = &mut self.dropout {
            dropout.begin_round(&mut *self.learner, new_trees, key.child(DROPOUT_DRAWS))?;
        }
        if let Some(source) = self.source.as_mut().filter(|_| computes_gradients) {
            let margins = || margins(&mut *self.learner, &mut self.vectors);
            source.begin_round(margins, key.child(LOSS_DRAWS))?;
        }
        Ok(key)
    }

    fn end_round(&mut self) -> Result<()> {
        match &mut self.dropout {
            Some(dropout) => dropout.end_round(&mut *self.learner, &mut self.evaluation),
            None => Ok(()),
        }
    }

    /// A tree as it enters the margins.
    fn admit(&mut self, nodes: Vec<BinnedNode>, output: usize) -> Vec<BinnedNode> {
        match &mut self.dropout {
            Some(dropout) => dropout.admit(nodes, output),
            None => nodes,
        }
    }

    fn grow(&mut self, round: usize, key: Key, given: Option<&[Pair]>) -> Result<Vec<Tree>> {
        let (outputs, rows) = (self.inputs.outputs, self.inputs.rows.rows());
        let mut refit = self.refit.as_mut().filter(|_| given.is_none());
        if let Some(refit) = &mut refit {
            refit.begin_round(margins(&mut *self.learner, &mut self.vectors)?.view());
        }
        let of_output = |output: usize| match (given, &self.source) {
            (Some(pairs), _) => Ok(Gradients::Given(&pairs[output * rows..][..rows])),
            (None, Some(source)) => Ok(source.of(output)),
            (None, None) => Err(Error::NoLoss),
        };
        let gradients: Vec<_> = (0..outputs).map(of_output).collect::<Result<_>>()?;
        if let Some(vectors) = &mut self.vectors {
            let learner = &mut *self.learner;
            let grown = vectors.grow_round(learner, &gradients, refit.as_deref(), round, key)?;
            for (tree, nodes) in &grown {
                self.evaluation.add_vectors(nodes, &tree.vectors)?;
            }
            return Ok(grown.into_iter().map(|(tree, _)| tree).collect());
        }
        let context = RoundContext {
            round,
            key,
            // Softmax reads all margins here, before any tree moves them.
            first_probe: self.learner.gradients(gradients[0], 0)?,
            gradients,
            inputs: self.inputs,
            grower: self.grower,
            refit: refit.as_deref(),
            dropout: self.dropout.as_ref(),
        };
        let learner_count = 1 + self.forks.len();
        let first_output = |learner: usize| learner * outputs / learner_count;
        let learners = [&mut self.learner].into_iter().chain(&mut self.forks).enumerate();
        let shares = parallel::map(learners, |(at, learner)| {
            context.grow_outputs(&mut **learner, first_output(at)..first_output(at + 1))
        });
        let shares = shares.collect::<Result<Vec<_>>>()?;

        let mut trees = Vec::with_capacity(self.trees_per_round());
        for (tree, nodes) in shares.into_iter().flatten() {
            let nodes = self.admit(nodes, tree.output as usize);
            self.evaluation.add_tree(&nodes, tree.output as usize)?;
            trees.push(tree);
        }
        Ok(trees)
    }
}

fn margins(
    learner: &mut dyn Learner,
    vectors: &mut Option<VectorLeaves<'_>>,
) -> Result<Array2<f32>> {
    vectors.as_mut().map_or_else(|| learner.margins(), |vectors| Ok(vectors.margins().to_owned()))
}

/// What the learners of one round have in common.
struct RoundContext<'a> {
    round: usize,
    key: Key,
    /// By output.
    gradients: Vec<Gradients<'a>>,
    first_probe: GradientProbe,
    inputs: &'a Inputs<'a>,
    grower: &'a Grower<'a>,
    refit: Option<&'a Refit<'a>>,
    dropout: Option<&'a Dropout<'a>>,
}

impl RoundContext<'_> {
    /// Grows the trees of these outputs, and adds them to the learner's margins.
    fn grow_outputs(
        &self,
        learner: &mut dyn Learner,
        outputs: Range<usize>,
    ) -> Result<Vec<(Tree, Vec<BinnedNode>)>> {
        let Inputs { settings, options, rows, .. } = self.inputs;
        let trees_per_output = settings.num_parallel_tree;
        let mut trees = Vec::new();
        for output in outputs {
            let probe = match output {
                0 => self.first_probe.clone(),
                _ => learner.gradients(self.gradients[output], output)?,
            };
            let summary = GradientSummary::new(probe, options.collective)?;
            if !summary.is_finite() {
                return Err(Error::Diverged { round: self.round });
            }
            for at in output * trees_per_output..(output + 1) * trees_per_output {
                options.check_cancelled_if_alone()?;
                let mut grown = self.grower.grow(learner, &summary, self.key.child(at as u64))?;
                if let Some(refit) = self.refit {
                    let leaves = learner.leaves(&grown.nodes)?;
                    refit.apply(&mut grown, output, &leaves)?;
                }
                rows.bins.send_missing_with_zero(&mut grown.nodes);
                let entering = self.dropout.map(|dropout| dropout.entering(&grown.nodes));
                learner.finish_tree(entering.as_ref().unwrap_or(&grown.nodes), output)?;
                trees.push((grown.to_tree(output, &rows.bins.cuts), grown.nodes));
            }
        }
        Ok(trees)
    }
}
