//! How the histogram kernel is fitted to a matrix and a card.

use crate::driver::{MAX_CUBES, Specs};
use crate::kernels::records::{NARROW, SPARSE};
use crate::matrix::Layout;

/// The counters of one bin.
const BIN_BYTES: usize = 8;

/// Each cube drains all its counters for each node, so more would cost what they save.
const MOST_SPARSE_BINS: usize = 8192;

pub(super) struct Tiling {
    pub stripe_words: usize,
    pub shared_bins: usize,
    /// The bins that counters would have to cover.
    pub bins: usize,
    pub threads: usize,
    pub grid: [usize; 2],
}

impl Tiling {
    pub fn new(layout: &Layout, specs: &Specs) -> Self {
        let counters = specs.shared_bytes / BIN_BYTES;
        let (stripe_words, shared_bins, bins, stripes) = if layout.format == SPARSE {
            (1, counters.min(MOST_SPARSE_BINS), layout.bins, 1)
        } else {
            // A stripe has a feature for each of the 32 banks, or as many as fit.
            let per_word = 8 >> layout.format;
            let narrow = layout.format == NARROW;
            let needed = if narrow { 256 } else { layout.widest };
            let lanes = 1 << (counters / needed).clamp(per_word, 32).ilog2();
            let shared_bins = if narrow { 256 } else { counters / lanes / 2 * 2 };
            (lanes / per_word, shared_bins, layout.widest, layout.features.len().div_ceil(lanes))
        };
        // One wave of cubes drains least, but only if it leaves few processors idle.
        let threads = specs.most_threads;
        let processors = specs.processors;
        let waves = (1..=8).find(|waves| waves * processors % stripes * 16 <= waves * processors);
        let shares = (waves.unwrap_or(8) * processors / stripes).clamp(1, MAX_CUBES);
        Self { stripe_words, shared_bins, bins, threads, grid: [stripes, shares] }
    }
}
