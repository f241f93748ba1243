//! One round of boosting.

use std::ops::Range;

use boskage_tensor_core::Collective;
use boskage_tensor_core::random::Key;

use super::Binned;
use super::dropout::Dropout;
use super::evaluation::Evaluation;
use super::refit::Refit;
use crate::device::{
    BinRule, BinSplit, BinnedNode, BinnedTree, Cuts, GradientProbe, Gradients, Learner,
};
use crate::grow::{GradientSummary, Grower};
use crate::model::{Side, Tree};
use crate::objective::Source;
use crate::params::Settings;
use crate::{Error, Result, parallel};

/// The streams of a round's random key, beside those from 0 that its trees take.
const LOSS_DRAWS: u64 = u64::MAX;
const DROPOUT_DRAWS: u64 = u64::MAX - 1;

/// What a round needs.
pub(super) struct Booster<'a> {
    pub(super) settings: &'a Settings,
    pub(super) outputs: usize,
    pub(super) rows: &'a Binned<'a>,
    pub(super) grower: &'a Grower<'a>,
    pub(super) collective: &'a dyn Collective,
    pub(super) source: Source<'a>,
    pub(super) refit: Option<Refit<'a>>,
    pub(super) dropout: Option<Dropout<'a>>,
    pub(super) learner: Box<dyn Learner + 'a>,
    /// They take some of a round's outputs off the learner.
    pub(super) twins: Vec<Box<dyn Learner + 'a>>,
    pub(super) evaluation: Evaluation<'a>,
}

impl Booster<'_> {
    /// Grows the trees of the model's round `round`, adds them to all margins, and evaluates.
    /// Trees that were `recorded` before are not grown again, nor returned.
    pub(super) fn round(
        &mut self,
        round: usize,
        recorded: Option<Vec<Vec<BinnedNode>>>,
    ) -> Result<Vec<Tree>> {
        let key = Key::new(self.settings.seed).child(round as u64);
        let forest = self.settings.num_parallel_tree;
        if let Some(dropout) = &mut self.dropout {
            dropout.begin_round(
                &mut *self.learner,
                self.outputs * forest,
                key.child(DROPOUT_DRAWS),
            )?;
        }
        // Position biases are the one thing that a loss carries from round to round.
        if recorded.is_none() || self.settings.lambdarank_unbiased {
            self.source.begin_round(&mut *self.learner, key.child(LOSS_DRAWS))?;
        }
        let trees = match recorded {
            Some(recorded) => self.replay(recorded).map(|()| Vec::new())?,
            None => self.grow(round, key)?,
        };
        if let Some(dropout) = &mut self.dropout {
            dropout.end_round(&mut *self.learner, &mut self.evaluation)?;
        }
        self.evaluation.record(self.collective)?;
        Ok(trees)
    }

    fn replay(&mut self, trees: Vec<Vec<BinnedNode>>) -> Result<()> {
        for (at, nodes) in trees.into_iter().enumerate() {
            let output = at / self.settings.num_parallel_tree;
            let nodes = self.admit(nodes, output);
            self.learner.add_tree(&nodes, output)?;
            self.evaluation.add_tree(&nodes, output)?;
        }
        Ok(())
    }

    /// A tree as it enters the margins.
    fn admit(&mut self, nodes: Vec<BinnedNode>, output: usize) -> Vec<BinnedNode> {
        match &mut self.dropout {
            Some(dropout) => dropout.admit(nodes, output),
            None => nodes,
        }
    }

    fn grow(&mut self, round: usize, key: Key) -> Result<Vec<Tree>> {
        if let Some(refit) = &mut self.refit {
            refit.begin_round(&mut *self.learner)?;
        }

        let sources: Vec<_> = (0..self.outputs).map(|output| self.source.of(output)).collect();
        let sowing = Sowing {
            round,
            key,
            forest: self.settings.num_parallel_tree,
            // Softmax reads all margins here, before any tree moves them.
            first_survey: self.learner.gradients(sources[0], 0)?,
            sources,
            rows: self.rows,
            grower: self.grower,
            collective: self.collective,
            refit: self.refit.as_ref(),
            dropout: self.dropout.as_ref(),
        };
        let (outputs, turns) = (self.outputs, 1 + self.twins.len());
        let learners = [&mut self.learner].into_iter().chain(&mut self.twins).enumerate();
        let shares = parallel::map(learners, |(turn, learner)| {
            sowing.outputs(&mut **learner, turn * outputs / turns..(turn + 1) * outputs / turns)
        });

        let mut trees = Vec::with_capacity(outputs * sowing.forest);
        for (tree, nodes) in shares.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            let nodes = self.admit(nodes, tree.output as usize);
            self.evaluation.add_tree(&nodes, tree.output as usize)?;
            trees.push(tree);
        }
        Ok(trees)
    }
}

/// What the learners of one round have in common.
struct Sowing<'a> {
    round: usize,
    key: Key,
    /// The trees of each output.
    forest: usize,
    sources: Vec<Gradients<'a>>,
    first_survey: GradientProbe,
    rows: &'a Binned<'a>,
    grower: &'a Grower<'a>,
    collective: &'a dyn Collective,
    refit: Option<&'a Refit<'a>>,
    dropout: Option<&'a Dropout<'a>>,
}

impl Sowing<'_> {
    /// Grows the trees of these outputs, and adds them to the learner's margins.
    fn outputs(
        &self,
        learner: &mut dyn Learner,
        outputs: Range<usize>,
    ) -> Result<Vec<(Tree, Vec<BinnedNode>)>> {
        let mut trees = Vec::new();
        for output in outputs {
            let survey = match output {
                0 => self.first_survey.clone(),
                _ => learner.gradients(self.sources[output], output)?,
            };
            let spread = GradientSummary::new(survey, self.collective)?;
            if !spread.is_finite() {
                return Err(Error::Diverged { round: self.round });
            }
            for at in output * self.forest..(output + 1) * self.forest {
                let mut grown = self.grower.grow(learner, &spread, self.key.child(at as u64))?;
                if let Some(refit) = self.refit {
                    refit.apply(&mut grown, output, learner)?;
                }
                if self.rows.only_zeros_absent {
                    send_missing_with_zero(&mut grown.nodes, &self.rows.cuts);
                }
                let entering = self.dropout.map(|dropout| dropout.entering(&grown.nodes));
                learner.finish_tree(entering.as_ref().unwrap_or(&grown.nodes), output)?;
                trees.push((grown.to_tree(output, &self.rows.cuts), grown.nodes));
            }
        }
        Ok(trees)
    }
}

/// XGBoost reads an absent entry as missing. Where no training row decides the side of missing
/// values, sending them with zero lets it score the same sparse rows as we do.
fn send_missing_with_zero(tree: &mut BinnedTree, cuts: &Cuts) {
    for (BinSplit { feature, rule }, _) in tree.iter_mut().filter_map(|node| node.branch.as_mut()) {
        if let BinRule::AtMost { bin, missing } = rule {
            let zero = cuts.features[*feature as usize].bin(0.0);
            *missing = if zero <= *bin { Side::Left } else { Side::Right };
        }
    }
}
