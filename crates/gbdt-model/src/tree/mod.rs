//! One decision tree, as plain data.

mod categories;
mod vectors;

use boskage_tensor_core::{Kind, MAX_LEVELS, Schema};
use serde::{Deserialize, Serialize};

use crate::TreeFault;
pub use categories::CategorySet;
pub(crate) use vectors::as_steps;
pub use vectors::round_to_steps;

/// One of a split's two children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Side {
    /// The child for values below the threshold, or categories outside the set.
    Left,
    /// The child for the other values.
    Right,
}

/// The question that a split asks of a value that is not missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// A value below the threshold goes left; the threshold itself goes right.
    Below(f32),
    /// A member goes right; every other code goes left.
    OneOf(CategorySet),
}

/// What an inner node asks, and where the answers lead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// The feature's position in the schema.
    pub feature: u32,
    /// The test.
    pub rule: Rule,
    /// Where a missing value goes.
    pub missing: Side,
    /// The left child's position among the nodes.
    pub left: u32,
    /// The right child's position among the nodes.
    pub right: u32,
    /// How much the split lowered the training loss.
    pub gain: f32,
}

impl Split {
    /// Where this value of the feature goes.
    #[inline]
    pub fn side(&self, value: f32) -> Side {
        match &self.rule {
            _ if value.is_nan() => self.missing,
            Rule::Below(threshold) if value < *threshold => Side::Left,
            Rule::OneOf(set) if value < 0.0 || !set.contains(value as u32) => Side::Left,
            _ => Side::Right,
        }
    }

    /// The position of the child on this side.
    #[inline]
    pub fn child(&self, side: Side) -> usize {
        match side {
            Side::Left => self.left as usize,
            Side::Right => self.right as usize,
        }
    }
}

/// A leaf or an inner node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// `None` in a leaf.
    pub split: Option<Split>,
    /// What a leaf adds to the margin, the learning rate included. Unused in an inner node,
    /// and in a tree with [`vectors`](Tree::vectors).
    pub value: f32,
    /// The sum of the hessians of the training rows that came here.
    pub cover: f32,
}

/// A tree that adds to one of the model's outputs or, if its leaves are vectors, to all of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// The output that it adds to; 0 if its leaves are vectors.
    pub output: u32,
    /// The nodes, the root first. Pruning may leave behind leaves that no split leads to.
    pub nodes: Vec<Node>,
    /// Empty, unless the leaves are vectors. Then, by node, a leaf's value for each of the model's
    /// outputs, and nothing for an inner node.
    pub vectors: Vec<Vec<f32>>,
}

impl Tree {
    /// A tree that adds to one output.
    pub fn new(output: u32, nodes: Vec<Node>) -> Self {
        Self { output, nodes, vectors: Vec::new() }
    }

    /// The position of the leaf that a row reaches, given its value of each feature.
    #[inline]
    pub fn leaf(&self, value_of: impl Fn(usize) -> f32) -> usize {
        let mut at = 0;
        while let Some(split) = &self.nodes[at].split {
            at = split.child(split.side(value_of(split.feature as usize)));
        }
        at
    }

    /// The splits, in the order of their nodes.
    pub fn splits(&self) -> impl Iterator<Item = &Split> + Clone {
        self.nodes.iter().filter_map(|node| node.split.as_ref())
    }

    /// The positions of the nodes that rows can reach, breadth first and left to right.
    pub(crate) fn top_down(&self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.nodes.len());
        order.push(0);
        let mut next = 0;
        while let Some(&at) = order.get(next) {
            if let Some(split) = &self.nodes[at].split {
                order.extend([split.left as usize, split.right as usize]);
            }
            next += 1;
        }
        order
    }

    /// Finds the first node that would make a walk fail, loop or give no number.
    pub(crate) fn check(&self, schema: &Schema) -> Result<(), (usize, TreeFault)> {
        let nodes = self.nodes.len();
        let mut reached = vec![false; nodes];
        *reached.first_mut().ok_or((0, TreeFault::Empty))? = true;
        let mut open = vec![0];
        while let Some(at) = open.pop() {
            let Some(split) = &self.nodes[at].split else { continue };
            for child in [split.left as usize, split.right as usize] {
                let seen = reached.get_mut(child).ok_or((at, TreeFault::Child { child, nodes }))?;
                if std::mem::replace(seen, true) {
                    return Err((at, TreeFault::Cycle { child }));
                }
                open.push(child);
            }
        }
        let mut nodes = self.nodes.iter().zip(reached).enumerate();
        nodes.try_for_each(|(at, (node, reached))| node.check(schema, reached).map_err(|f| (at, f)))
    }
}

impl Node {
    fn check(&self, schema: &Schema, reached: bool) -> Result<(), TreeFault> {
        if !self.value.is_finite() || !self.cover.is_finite() {
            return Err(TreeFault::NotFinite);
        }
        let Some(split) = &self.split else { return Ok(()) };
        let (feature, features) = (split.feature as usize, schema.len());
        let field = schema.fields().get(feature).ok_or(TreeFault::Feature { feature, features })?;
        match (&split.rule, &field.kind) {
            _ if !reached => Err(TreeFault::Unreachable),
            (Rule::Below(threshold), _) if threshold.is_nan() => Err(TreeFault::NotFinite),
            (Rule::Below(_), _) => Ok(()),
            (Rule::OneOf(set), Kind::Category(levels)) if set.is_valid(levels.len()) => Ok(()),
            (Rule::OneOf(set), Kind::Code) if set.is_valid(MAX_LEVELS) => Ok(()),
            (Rule::OneOf(_), _) => Err(TreeFault::Categories { feature }),
        }
    }
}
