//! A finished tree, in the form that devices partition by and the form that models keep.

use crate::device::{Bin, BinRule, BinSplit, BinnedNode, Cuts, NodeId};
use crate::model::{Node, Rule, Side, Split, Tree};

/// A tree over bins, with what a model wants to know about each node.
pub(crate) struct GrownTree {
    pub(crate) nodes: Vec<BinnedNode>,
    /// Each node's hessian sum.
    pub(crate) covers: Vec<f32>,
    /// The branches in the order of their splitting, each with its gain.
    pub(super) splits: Vec<(NodeId, f32)>,
}

impl GrownTree {
    /// The nodes that rows can reach, in the order that [`to_tree`](Self::to_tree) gives them.
    pub(crate) fn reached(&self) -> impl Iterator<Item = NodeId> {
        let branches = self.splits.iter().filter_map(|&(id, _)| self.nodes[id].branch.as_ref());
        [0].into_iter().chain(branches.flat_map(|&(_, left)| [left, left + 1]))
    }

    /// Nodes are numbered in the order of splitting, which batching does not affect.
    pub(crate) fn to_tree(&self, output: usize, cuts: &Cuts) -> Tree {
        let leaf =
            |id: NodeId| Node { split: None, value: self.nodes[id].value, cover: self.covers[id] };
        let mut nodes = Vec::with_capacity(2 * self.splits.len() + 1);
        nodes.push(leaf(0));
        let mut places = vec![0; self.nodes.len()];
        for &(id, gain) in &self.splits {
            let Some((split, left_id)) = &self.nodes[id].branch else { continue };
            let (rule, missing) = to_rule(split, cuts);
            let feature = split.feature;
            let left = nodes.len() as u32;
            nodes[places[id]].split =
                Some(Split { feature, rule, missing, left, right: left + 1, gain });
            for child in [*left_id, left_id + 1] {
                places[child] = nodes.len();
                nodes.push(leaf(child));
            }
        }
        Tree::new(output as u32, nodes)
    }
}

fn to_rule(split: &BinSplit, cuts: &Cuts) -> (Rule, Side) {
    let edges = &cuts.features[split.feature as usize].edges;
    match &split.rule {
        BinRule::AtMost { bin, missing } => (Rule::Below(edges[usize::from(*bin)]), *missing),
        BinRule::OneOf(bins) => {
            let codes = bins.iter().map(|&bin| edges[usize::from(bin) - 1] as u32);
            (Rule::OneOf(codes.collect()), Side::Left)
        }
    }
}

/// A model's tree over bins again, unless it was not grown on these cuts.
pub(crate) fn to_binned(tree: &Tree, cuts: &Cuts) -> Option<Vec<BinnedNode>> {
    let node = |(id, Node { split, value, .. }): (usize, &Node)| {
        let Some(Split { feature, rule, missing, left, right, .. }) = split else {
            return Some(BinnedNode { branch: None, value: *value });
        };
        let (left, right) = (*left as usize, *right as usize);
        if left <= id || right != left + 1 || right >= tree.nodes.len() {
            return None;
        }
        let edges = &cuts.features.get(*feature as usize)?.edges;
        let place = |edge: f32| edges.binary_search_by(|known| known.total_cmp(&edge)).ok();
        let rule = match rule {
            Rule::Below(edge) => BinRule::AtMost { bin: place(*edge)? as Bin, missing: *missing },
            Rule::OneOf(codes) => {
                let bins = codes.iter().map(|code| Some(place(code as f32)? as Bin + 1));
                BinRule::OneOf(bins.collect::<Option<_>>()?)
            }
        };
        Some(BinnedNode {
            branch: Some((BinSplit { feature: *feature, rule }, left)),
            value: *value,
        })
    };
    if tree.nodes.is_empty() {
        return None;
    }
    tree.nodes.iter().enumerate().map(node).collect()
}
