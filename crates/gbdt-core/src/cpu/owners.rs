//! Divides the split search among ranks, each of which sums and scans only some of the features.
//!
//! Invariant: a feature has one owner for a whole tree, so that rank also has its parent's sums.

use std::ops::Range;

use boskage_tensor_core::CollectiveError;
use boskage_tensor_core::collective::Ranks;

use super::active::ActiveBlock;
use super::layout::Block;
use super::task::{BestSplits, BuildTask};
use crate::Result;

/// About the most that one rank sends another at once. The copies of so little stay in cache, and
/// in memory that the allocator has at hand.
const PART_WORDS: usize = 1 << 16;

/// Sums over all ranks the cells of the features that this rank owns. `sums` holds each task's
/// cells in turn, and its other cells stay as they are.
pub(super) fn reduce(
    tasks: &[BuildTask<'_>],
    blocks: &[(&Block, ActiveBlock)],
    sums: &mut [i64],
    ranks: Ranks<'_>,
) -> Result<()> {
    let mut owned: Vec<Vec<Range<usize>>> = vec![Vec::new(); ranks.ranks()];
    let (mut first, mut sent) = (0, 0);
    for (at, task) in tasks.iter().enumerate() {
        let (active, words) = (&blocks[task.block].1, if task.is_narrow { 1 } else { 2 });
        for (lead, cells) in active.added_cells(task.wanted) {
            owned[owner(lead, ranks)].push(first + words * cells.start..first + words * cells.end);
        }
        first += words * active.cells;
        if first - sent >= PART_WORDS * ranks.ranks() || at + 1 == tasks.len() {
            reduce_ranges(&owned, sums, ranks)?;
            owned.iter_mut().for_each(Vec::clear);
            sent = first;
        }
    }
    Ok(())
}

/// `owned` has the ranges of `sums` that each rank is to get.
fn reduce_ranges(owned: &[Vec<Range<usize>>], sums: &mut [i64], ranks: Ranks<'_>) -> Result<()> {
    let part = |ranges: &Vec<Range<usize>>| {
        Vec::from_iter(ranges.iter().map(|own| &sums[own.clone()])).concat()
    };
    let summed = ranks.sum_parts(owned.iter().map(part).collect())?;
    let mut rest = &summed[..];
    for range in &owned[ranks.rank()] {
        let own = rest.split_off(..range.len()).ok_or(CollectiveError::OutOfStep)?;
        sums[range.clone()].copy_from_slice(own);
    }
    Ok(())
}

/// The rank that searches the features with this [lead](super::active::ActiveFeature::lead).
pub(super) fn owner(lead: u32, ranks: Ranks<'_>) -> usize {
    lead as usize % ranks.ranks()
}

/// What the other ranks found among their features, each with its build.
pub(super) fn found_elsewhere(
    own: &[BestSplits],
    ranks: Ranks<'_>,
) -> Result<Vec<(usize, BestSplits)>> {
    let mut found = Vec::new();
    if !ranks.is_alone() {
        let mut all = ranks.all_gather(&postcard::to_allocvec(own).expect("splits are plain"))?;
        all.remove(ranks.rank());
        for bytes in all {
            let splits: Option<Vec<BestSplits>> = postcard::from_bytes(&bytes).ok();
            let splits = splits.filter(|splits| splits.len() == own.len());
            found.extend(splits.ok_or(CollectiveError::OutOfStep)?.into_iter().enumerate());
        }
    }
    Ok(found)
}
