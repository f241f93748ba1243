//! The trees as `TreeEnsemble` operators.
//!
//! A runtime adds an operator's leaves in an order that depends on its threads, which over thousands
//! of trees moves the fifth digit. So each tree gets a target of its own, and `CumSum` adds those in
//! our order, some hundreds at a step.

use boskage_tensor_core::MAX_LEVELS;

use super::features::Matrix;
use super::graph::{Graph, Value};
use super::proto::{Attribute, DataType};
use crate::formats::unsupported;
use crate::{Model, ModelError, ModelParts, Node, Rule, Side, Tree};

const BRANCH_LT: u8 = 1;
const BRANCH_MEMBER: u8 = 6;

/// About how many leaf values of a row one step holds in memory.
const STEP_VALUES: usize = 512;

/// Any base margins, then the intercepts, then the leaves, added up: rows by outputs.
pub fn sums(
    graph: &Graph,
    model: &Model,
    matrix: &Matrix,
    base_margins: Option<Value>,
    intercepts: &[f32],
) -> Result<Value, ModelError> {
    let (parts, outputs) = (model.parts(), model.outputs());
    let most_terms = (STEP_VALUES / outputs).max(1);
    let leaf = |(output, &value)| Tree::new(output, vec![Node { value, ..Node::default() }]);
    let intercepts = Vec::from_iter((0..).zip(intercepts).map(leaf));
    let trees = Vec::from_iter(intercepts.iter().chain(model.trees()));

    let mut steps = Vec::new();
    for run in trees.chunk_by(|a, b| a.width() == b.width()) {
        if run[0].width() > 1 {
            for trees in run.chunks(most_terms) {
                steps.push(vector_leaves(graph, parts, matrix, trees)?);
            }
            continue;
        }
        let mut rest = run;
        while !rest.is_empty() {
            steps.push(scalar_leaves(graph, parts, matrix, &mut rest, most_terms));
        }
    }
    let add = |sums: Option<Value>, terms| {
        let joined = sums.map_or(terms, |sums| graph.concat(&[sums, terms]));
        let running = graph.op("CumSum", &[joined, graph.scalar(1_i64)]);
        Some(graph.op_with(
            "Gather",
            &[running, graph.vector([-1_i64])],
            vec![Attribute::int("axis", 1)],
        ))
    };
    let start = base_margins.map(|base| graph.reshape(base, &[1, 1]));
    let sums = steps.into_iter().fold(start, add).expect("there is an intercept");
    Ok(graph.reshape(sums, &[outputs]))
}

/// Takes trees from the front until an output has `most_terms`. The result is their leaves, rows by
/// terms by outputs, with zeros where an output has fewer terms than another.
fn scalar_leaves(
    graph: &Graph,
    parts: &ModelParts,
    matrix: &Matrix,
    trees: &mut &[&Tree],
    most_terms: usize,
) -> Value {
    let outputs = parts.intercepts.len();
    let (mut ensemble, mut terms) = (Ensemble::default(), vec![0; outputs]);
    while let [tree, rest @ ..] = *trees
        && let output = tree.output as usize
        && terms[output] < most_terms
    {
        let target = terms[output] * outputs + output;
        ensemble.push(parts, matrix, tree, target, |leaf| tree.values(leaf)[0]);
        terms[output] += 1;
        *trees = rest;
    }
    let terms = terms.into_iter().max().unwrap_or(0);
    graph.reshape(ensemble.apply(graph, matrix, terms * outputs), &[terms, outputs])
}

/// Rows by trees by outputs. The operator's leaves hold one number, which here is the leaf's row in
/// a table of vectors.
fn vector_leaves(
    graph: &Graph,
    parts: &ModelParts,
    matrix: &Matrix,
    trees: &[&Tree],
) -> Result<Value, ModelError> {
    let outputs = parts.intercepts.len();
    let (mut ensemble, mut table) = (Ensemble::default(), Vec::<f32>::new());
    for (target, tree) in trees.iter().enumerate() {
        ensemble.push(parts, matrix, tree, target, |leaf| {
            table.extend(tree.values(leaf));
            (table.len() / outputs - 1) as f32
        });
    }
    let leaves = table.len() / outputs;
    if leaves > MAX_LEVELS {
        return Err(unsupported("writing trees with so many vector leaves as ONNX"));
    }
    let rows = graph.cast(ensemble.apply(graph, matrix, trees.len()), DataType::Int64);
    Ok(graph.op("Gather", &[graph.constant(&[leaves, outputs], &table), rows]))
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

    /// Rows by targets.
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
