//! Grows one tree by asking a device about batches of nodes.

use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Collective, Schema};

use super::features::{Interactions, Selection, directions};
use super::frontier::Frontier;
use super::quantize::Quantizer;
use super::{GradientSummary, Grown};
use crate::device::{
    BinnedNode, Candidate, Expansion, Learner, NodeId, Search, SplitRules, Sum, TreePlan,
};
use crate::formulas::{Penalty, leaf_score, leaf_weight};
use crate::params::Settings;
use crate::{Objective, Result, objective};

/// XGBoost's least gain. Here it shrinks with tiny labels, which would otherwise never split.
const LEAST_GAIN: f64 = 1e-6;
/// A gain below this share of the node's score is rounding error.
const LEAST_RELATIVE_GAIN: f64 = 1e-14;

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
    features: Selection,
    interactions: Interactions,
    pub(crate) rules: SplitRules,
    /// The same on every rank.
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
            features: Selection::usable(settings, schema)?,
            interactions: Interactions::new(settings, schema)?,
            rules: SplitRules {
                directions: directions(settings, schema)?,
                max_one_hot: settings.max_cat_to_onehot,
                max_set: settings.max_cat_threshold,
            },
        })
    }

    /// Grows a tree on the learner's present gradients. `key` decides its samples.
    pub(crate) fn grow(
        &self,
        learner: &mut dyn Learner,
        spread: &GradientSummary,
        key: Key,
    ) -> Result<Grown> {
        let settings = self.settings;
        let row_key = key.bits(Draw::Rows as u64) as u32;
        let (sample, largest) =
            spread.sample(settings.sampling_method, settings.subsample, row_key);
        let units = Quantizer::new(largest, &spread.0.probes, self.total_rows);
        let features =
            self.features.draw(settings.colsample_bytree, key.child(Draw::TreeFeatures as u64));
        let mut total = learner.begin_tree(&TreePlan {
            scale: units.scale(),
            largest_units: units
                .of_grad(largest.grad.into())
                .max(units.of_hess(largest.hess.into()))
                + 1.0,
            sample,
            features: features.set.clone(),
            category_smoothing: units.of_hess(settings.cat_smooth),
        })?;
        self.collective.all_sum(bytemuck::cast_slice_mut(std::slice::from_mut(&mut total)))?;

        let limit = if self.max_delta_step > 0.0 { self.max_delta_step } else { f32::MAX.into() };
        let penalty = Penalty {
            lambda: units.of_hess(settings.reg_lambda),
            alpha: units.of_grad(settings.reg_alpha),
            min_hess: units.of_hess(settings.min_child_weight).max(1.0),
            lower: -units.of_weight(limit),
            upper: units.of_weight(limit),
        };
        let root = Node::new(total, penalty, 0, key.child(Draw::NodeFeatures as u64), Vec::new());
        let growth = Growth {
            grower: self,
            units,
            features,
            levels: Vec::new(),
            room: Vec::new(),
            level_key: key.child(Draw::LevelFeatures as u64),
            nodes: vec![root],
            frontier: Frontier::new(settings, self.set_aside()),
        };
        growth.run(learner)
    }

    /// Fewer turns set aside make fewer batches, but ask about more leaves in vain.
    fn set_aside(&self) -> usize {
        match self.total_rows {
            _ if self.steps_read_disk => 0,
            // With few rows gains are mostly noise, so children often outrank their parents' peers.
            ..100_000 => 8,
            _ => 3,
        }
    }
}

struct Node {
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

impl Node {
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
    units: Quantizer,
    features: Selection,
    levels: Vec<Selection>,
    /// For drawing a node's features.
    room: Vec<u32>,
    level_key: Key,
    nodes: Vec<Node>,
    frontier: Frontier,
}

impl Growth<'_> {
    fn run(mut self, learner: &mut dyn Learner) -> Result<Grown> {
        if let Some(search) = self.search(0).filter(|_| self.frontier.has_room()) {
            self.nodes[0].best = learner.search_root(&search)?;
        }
        self.offer(0);
        let mut committed = Vec::new();
        while let Some(leaf) = self.frontier.next() {
            let Some(left) = self.nodes[leaf].left else {
                self.expand_batch(learner)?;
                continue;
            };
            self.frontier.commit();
            committed.push(leaf);
            self.offer(left);
            self.offer(left + 1);
        }
        Ok(self.finish(&committed))
    }

    fn offer(&mut self, leaf: NodeId) {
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

    /// Adds a leaf's children, unless an earlier batch did, and any question about them to `batch`.
    fn make_children(&mut self, parent: NodeId, batch: &mut Vec<Expansion>) {
        let (left, node) = (self.nodes.len(), &self.nodes[parent]);
        let (Some(best), None) = (&node.best, node.left) else { return };
        let (split, totals) = (best.split.clone(), [best.left, node.total - best.left]);

        let mut penalties = [node.penalty; 2];
        let direction = self.grower.rules.directions[split.feature as usize];
        if direction != 0 {
            // Everything below either child stays on its side of the midpoint.
            let weights = totals.map(|t| leaf_weight(t.grad as f64, t.hess as f64, &node.penalty));
            let (middle, higher) = ((weights[0] + weights[1]) / 2.0, usize::from(direction > 0));
            (penalties[higher].lower, penalties[1 - higher].upper) = (middle, middle);
        }
        let mut path = node.path.clone();
        if !self.grower.interactions.is_free() && !path.contains(&split.feature) {
            path.push(split.feature);
        }
        let children = [0, 1].map(|side| {
            let key = node.key.child(side as u64);
            Node::new(totals[side], penalties[side], node.depth + 1, key, path.clone())
        });
        self.nodes[parent].left = Some(left);
        self.nodes.extend(children);

        if self.frontier.has_room_for_children() {
            let searches = [self.search(left), self.search(left + 1)];
            if searches.iter().any(Option::is_some) {
                batch.push(Expansion { parent, split, left, totals, searches });
            }
        }
    }

    /// What to ask about a node, unless it is too deep or too light to split.
    fn search(&mut self, id: NodeId) -> Option<Search> {
        let (settings, node) = (self.grower.settings, &self.nodes[id]);
        let may_split = |depth| settings.max_depth == 0 || depth < settings.max_depth;
        if !may_split(node.depth) || (node.total.hess as f64) < 2.0 * node.penalty.min_hess {
            return None;
        }
        while self.levels.len() <= node.depth {
            let key = self.level_key.child(self.levels.len() as u64);
            self.levels.push(self.features.draw(settings.colsample_bylevel, key));
        }
        let (within, level) =
            (self.grower.interactions.narrow(&self.features, &node.path), &self.levels[node.depth]);
        let least_gain = (LEAST_GAIN * self.units.of_gain(1.0).min(self.units.typical_score))
            .max(LEAST_RELATIVE_GAIN * node.score.abs())
            // Scores must exceed the floor, but a gain equal to gamma passes.
            .max(self.units.of_gain(settings.min_split_loss) * (1.0 - 1e-9));
        Some(Search {
            total: node.total,
            penalty: node.penalty,
            floor: node.score + least_gain,
            features: level.draw_among(
                &within,
                settings.colsample_bynode,
                node.key.child(2),
                &mut self.room,
            ),
            within,
            keep: may_split(node.depth + 1),
        })
    }

    fn finish(mut self, committed: &[NodeId]) -> Grown {
        let (settings, units) = (self.grower.settings, self.units);
        let rate = settings.learning_rate / settings.num_parallel_tree as f64;
        let leaf = |node: &Node| BinnedNode {
            branch: None,
            value: (rate * units.weight(node.weight)) as f32 + 0.0,
        };
        let mut grown = Grown {
            nodes: self.nodes.iter().map(leaf).collect(),
            covers: self.nodes.iter().map(|node| units.cover(node.total) as f32).collect(),
            splits: Vec::with_capacity(committed.len()),
        };
        for &id in committed {
            let node = &mut self.nodes[id];
            grown
                .splits
                .extend(node.gain().map(|gain| (id, (units.gain(gain) as f32).min(f32::MAX))));
            grown.nodes[id].branch = node.best.take().map(|best| best.split).zip(node.left);
        }
        grown
    }
}
