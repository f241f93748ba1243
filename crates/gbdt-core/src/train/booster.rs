//! One round of boosting.

use boskage_tensor_core::Collective;
use boskage_tensor_core::random::Key;

use super::Binned;
use super::dropout::Dropout;
use super::evaluation::Evaluation;
use super::refit::Refit;
use crate::device::{BinRule, BinSplit, BinnedNode, BinnedTree, Cuts, Learner};
use crate::grow::{Grower, Spread};
use crate::model::{Side, Tree};
use crate::objective::Source;
use crate::params::Settings;
use crate::{Error, Result};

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

        let mut trees = Vec::new();
        for output in 0..self.outputs {
            let survey = self.learner.gradients(self.source.of(output), output)?;
            let spread = Spread::new(survey, self.collective)?;
            if !spread.is_finite() {
                return Err(Error::Diverged { round });
            }
            for _ in 0..self.settings.num_parallel_tree {
                trees.push(self.tree(&spread, output, key.child(trees.len() as u64))?);
            }
        }
        Ok(trees)
    }

    fn tree(&mut self, spread: &Spread, output: usize, key: Key) -> Result<Tree> {
        let mut grown = self.grower.grow(&mut *self.learner, spread, key)?;
        if let Some(refit) = &self.refit {
            refit.apply(&mut grown, output, &mut *self.learner)?;
        }
        if self.rows.only_zeros_absent {
            send_missing_with_zero(&mut grown.nodes, &self.rows.cuts);
        }
        let tree = grown.to_tree(output, &self.rows.cuts);
        let nodes = self.admit(grown.nodes, output);
        self.learner.finish_tree(&nodes, output)?;
        self.evaluation.add_tree(&nodes, output)?;
        Ok(tree)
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
