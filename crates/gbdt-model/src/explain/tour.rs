//! A tree's Euler tour: the edges that a depth-first search goes down and comes back up.

use std::collections::HashMap;

use crate::{ModelError, Side, Split, Tree};

pub(super) struct Tour<'t> {
    pub output: usize,
    /// In preorder.
    pub edges: Vec<Edge<'t>>,
    /// The most edges on a path.
    pub depth: usize,
    /// The most distinct features on a path.
    pub features: usize,
    /// The mean leaf value of each output from `output` on, weighted by cover.
    pub means: Vec<f64>,
}

pub(super) struct Edge<'t> {
    pub split: &'t Split,
    /// The feature that takes its credit, and that it counts as a test of.
    pub player: usize,
    pub side: Side,
    /// 1 for the root's edges.
    pub level: usize,
    /// The level of the last edge above that tests the same feature, or 0.
    pub repeats: usize,
    /// The share of its parent's cover that takes this edge.
    pub share: f32,
    /// The product of the shares of the edges above that test the same feature.
    pub share_before: f32,
    /// The values of the leaf that it leads to; none if it leads to a split.
    pub leaf: &'t [f32],
}

impl<'t> Tour<'t> {
    /// `players` says which feature each one counts as.
    pub fn new(tree: &'t Tree, players: &[usize]) -> Result<Self, ModelError> {
        let nodes = &tree.nodes;
        let (output, means) = (tree.output as usize, vec![0.0; tree.width()]);
        let mut tour = Self { output, edges: vec![], depth: 0, features: 0, means };
        let Some(root) = &nodes[0].split else {
            return Ok(Self { means: tree.values(0).iter().map(|&v| v.into()).collect(), ..tour });
        };
        if nodes[0].cover <= 0.0 {
            return Err(ModelError::NoCover);
        }
        // The edges from the root to here, and the level of the last of them on each feature.
        let mut path: Vec<usize> = Vec::new();
        let mut last_level: HashMap<usize, usize> = HashMap::new();
        let mut open = vec![(root, Side::Right, 1, 0, 1.0), (root, Side::Left, 1, 0, 1.0)];
        while let Some((split, side, level, features, weight)) = open.pop() {
            for left_behind in path.drain(level - 1..).rev().map(|at| &tour.edges[at]) {
                last_level.insert(left_behind.player, left_behind.repeats);
            }
            let player = players[split.feature as usize];
            let repeats = last_level.insert(player, level).unwrap_or(0);
            let before = repeats.checked_sub(1).map(|above| &tour.edges[path[above]]);
            let share_before = before.map_or(1.0, |edge| edge.share * edge.share_before);

            let cover = |side| f64::from(nodes[split.child(side)].cover.max(0.0));
            let total = cover(Side::Left) + cover(Side::Right);
            let share = if total > 0.0 { cover(side) / total } else { 0.5 };
            let (weight, features) = (weight * share, features + usize::from(repeats == 0));
            let child = &nodes[split.child(side)];
            if let Some(next) = &child.split {
                open.extend(
                    [Side::Right, Side::Left].map(|s| (next, s, level + 1, features, weight)),
                );
            }
            let leaf = if child.split.is_none() { tree.values(split.child(side)) } else { &[] };
            for (mean, &value) in tour.means.iter_mut().zip(leaf) {
                *mean += weight * f64::from(value);
            }
            (tour.depth, tour.features) = (tour.depth.max(level), tour.features.max(features));
            path.push(tour.edges.len());
            let share = share as f32;
            tour.edges.push(Edge {
                split,
                player,
                side,
                level,
                repeats,
                share,
                share_before,
                leaf,
            });
        }
        Ok(tour)
    }
}
