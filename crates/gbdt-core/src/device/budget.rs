//! How much memory a device may take for streamed rows.

use std::path::PathBuf;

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
