//! The CPU device's estimate of its own memory.

use super::active::ActiveBlock;
use super::histograms::MAX_KEPT;
use super::layout::{CELL_GROUP, ROW_BYTES, plan_blocks};
use super::paginate::{DENSE_OVERHEAD, MIN_PAGE_BYTES, STORED_PAGE_ROWS};
use crate::Sampling;
use crate::device::{DeviceBudget, Footprint, KnownBins, Pair, Sum, Workload};

/// A row's number in the partition and in its spare copy, and its side.
const PARTITION_BYTES: usize = 5;
/// A row's quantized gradient and hessian.
const QUANTIZED_BYTES: usize = 8;
/// A page's small buffers.
const PAGE_BYTES: usize = 14 << 10;
/// A sparse entry while it waits to be binned.
const ENTRY_BYTES: usize = 20;
/// A leaf's task on one block, and its span in one page.
const TASK_BYTES: usize = 64;
const SPAN_BYTES: usize = 80;
/// For reading stored blocks: in all at the least, and for each thread that is to read.
const MIN_READ_BYTES: usize = 6 << 20;
const THREAD_READ_BYTES: usize = 1 << 20;
/// A cell of the one task that a step cannot do without: in a thread's accumulator at both widths,
/// and again on its way between threads and ranks.
const MIN_STEP_CELL_BYTES: usize = 48;
/// A cell of each further task.
const STEP_CELL_BYTES: usize = 32;
/// Beyond these, more memory makes nothing faster.
const MAX_STEP_TASKS: usize = 1 << 12;
const MAX_STEP_BYTES: usize = 340 << 20;
pub(super) const MAX_HISTOGRAM_BYTES: usize = 512 << 20;

pub(super) fn estimate(workload: &Workload<'_>) -> Footprint {
    let cells: usize =
        workload.bins.by_feature().map(|bins| bins.next_multiple_of(CELL_GROUP)).sum();
    let (blocks, block_cells) = blocks(workload, cells);
    let row_state = row_state(workload);
    let pages = pages(workload, row_state);
    let block_places = if workload.is_sparse { 0 } else { 2 * workload.features };

    // With this, each thread reads a page once for all its nodes.
    let tasks = workload.built_nodes.min(MAX_STEP_TASKS);
    let thread_step = THREAD_READ_BYTES + STEP_CELL_BYTES * block_cells * tasks;
    let histograms = size_of::<Sum>() * cells * workload.kept_nodes.min(MAX_KEPT);
    Footprint {
        row_state,
        pages: pages * (PAGE_BYTES + block_places),
        leaf: TASK_BYTES * blocks + SPAN_BYTES * pages,
        min_step: MIN_READ_BYTES + MIN_STEP_CELL_BYTES * block_cells,
        useful_step: (workload.threads * thread_step).min(MAX_STEP_BYTES),
        useful_histograms: histograms.min(MAX_HISTOGRAM_BYTES),
        can_store_bins: true,
    }
}

/// How many blocks there are, and the cells of the largest. A step works on one block at a time.
fn blocks(workload: &Workload<'_>, cells: usize) -> (usize, usize) {
    match workload.bins {
        KnownBins::Exactly(cuts) => {
            let blocks = plan_blocks(cuts);
            (blocks.len(), blocks.iter().map(ActiveBlock::most_cells).max().unwrap_or(0))
        }
        // All features may turn out to be mostly constant, and share one list.
        KnownBins::AtMost(_) if workload.is_sparse => (1, cells),
        KnownBins::AtMost(_) => (workload.features.div_ceil(ROW_BYTES), cells),
    }
}

fn row_state(workload: &Workload<'_>) -> usize {
    let scored = PARTITION_BYTES + size_of::<f32>() * workload.outputs;
    let sample = match workload.sampling {
        None => 0,
        Some(Sampling::Uniform) => size_of::<bool>(),
        Some(_) => size_of::<bool>() + size_of::<Pair>(),
    };
    let trained = scored + size_of::<Pair>() + QUANTIZED_BYTES + sample;
    workload.rows * trained + workload.scored_rows * scored
}

/// How many pages there are at most. Binning may use the memory that the rows' state takes later.
fn pages(workload: &Workload<'_>, row_state: usize) -> usize {
    let row_bytes = match workload.bins {
        _ if !workload.is_sparse => size_of::<f32>() * workload.features,
        KnownBins::AtMost(bounds) => ENTRY_BYTES * bounds.len(),
        KnownBins::Exactly(cuts) => {
            let entries: f32 = cuts.features.iter().map(|cuts| 1.0 - cuts.common_share).sum();
            ENTRY_BYTES * entries as usize
        }
    };
    let page_bytes = row_state.max(DeviceBudget::MIN_BINNING) / DENSE_OVERHEAD;
    let rows = workload.rows + workload.scored_rows;
    // The training rows and an evaluation set each end in a short page.
    (rows / STORED_PAGE_ROWS).max(rows * row_bytes / page_bytes.min(MIN_PAGE_BYTES)) + 2
}
