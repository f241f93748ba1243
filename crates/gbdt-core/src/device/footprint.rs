//! How much host memory a device needs, so that a memory limit can be divided without knowing how
//! the device lays out its data.

use std::path::PathBuf;

use super::Cuts;
use crate::Sampling;

/// The size of a training on one rank.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Workload<'a> {
    /// The training rows.
    pub rows: usize,
    /// The rows of all evaluation sets.
    pub scored_rows: usize,
    /// The columns of a row.
    pub features: usize,
    /// Whether the rows are a sparse matrix.
    pub is_sparse: bool,
    /// The margins of a row.
    pub outputs: usize,
    /// How a tree's rows are sampled, if they are.
    pub sampling: Option<Sampling>,
    /// The worker threads.
    pub threads: usize,
    /// The most histograms that one step builds.
    pub built_nodes: usize,
    /// The most histograms that are worth keeping after a step.
    pub kept_nodes: usize,
    /// What is known of the bins.
    pub bins: KnownBins<'a>,
}

/// What is known of the features' bins.
#[derive(Clone, Copy, Debug)]
pub enum KnownBins<'a> {
    /// Before the cuts are found: the most bins of each feature.
    AtMost(&'a [usize]),
    /// The cuts.
    Exactly(&'a Cuts),
}

impl<'a> KnownBins<'a> {
    /// The bins of each feature that a split can use.
    pub fn by_feature(self) -> impl Iterator<Item = usize> + Clone + 'a {
        let (bounds, cuts) = match self {
            Self::AtMost(bounds) => (bounds, &[][..]),
            Self::Exactly(cuts) => (&[][..], &cuts.features[..]),
        };
        bounds.iter().copied().chain(cuts.iter().map(|cuts| cuts.bins())).filter(|&bins| bins > 1)
    }
}

/// A device's estimate of the host memory that a [`Workload`] takes beside its bins, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// For the rows' margins, gradients and partition, while the rounds run.
    pub row_state: usize,
    /// For keeping track of pages, from binning on.
    pub pages: usize,
    /// For each leaf of the tree being grown.
    pub leaf: usize,
    /// The least [`step`](DeviceBudget::step) with which it works.
    pub min_step: usize,
    /// How much more than that would make it faster.
    pub useful_step: usize,
    /// The most [`histograms`](DeviceBudget::histograms) that it has a use for.
    pub useful_histograms: usize,
    /// Whether bins that do not fit can go to disk.
    pub can_store_bins: bool,
}

/// A device's part of a [`MemoryLimit`](crate::MemoryLimit), for one matrix. All are bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceBudget {
    /// For values on their way to becoming bins.
    pub binning: usize,
    /// For bins that stay in memory.
    pub resident: usize,
    /// For the histograms kept from one step to the next. The same on every rank.
    pub histograms: usize,
    /// For the buffers of one step. The same on every rank.
    pub step: usize,
    /// Where the other bins go.
    pub folder: PathBuf,
    /// Whether the matrix will be asked for a learner.
    pub is_for_training: bool,
}

impl DeviceBudget {
    /// The least [`binning`](Self::binning) that a device is given. Less would make tiny pages.
    pub const MIN_BINNING: usize = 12 << 20;
}
