//! The tree loop's requests for splits, and their results.

use std::ops::{BitAnd, BitOr};

use smallvec::{SmallVec, smallvec};

use super::{BinSplit, NodeId, Pair, RowSample, Sum};
use crate::formulas::Penalty;

/// The parts of a split search that are the same for every tree.
///
/// A feature's candidates, in the order that settles equal scores:
///
/// - **Numeric:** `AtMost(bin)` for each bin from 1 to the last but one, missing going right; then,
///   if the missing bin's sum is not zero, for each bin from 0, missing going left.
/// - **Fewer than `max_one_hot` categories:** for each in turn, it alone going right; then, if the
///   missing bin's sum is not zero, all the others going right.
/// - **More categories:** order them all by `category_key`, then bin. The first 1, 2, up to
///   `max_set` go right; then the last 1, 2, up to `max_set`.
#[derive(Clone, Debug)]
pub struct SplitRules {
    /// Each feature's monotone constraint: 1, 0 or -1.
    pub directions: Vec<i8>,
    /// From this many categories on, a feature is split by partition.
    pub max_one_hot: usize,
    /// The most categories that a partition split sends right.
    pub max_set: usize,
    /// The fewest rows of a child, or 0. A device applies it through [`min_hess`](Self::min_hess).
    pub min_rows: usize,
}

impl SplitRules {
    /// What takes the place of a search's `min_hess` in a node with these sampled `rows` and this
    /// `total`, both over all ranks. Histograms hold no counts, so as in LightGBM a child's rows are
    /// its share of the node's hessian, rounded. That is exact when all hessians are equal.
    pub fn min_hess(&self, min_hess: f64, total: Sum, rows: u64) -> f64 {
        let row_hess = total.hess as f64 / rows.max(1) as f64;
        min_hess.max((self.min_rows as f64 - 0.5) * row_hess)
    }
}

/// What is the same for every node of one tree.
#[derive(Clone, Debug)]
pub struct TreePlan {
    /// The powers of two for `grad_units` and `hess_units`.
    pub scale: Pair,
    /// A bound on the magnitude of any row's units. Most rows are near 2^14 or, with few rows,
    /// small enough that all fit 31 bits together; the sum over all ranks fits 62 bits.
    pub largest_units: f64,
    /// The rows to learn from.
    pub sample: RowSample,
    /// The features that any node may use; histograms of the others are never read.
    pub features: FeatureSet,
    /// The `smoothing` of `category_key`, in units.
    pub category_smoothing: f64,
}

/// Asks for the best split of one node: the highest `split_score`, then the lowest feature, then
/// the earliest candidate in the order of [`SplitRules`].
#[derive(Clone, Debug)]
pub struct Search {
    /// The sum of the node's rows over all ranks.
    pub total: Sum,
    /// The regularisation and bounds of its children's weights; see also [`SplitRules::min_hess`].
    pub penalty: Penalty,
    /// Only a score above this counts.
    pub floor: f64,
    /// The features that this node may use.
    pub features: FeatureSet,
    /// The features that it or any node below it may use.
    pub within: FeatureSet,
    /// Whether its children may be searched too, which makes its histogram worth keeping.
    pub keep: bool,
}

/// Asks for one node to be split and its children searched.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// The node whose rows are divided.
    pub parent: NodeId,
    /// How they are divided.
    pub split: BinSplit,
    /// The left child; the right one has the next number.
    pub left: NodeId,
    /// The sums of the left and the right child over all ranks.
    pub totals: [Sum; 2],
    /// For the left and the right child; at least one is present.
    pub searches: [Option<Search>; 2],
}

/// The best split that a [`Search`] found.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Candidate {
    /// Its `split_score`.
    pub score: f64,
    /// The split.
    pub split: BinSplit,
    /// The sum of the rows that go left, over all ranks.
    pub left: Sum,
    /// Whether the node's sum in the feature's missing bin is not zero.
    pub has_missing: bool,
    /// The same for each of a categorical feature's other bins, from bin 1. Empty for a numeric one.
    pub has_category: Vec<bool>,
}

/// Some of the features, one bit each.
#[derive(Debug, PartialEq, Eq)]
pub struct FeatureSet(SmallVec<[u32; 4]>);

impl Clone for FeatureSet {
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl FeatureSet {
    /// The given ones among `features` features.
    pub fn new(features: usize, members: impl IntoIterator<Item = u32>) -> Self {
        let mut words: SmallVec<_> = smallvec![0; features.div_ceil(32)];
        members.into_iter().for_each(|member| words[member as usize / 32] |= 1 << (member % 32));
        Self(words)
    }

    /// Whether `feature` is one of them.
    #[inline]
    pub fn contains(&self, feature: u32) -> bool {
        self.0[feature as usize / 32] >> (feature % 32) & 1 == 1
    }

    /// Feature `f` is bit `f % 32` of word `f / 32`.
    pub fn words(&self) -> &[u32] {
        &self.0
    }
}

impl BitOr<&Self> for FeatureSet {
    type Output = Self;

    fn bitor(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
        self
    }
}

impl BitAnd<&Self> for FeatureSet {
    type Output = Self;

    fn bitand(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own &= other);
        self
    }
}
