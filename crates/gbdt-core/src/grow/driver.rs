//! Grows one tree by asking a device about batches of nodes.

use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Collective, Schema};

use super::features::{FeatureSample, Interactions, directions};
use super::frontier::Frontier;
use super::quantize::Quantizer;
use super::unseen::send_unseen_with_bulk;
use super::{GradientSummary, GrownTree};
use crate::device::{
    BinnedNode, Candidate, Expansion, Learner, NodeId, Search, SplitRules, Sum, TreePlan,
};
use crate::formulas::{Penalty, leaf_score, leaf_weight};
use crate::params::Settings;
use crate::{Objective, Result, objective};

/// XGBoost's least gain. Here it shrinks with tiny labels, which would otherwise never split.
const MIN_GAIN: f64 = 1e-6;
/// A gain below this share of the node's score is rounding error.
const MIN_RELATIVE_GAIN: f64 = 1e-14;
/// Scores must exceed their floor, but a gain equal to `min_split_loss` is to pass.
const JUST_BELOW: f64 = 1.0 - 1e-9;
const FEW_ROWS: u64 = 100_000;
/// The stream of a node's key that draws its features; 0 and 1 are its children's keys.
const NODE_FEATURES: u64 = 2;

/// The streams of a tree's random key.
enum Draw {
    Rows,
    TreeFeatures,
    LevelFeatures,
    NodeFeatures,
}

/// What every tree of a training has in common.
pub(crate) struct Grower<'a> {
    settings: &'a Settings,
    collective: &'a dyn Collective,
    total_rows: u64,
    max_delta_step: f64,
    features: FeatureSample,
    interactions: Interactions,
    pub(crate) rules: SplitRules,
    /// Whether any rank reads its rows from disk in each step.
    pub(crate) steps_read_disk: bool,
}

impl<'a> Grower<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        objective: &Objective,
        schema: &Schema,
        total_rows: u64,
        collective: &'a dyn Collective,
    ) -> Result<Self> {
        Ok(Self {
            settings,
            collective,
            total_rows,
            steps_read_disk: false,
            max_delta_step: objective::max_delta_step(objective, settings),
            features: FeatureSample::usable(settings, schema)?,
            interactions: Interactions::new(settings, schema)?,
            rules: SplitRules {
                directions: directions(settings, schema)?,
                max_one_hot: settings.max_cat_to_onehot,
                max_set: settings.max_cat_threshold,
                min_rows: settings.min_child_samples,
            },
        })
    }

    /// Grows a tree on the learner's present gradients. `key` decides its samples.
    pub(crate) fn grow(
        &self,
        learner: &mut dyn Learner,
        summary: &GradientSummary,
        key: Key,
    ) -> Result<GrownTree> {
        let settings = self.settings;
        let row_key = key.bits(Draw::Rows as u64) as u32;
        let (sample, largest) =
            summary.sample(settings.sampling_method, settings.subsample, row_key);
        let quantizer = Quantizer::new(largest, &summary.0.probes, self.total_rows);
        let features =
            self.features.draw(settings.colsample_bytree, key.child(Draw::TreeFeatures as u64));
        let largest_grad = quantizer.of_grad(largest.grad.into());
        let largest_hess = quantizer.of_hess(largest.hess.into());
        let mut total = learner.begin_tree(&TreePlan {
            scale: quantizer.scale(),
            largest_units: largest_grad.max(largest_hess) + 1.0,
            sample,
            features: features.set.clone(),
            category_smoothing: quantizer.of_hess(settings.cat_smooth),
        })?;
        self.collective.all_sum(bytemuck::cast_slice_mut(std::slice::from_mut(&mut total)))?;

        let limit = if self.max_delta_step > 0.0 { self.max_delta_step } else { f32::MAX.into() };
        let penalty = Penalty {
            lambda: quantizer.of_hess(settings.reg_lambda),
            alpha: quantizer.of_grad(settings.reg_alpha),
            min_hess: quantizer.of_hess(settings.min_child_weight).max(1.0),
            lower: -quantizer.of_weight(limit),
            upper: quantizer.of_weight(limit),
        };
        let root =
            GrowingNode::new(total, penalty, 0, key.child(Draw::NodeFeatures as u64), Vec::new());
        let growth = Growth {
            grower: self,
            quantizer,
            features,
            levels: Vec::new(),
            draw_buffer: Vec::new(),
            level_key: key.child(Draw::LevelFeatures as u64),
            nodes: vec![root],
            frontier: Frontier::new(settings, self.reserved_turns()),
        };
        growth.run(learner)
    }

    /// Leaves that are expanded ahead of their turn may never be committed. Reserving a few turns for
    /// their children wastes less work, but needs more batches.
    fn reserved_turns(&self) -> usize {
        match self.total_rows {
            _ if self.steps_read_disk => 0,
            // With few rows gains are mostly noise, so children often outrank their parents' peers.
            ..FEW_ROWS => 8,
            _ => 3,
        }
    }
}

struct GrowingNode {
    total: Sum,
    penalty: Penalty,
    weight: f64,
    score: f64,
    depth: usize,
    /// Follows from the path, not the id, which depends on batching.
    key: Key,
    /// The features split on above, kept only under interaction constraints.
    path: Vec<u32>,
    best: Option<Candidate>,
    /// The left child, once made; the split may still never be committed.
    left: Option<NodeId>,
}

impl GrowingNode {
    fn new(total: Sum, penalty: Penalty, depth: usize, key: Key, path: Vec<u32>) -> Self {
        let (grad, hess) = (total.grad as f64, total.hess as f64);
        let weight = leaf_weight(grad, hess, &penalty);
        let score = leaf_score(grad, hess, weight, &penalty);
        Self { total, penalty, weight, score, depth, key, path, best: None, left: None }
    }

    fn gain(&self) -> Option<f64> {
        self.best.as_ref().map(|best| best.score - self.score)
    }
}

/// One tree while it grows.
struct Growth<'a> {
    grower: &'a Grower<'a>,
    quantizer: Quantizer,
    features: FeatureSample,
    levels: Vec<FeatureSample>,
    /// For drawing a node's features.
    draw_buffer: Vec<u32>,
    level_key: Key,
    nodes: Vec<GrowingNode>,
    frontier: Frontier,
}

impl Growth<'_> {
    fn run(mut self, learner: &mut dyn Learner) -> Result<GrownTree> {
        if let Some(search) = self.search(0).filter(|_| self.frontier.can_split()) {
            self.nodes[0].best = learner.search_root(&search)?;
        }
        self.enqueue(0);
        let mut committed = Vec::new();
        while let Some(leaf) = self.frontier.next() {
            let Some(left) = self.nodes[leaf].left else {
                self.expand_batch(learner)?;
                continue;
            };
            self.frontier.commit();
            committed.push(leaf);
            self.enqueue(left);
            self.enqueue(left + 1);
        }
        Ok(self.finish(&committed))
    }

    fn enqueue(&mut self, leaf: NodeId) {
        if let Some(gain) = self.nodes[leaf].gain() {
            self.frontier.push(leaf, gain);
        }
    }

    fn expand_batch(&mut self, learner: &mut dyn Learner) -> Result<()> {
        let with_gain = |child: NodeId| (child, self.nodes[child].gain());
        let children =
            |leaf: NodeId| self.nodes[leaf].left.map(|left| [left, left + 1].map(with_gain));
        let parents = self.frontier.batch(children).into_iter();
        let mut batch = Vec::with_capacity(parents.len());
        self.nodes.reserve(2 * parents.len());
        for parent in parents {
            self.make_children(parent, &mut batch);
        }
        if !batch.is_empty() {
            for (expansion, [left, right]) in batch.iter().zip(learner.expand(&batch)?) {
                self.nodes[expansion.left].best = left;
                self.nodes[expansion.left + 1].best = right;
            }
        }
        Ok(())
    }

    /// Adds a leaf's children, unless an earlier batch did, and any search of them to `batch`.
    fn make_children(&mut self, parent: NodeId, batch: &mut Vec<Expansion>) {
        let left = self.nodes.len();
        let node = &mut self.nodes[parent];
        let (Some(best), None) = (&mut node.best, node.left) else { return };
        if self.grower.settings.unseen_with_bulk {
            send_unseen_with_bulk(best, node.total);
        }
        let split = best.split.clone();
        let totals = [best.left, node.total - best.left];

        let mut penalties = [node.penalty; 2];
        let direction = self.grower.rules.directions[split.feature as usize];
        if direction != 0 {
            // Everything below either child stays on its side of the midpoint.
            let weights = totals.map(|t| leaf_weight(t.grad as f64, t.hess as f64, &node.penalty));
            let middle = (weights[0] + weights[1]) / 2.0;
            let higher = usize::from(direction > 0);
            penalties[higher].lower = middle;
            penalties[1 - higher].upper = middle;
        }
        let mut path = node.path.clone();
        if !self.grower.interactions.is_free() && !path.contains(&split.feature) {
            path.push(split.feature);
        }
        let children = [0, 1].map(|side| {
            let key = node.key.child(side as u64);
            GrowingNode::new(totals[side], penalties[side], node.depth + 1, key, path.clone())
        });
        self.nodes[parent].left = Some(left);
        self.nodes.extend(children);

        if self.frontier.can_split_children() {
            let searches = [self.search(left), self.search(left + 1)];
            if searches.iter().any(Option::is_some) {
                batch.push(Expansion { parent, split, left, totals, searches });
            }
        }
    }

    /// The search of a node, unless it is too deep or too light to split.
    fn search(&mut self, id: NodeId) -> Option<Search> {
        let settings = self.grower.settings;
        let node = &self.nodes[id];
        let may_split = |depth| settings.max_depth == 0 || depth < settings.max_depth;
        if !may_split(node.depth) || (node.total.hess as f64) < 2.0 * node.penalty.min_hess {
            return None;
        }
        while self.levels.len() <= node.depth {
            let key = self.level_key.child(self.levels.len() as u64);
            self.levels.push(self.features.draw(settings.colsample_bylevel, key));
        }
        let within = self.grower.interactions.narrow(&self.features, &node.path);
        let level = &self.levels[node.depth];
        let min_gain = (MIN_GAIN * self.quantizer.of_gain(1.0).min(self.quantizer.typical_score))
            .max(MIN_RELATIVE_GAIN * node.score.abs())
            .max(self.quantizer.of_gain(settings.min_split_loss) * JUST_BELOW);
        Some(Search {
            total: node.total,
            penalty: node.penalty,
            floor: node.score + min_gain,
            features: level.draw_among(
                &within,
                settings.colsample_bynode,
                node.key.child(NODE_FEATURES),
                &mut self.draw_buffer,
            ),
            within,
            keep: may_split(node.depth + 1),
        })
    }

    fn finish(mut self, committed: &[NodeId]) -> GrownTree {
        let settings = self.grower.settings;
        let quantizer = self.quantizer;
        let rate = settings.learning_rate / settings.num_parallel_tree as f64;
        let leaf = |node: &GrowingNode| BinnedNode {
            branch: None,
            // Adding zero turns -0 into 0.
            value: (rate * quantizer.weight(node.weight)) as f32 + 0.0,
        };
        let mut grown = GrownTree {
            nodes: self.nodes.iter().map(leaf).collect(),
            covers: self.nodes.iter().map(|node| quantizer.cover(node.total) as f32).collect(),
            splits: Vec::with_capacity(committed.len()),
        };
        for &id in committed {
            let node = &mut self.nodes[id];
            grown
                .splits
                .extend(node.gain().map(|gain| (id, (quantizer.gain(gain) as f32).min(f32::MAX))));
            grown.nodes[id].branch = node.best.take().map(|best| best.split).zip(node.left);
        }
        grown
    }
}
