//! Trees over bins, as devices partition rows by them.

use serde::{Deserialize, Serialize};

use super::Bin;
use crate::model::Side;

/// A node's place in the tree being grown; the root is 0.
pub type NodeId = usize;

/// Which bins of a feature go left.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinRule {
    /// Bins 1 to `bin` go left.
    AtMost {
        /// The last bin that goes left.
        bin: Bin,
        /// Where bin 0 goes.
        missing: Side,
    },
    /// These bins, ascending and never 0, go right. All others go left.
    OneOf(Vec<Bin>),
}

/// A test on one feature's bin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BinSplit {
    /// The feature's column.
    pub feature: u32,
    /// Which of its bins go left.
    pub rule: BinRule,
}

/// One node of a [`BinnedTree`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BinnedNode {
    /// A branch's test and left child; the right child has the next number.
    pub branch: Option<(BinSplit, NodeId)>,
    /// What a leaf adds to the margin.
    pub value: f32,
}

/// A tree's nodes by [`NodeId`]. Some may be out of the root's reach.
pub type BinnedTree = [BinnedNode];
