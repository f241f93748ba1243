//! The interface between the one tree loop and whatever holds the rows.
//!
//! The loop decides: scale, growth order, limits, constraints, samples and leaf values. A device
//! bins rows, partitions them, builds histograms and evaluates splits. Rows, gradients, margins and
//! histograms stay with it, and it answers each batch of nodes with one small [`Candidate`] a node.
//!
//! Invariant: every answer is fixed by the documentation here and by the crate's `formulas`, so two
//! devices that follow them build the same model. The `conformance` feature has tests of that.

mod builds;
#[cfg(feature = "conformance")]
pub mod conformance;
mod footprint;
mod gradients;
mod search;
mod tree;

use std::sync::Arc;

use boskage_tensor_core::Collective;
use ndarray::{Array2, ArrayView2};

pub use crate::data::{Bin, Cuts, FeatureCuts, Feed};
use crate::{Error, Features, Result};

pub use builds::{Build, plan_builds};
pub use footprint::{DeviceBudget, Footprint, KnownBins, Workload};
pub use gradients::{GradientProbe, Gradients, Loss, Pair, RowSample, Sum};
pub use search::{Candidate, Expansion, FeatureSet, Search, SplitRules, TreePlan};
pub use tree::{BinRule, BinSplit, BinnedNode, BinnedTree, NodeId};

/// Where training runs.
pub trait Device: Sync {
    /// Whether this satisfies parameters that ask for a GPU.
    fn is_gpu(&self) -> bool;

    /// The host memory that it needs for a training under a memory limit. By default none.
    fn footprint(&self, _workload: &Workload<'_>) -> Footprint {
        Footprint::default()
    }

    /// Turns every value into its bin, as [`FeatureCuts::bin`] does. The values were checked, and
    /// a table's columns are in the order of `cuts`.
    ///
    /// # Errors
    /// When the device fails or lacks the memory.
    fn bin(&self, features: Features<'_>, cuts: &Arc<Cuts>) -> Result<Box<dyn Matrix>>;

    /// [`bin`](Self::bin) for streamed rows, within `budget` if there is a limit. By default all
    /// their values are gathered first, if they fit.
    ///
    /// # Errors
    /// When the feed or the device fails, or the budget is too small.
    fn bin_feed(
        &self,
        feed: &mut Feed<'_>,
        cuts: &Arc<Cuts>,
        budget: Option<&DeviceBudget>,
    ) -> Result<Box<dyn Matrix>> {
        let bytes = budget.map_or(usize::MAX, |budget| budget.binning + budget.resident);
        let all = feed.next_page(usize::MAX, bytes)?;
        let features = all.as_ref().map_or(feed.header(), Features::from);
        if feed.next_page(1, 1)?.is_some() {
            let needed = (bytes / features.rows() * feed.rows()).div_ceil(1_000_000);
            return Err(Error::CannotPage { needed });
        }
        self.bin(features, cuts)
    }
}

/// Binned rows that a device holds. One matrix serves any number of trainings.
pub trait Matrix: Send + Sync {
    /// Follows the margins of an evaluation set from `start`, which is rows by outputs.
    ///
    /// # Errors
    /// When the device fails or lacks the memory.
    fn scorer(&self, start: ArrayView2<'_, f32>) -> Result<Box<dyn Scorer + '_>>;

    /// Starts a training.
    ///
    /// # Errors
    /// When the device fails or lacks the memory.
    fn learner<'a>(&'a self, job: Job<'a>) -> Result<Box<dyn Learner + 'a>>;

    /// Whether each step reads most rows from a disk, however few its nodes hold. The loop then
    /// asks about more nodes at a time.
    fn is_on_disk(&self) -> bool {
        false
    }
}

/// What stays the same for a whole training on one rank.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Rows by outputs: the first margins. Often one row, broadcast.
    pub start: ArrayView2<'a, f32>,
    /// The label columns. With fewer columns than outputs, every output uses the first.
    pub labels: &'a [&'a [f32]],
    /// Multiplies the gradient and the hessian that a [`Loss`] gives.
    pub weights: Option<&'a [f32]>,
    /// The global number of this rank's first row.
    pub first_row: u64,
    /// The ascending local rows whose pairs a [`GradientProbe`] reports.
    pub probes: &'a [usize],
    /// How splits are searched.
    pub rules: &'a SplitRules,
    /// All-reduces histograms over the ranks.
    pub collective: &'a dyn Collective,
}

/// The margins of a set of rows.
///
/// # Errors
/// Each method fails only when the device does.
#[expect(clippy::missing_errors_doc, reason = "they are stated once, for the trait")]
pub trait Scorer: Send {
    /// Adds the value of each row's leaf to its margin for `output`, in `f32`.
    fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()>;

    /// The margins as they stand: rows by outputs, in row-major order.
    fn margins(&mut self) -> Result<Array2<f32>>;

    /// The leaf of every row in a finished tree.
    fn find_leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>>;
}

/// The state of one training. Every method fails only when the device or another rank does.
///
/// A round takes the outputs in ascending order. Each gets [`gradients`](Self::gradients) and then
/// one or more trees: `begin_tree`, `search_root`, any number of `expand`, `finish_tree`.
///
/// With vector leaves the host keeps the margins. The learner then has one output, is given its
/// gradients, and ends each tree with `leaves` in place of `finish_tree`.
///
/// # Errors
/// Each method fails when the device, its storage or another rank does.
#[expect(clippy::missing_errors_doc, reason = "they are stated once, for the trait")]
pub trait Learner: Scorer {
    /// Sets each row's pair for `output`. Softmax takes its `top` and `total` from the margins as
    /// they stand at output 0, and keeps them for the round.
    fn gradients(&mut self, source: Gradients<'_>, output: usize) -> Result<GradientProbe>;

    /// Puts the sampled rows in node 0, and returns the sum of their units over this rank.
    fn begin_tree(&mut self, plan: &TreePlan) -> Result<Sum>;

    /// The best split of node 0.
    fn search_root(&mut self, search: &Search) -> Result<Option<Candidate>>;

    /// Splits the rows of each parent, and returns the best split of each searched child. The
    /// batch is in ascending order of its children.
    fn expand(&mut self, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>>;

    /// The leaf of every row, sampled or not, in the tree being grown.
    fn leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>>;

    /// [`Scorer::add_tree`] for the tree being grown, free to reuse the partition made so far. The
    /// tree may have splits that were never expanded, and leaves that were.
    fn finish_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()>;

    /// Another learner on the same margins, if it pays to grow several trees at once. Once output 0
    /// has had its gradients, the forks take different outputs of the round, on different threads.
    fn fork<'a>(&self) -> Result<Option<Box<dyn Learner + 'a>>>
    where
        Self: 'a,
    {
        Ok(None)
    }
}
