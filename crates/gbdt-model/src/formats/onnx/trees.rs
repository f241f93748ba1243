//! The trees as `TreeEnsemble` operators.

use boskage_tensor_core::MAX_LEVELS;

use super::features::Matrix;
use super::graph::{Graph, Value};
use super::proto::{Attribute, DataType};
use crate::formats::unsupported;
use crate::{Model, ModelError, ModelParts, Rule, Side, Tree};

const BRANCH_LT: u8 = 1;
const BRANCH_MEMBER: u8 = 6;

/// The intercepts plus the leaves, rows by outputs.
pub fn sums(
    graph: &Graph,
    model: &Model,
    matrix: &Matrix,
    intercepts: &[f32],
) -> Result<Value, ModelError> {
    let (parts, outputs) = (model.parts(), model.outputs());
    let (scalar, vector): (Vec<&Tree>, Vec<_>) = model.trees().partition(|tree| tree.width() == 1);

    // As first trees, the intercepts start each sum, which is then rounded as ours is.
    let mut ensemble = Ensemble::default();
    for (output, &intercept) in intercepts.iter().enumerate() {
        ensemble.push_constant(output, intercept);
    }
    for tree in scalar {
        ensemble.push(parts, matrix, tree, tree.output as usize, |leaf| tree.values(leaf)[0]);
    }
    let sums = ensemble.apply(graph, matrix, outputs);
    if vector.is_empty() {
        return Ok(sums);
    }

    // The operator's leaves hold one number. Here that is the leaf's row in a table of vectors.
    let (mut ensemble, mut table) = (Ensemble::default(), Vec::new());
    for (target, tree) in vector.iter().enumerate() {
        ensemble.push(parts, matrix, tree, target, |leaf| {
            table.extend(tree.values(leaf));
            (table.len() / outputs - 1) as f32
        });
    }
    let leaves = table.len() / outputs;
    if leaves > MAX_LEVELS {
        return Err(unsupported(format!("writing over {MAX_LEVELS} vector leaves as ONNX")));
    }
    let rows = graph.cast(ensemble.apply(graph, matrix, vector.len()), DataType::Int64);
    Ok(graph.add_rows(sums, graph.constant::<f32>(&[leaves, outputs], &table), rows, outputs))
}

/// The attributes of one operator, which numbers its inner nodes and its leaves apart.
#[derive(Default)]
struct Ensemble {
    roots: Vec<i64>,
    nodes: Vec<Branch>,
    /// The members of each set in turn, with NaN after each.
    members: Vec<f32>,
    /// Each leaf's target and value.
    leaves: Vec<(usize, f32)>,
}

struct Branch {
    column: usize,
    mode: u8,
    threshold: f32,
    missing_is_true: bool,
    if_true: Child,
    if_false: Child,
}

#[derive(Clone, Copy, Default)]
struct Child {
    position: usize,
    is_leaf: bool,
}

impl Ensemble {
    fn push_leaf(&mut self, target: usize, value: f32) -> Child {
        self.leaves.push((target, value));
        Child { position: self.leaves.len() - 1, is_leaf: true }
    }

    /// A root cannot be a leaf, so this is a split whose sides are alike.
    fn push_constant(&mut self, target: usize, value: f32) {
        let [if_true, if_false] = [(); 2].map(|()| self.push_leaf(target, value));
        self.roots.push(self.nodes.len() as i64);
        let (mode, missing_is_true) = (BRANCH_LT, false);
        self.nodes.push(Branch {
            column: 0,
            mode,
            threshold: 0.0,
            missing_is_true,
            if_true,
            if_false,
        });
    }

    fn push(
        &mut self,
        parts: &ModelParts,
        matrix: &Matrix,
        tree: &Tree,
        target: usize,
        mut value_of: impl FnMut(usize) -> f32,
    ) {
        if tree.nodes[0].split.is_none() {
            return self.push_constant(target, value_of(0));
        }
        self.roots.push(self.nodes.len() as i64);
        let (order, mut next) = (tree.top_down(), self.nodes.len());
        let mut places = vec![Child::default(); tree.nodes.len()];
        for &at in &order {
            if tree.nodes[at].split.is_some() {
                places[at].position = next;
                next += 1;
            } else {
                places[at] = self.push_leaf(target, value_of(at));
            }
        }
        for split in order.iter().filter_map(|&at| tree.nodes[at].split.as_ref()) {
            let (mode, threshold, side, other) = match &split.rule {
                Rule::Below(threshold) => (BRANCH_LT, *threshold, Side::Left, Side::Right),
                // Nothing is below this, as nothing is in the set.
                Rule::OneOf(set) if set.is_empty() => {
                    (BRANCH_LT, f32::NEG_INFINITY, Side::Right, Side::Left)
                }
                Rule::OneOf(set) => {
                    self.members.extend(set.iter().map(|code| code as f32).chain([f32::NAN]));
                    (BRANCH_MEMBER, 0.0, Side::Right, Side::Left)
                }
            };
            self.nodes.push(Branch {
                column: matrix.column(parts, split),
                mode,
                threshold,
                missing_is_true: split.missing == side,
                if_true: places[split.child(side)],
                if_false: places[split.child(other)],
            });
        }
    }

    /// The sum of each target's leaves.
    fn apply(self, graph: &Graph, matrix: &Matrix, targets: usize) -> Value {
        let Self { roots, nodes, members, leaves } = self;
        let of_nodes = |name, value: fn(&Branch) -> usize| {
            Attribute::ints(name, nodes.iter().map(|node| value(node) as i64).collect())
        };
        let (leaf_targets, weights): (_, Vec<f32>) =
            leaves.into_iter().map(|(target, value)| (target as i64, value)).unzip();
        let mut attributes = vec![
            Attribute::int("n_targets", targets as i64),
            Attribute::ints("tree_roots", roots),
            of_nodes("nodes_featureids", |node| node.column),
            Attribute::vector("nodes_modes", &Vec::from_iter(nodes.iter().map(|it| it.mode))),
            Attribute::vector("nodes_splits", &Vec::from_iter(nodes.iter().map(|it| it.threshold))),
            of_nodes("nodes_missing_value_tracks_true", |node| node.missing_is_true.into()),
            of_nodes("nodes_truenodeids", |node| node.if_true.position),
            of_nodes("nodes_trueleafs", |node| node.if_true.is_leaf.into()),
            of_nodes("nodes_falsenodeids", |node| node.if_false.position),
            of_nodes("nodes_falseleafs", |node| node.if_false.is_leaf.into()),
            Attribute::ints("leaf_targetids", leaf_targets),
            Attribute::vector("leaf_weights", &weights),
        ];
        attributes.extend(
            (!members.is_empty()).then(|| Attribute::vector("membership_values", &members)),
        );
        graph.op_with("TreeEnsemble", &[matrix.value], attributes)
    }
}
