//! DART (Rashmi and Gilad-Bachrach, 2015): a round learns without some of the earlier trees, and
//! then shares their weight with them.

use boskage_tensor_core::random::Key;

use super::evaluation::Evaluation;
use crate::device::{BinnedNode, Learner};
use crate::model::Tree;
use crate::params::Settings;
use crate::{DropSampling, DropScaling, Result};

/// The streams of a round's random key.
enum Draw {
    Skip,
    EachTree,
    OneTree,
}

/// The trees of one training, with the weight that each has now.
pub(super) struct Dropout<'a> {
    settings: &'a Settings,
    /// With the values that they were grown with, beside their outputs.
    trees: Vec<(Vec<BinnedNode>, usize)>,
    pub(super) weights: Vec<f64>,
    /// The trees that are out for this round.
    dropped: Vec<usize>,
    /// What the trees of this round will weigh, and what the dropped ones shrink by.
    new_weight: f64,
    shrinkage: f64,
}

impl<'a> Dropout<'a> {
    /// `None` if the settings never drop a tree.
    pub(super) fn new(settings: &'a Settings) -> Option<Self> {
        settings.drops_trees().then(|| Self {
            settings,
            trees: Vec::new(),
            weights: Vec::new(),
            dropped: Vec::new(),
            new_weight: 1.0,
            shrinkage: 1.0,
        })
    }

    /// Gives up the trees, for [`restore`](Self::restore) under other settings.
    pub(super) fn take_trees(&mut self) -> Vec<(Vec<BinnedNode>, usize)> {
        std::mem::take(&mut self.trees)
    }

    pub(super) fn restore(&mut self, trees: Vec<(Vec<BinnedNode>, usize)>, weights: &[f64]) {
        self.trees = trees;
        self.weights = weights.to_vec();
    }

    /// Takes some trees out of the learner's margins, ahead of `new_trees` more.
    pub(super) fn begin_round(
        &mut self,
        learner: &mut dyn Learner,
        new_trees: usize,
        key: Key,
    ) -> Result<()> {
        self.dropped = self.draw(key);
        let count = self.dropped.len() as f64;
        let rate = self.settings.learning_rate / new_trees as f64;
        (self.new_weight, self.shrinkage) = match self.settings.normalize_type {
            _ if self.dropped.is_empty() => (1.0, 1.0),
            DropScaling::Tree => (1.0 / (count + rate), count / (count + rate)),
            DropScaling::Forest => (1.0 / (1.0 + rate), 1.0 / (1.0 + rate)),
        };
        self.dropped.iter().try_for_each(|&at| {
            let (nodes, output) = &self.trees[at];
            learner.add_tree(&weighted(nodes, -self.weights[at]), *output)
        })
    }

    fn draw(&self, key: Key) -> Vec<usize> {
        let settings = self.settings;
        let trees = self.weights.len();
        if trees == 0 || key.unit(Draw::Skip as u64) < settings.skip_drop {
            return Vec::new();
        }
        let relative_chance = |at: usize| match settings.sample_type {
            DropSampling::Uniform => 1.0,
            DropSampling::Weighted => self.weights[at],
        };
        let total: f64 = (0..trees).map(relative_chance).sum();
        let rate = settings.rate_drop * trees as f64 / total;
        let by_tree = key.child(Draw::EachTree as u64);
        let mut dropped: Vec<usize> =
            (0..trees).filter(|&at| by_tree.unit(at as u64) < rate * relative_chance(at)).collect();
        if dropped.is_empty() && settings.one_drop {
            let mut rest = key.unit(Draw::OneTree as u64) * total;
            let reached = (0..trees).find(|&at| {
                rest -= relative_chance(at);
                rest < 0.0
            });
            dropped.push(reached.unwrap_or(trees - 1));
        }
        dropped
    }

    /// A tree of this round as it enters the margins.
    pub(super) fn entering(&self, nodes: &[BinnedNode]) -> Vec<BinnedNode> {
        weighted(nodes, self.new_weight)
    }

    /// Keeps a tree of this round, and returns it as it enters the margins.
    pub(super) fn admit(&mut self, nodes: Vec<BinnedNode>, output: usize) -> Vec<BinnedNode> {
        let entering = self.entering(&nodes);
        self.trees.push((nodes, output));
        self.weights.push(self.new_weight);
        entering
    }

    /// Puts the dropped trees back, lighter.
    pub(super) fn end_round(
        &mut self,
        learner: &mut dyn Learner,
        evaluation: &mut Evaluation<'_>,
    ) -> Result<()> {
        for &at in &self.dropped {
            let (nodes, output) = &self.trees[at];
            let before = self.weights[at];
            self.weights[at] *= self.shrinkage;
            learner.add_tree(&weighted(nodes, self.weights[at]), *output)?;
            evaluation.add_tree(&weighted(nodes, self.weights[at] - before), *output)?;
        }
        Ok(())
    }
}

fn weighted(nodes: &[BinnedNode], weight: f64) -> Vec<BinnedNode> {
    let scale = |node: &BinnedNode| BinnedNode { value: times(node.value, weight), ..node.clone() };
    nodes.iter().map(scale).collect()
}

fn times(value: f32, weight: f64) -> f32 {
    (f64::from(value) * weight) as f32
}

/// Multiplies weights into the leaves, so that a saved model is a plain sum of trees.
pub(super) fn fold_weights(rounds: &mut [Vec<Tree>], weights: &[f64]) {
    for (tree, &weight) in rounds.iter_mut().flatten().zip(weights) {
        tree.nodes.iter_mut().for_each(|node| node.value = times(node.value, weight));
    }
}
