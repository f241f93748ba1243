//! External memory: bins streamed rows into pages, and stores those that do not fit on disk.

use std::ops::Range;
use std::sync::Arc;

use boskage_tensor_core::Batch;
use rayon::prelude::*;

use super::binning::Binner;
use super::column::COLUMN_BYTES;
use super::layout::plan_blocks;
use super::page::Page;
use crate::data::Cache;
use crate::device::{Cuts, DeviceBudget, Feed};
use crate::simd::Simd;
use crate::{Error, Features, Result};

/// A block of this many rows stays in the second-level cache from its reading to its use.
pub(super) const STORED_PAGE_ROWS: usize = 1 << 15;
/// Caps the values of one page, so that gigabytes of wide rows do not wait to be binned.
const MAX_PAGE_BYTES: usize = 64 << 20;
/// Smaller pages cost more in bookkeeping than binning several at once saves.
pub(super) const MIN_PAGE_BYTES: usize = 14 << 20;
/// The memory of binning, as a multiple of a page's values. Beside them it holds the columns, the
/// blocks and a copy to write, while the values of the next page are read.
pub(super) const DENSE_OVERHEAD: usize = 4;
/// The same for sparse rows, where an entry can become 32 bytes of a dense column.
const SPARSE_OVERHEAD: usize = 10;

/// Bins a feed into pages of at most `page_rows` rows. Those that exceed `budget` are stored.
pub(super) fn paginate(
    feed: &mut Feed<'_>,
    cuts: &Cuts,
    simd: Simd,
    page_rows: usize,
    budget: Option<&DeviceBudget>,
) -> Result<Vec<Page>> {
    let binner = Binner::new(cuts, simd);
    let blocks = budget.filter(|budget| budget.is_for_training).map(|_| plan_blocks(cuts));

    let threads = rayon::current_num_threads();
    let is_sparse = matches!(feed.header(), Features::Sparse(_));
    let overhead = if is_sparse { SPARSE_OVERHEAD } else { DENSE_OVERHEAD };
    let value_bytes = budget.map_or(threads * MAX_PAGE_BYTES, |budget| budget.binning / overhead);
    let pages_at_once = value_bytes / (MIN_PAGE_BYTES + COLUMN_BYTES * cuts.features.len());
    let pages_at_once = pages_at_once.clamp(1, threads);
    let page_rows = if budget.is_some() { page_rows.min(STORED_PAGE_ROWS) } else { page_rows };
    let page_bytes = (value_bytes / pages_at_once).min(MAX_PAGE_BYTES);

    let mut next_row = 0;
    let mut read_batches = || {
        let mut batches = Vec::new();
        while batches.len() < pages_at_once {
            let Some(batch) = feed.next_page(page_rows, page_bytes)? else { break };
            let rows = next_row..next_row + Features::from(&batch).rows();
            next_row = rows.end;
            batches.push((rows, batch));
        }
        Ok::<_, Error>(batches)
    };
    let bin = |(rows, batch): (Range<usize>, Batch)| {
        let page = Page { rows: rows.clone(), ..binner.page((&batch).into(), 0..rows.len()) };
        drop(batch);
        if let Some(blocks) = &blocks {
            page.blocks_for(blocks)?;
        }
        Ok(page)
    };

    let mut pages = Vec::new();
    let mut binned_bytes = 0;
    let mut cache = None;
    let mut bin_batches = |batches: Vec<_>| {
        let mut binned: Vec<Page> = batches.into_par_iter().map(bin).collect::<Result<_>>()?;
        binned_bytes += binned.iter().map(Page::bytes).sum::<usize>();
        if let Some(budget) = budget.filter(|budget| binned_bytes > budget.resident) {
            let cache = match &cache {
                Some(cache) => cache,
                None => cache.insert(Arc::new(Cache::create(&budget.folder)?)),
            };
            let blocks = blocks.as_deref().unwrap_or_default();
            binned.par_iter_mut().try_for_each(|page| page.store(blocks, cache))?;
        }
        pages.append(&mut binned);
        Ok::<_, Error>(())
    };
    let mut batches = read_batches()?;
    while !batches.is_empty() {
        let (binned, next) = rayon::join(|| bin_batches(batches), &mut read_batches);
        batches = binned.and(next)?;
    }
    Ok(pages)
}
