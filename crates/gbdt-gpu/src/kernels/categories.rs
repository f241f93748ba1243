//! Ordering a feature's categories for a partition split. One plane works on one list.
//!
//! An entry is a category's key above its 16-bit bin, so no two are equal.

use cubecl::prelude::*;

use super::formulas::{Penalty, category_key};
use super::records::Splittable;

const ENTRY_BITS: u64 = 48;

/// The entries whose loads a thread has in flight at once.
const DEPTH: usize = 8;

/// One feature's part of the scratch buffer; the lengths are those of its [`Splittable`].
#[derive(CubeType, Clone, Copy)]
pub struct CategoryList {
    start: usize,
    categories: usize,
    listed: usize,
    padded: usize,
}

/// The list of the splittable feature at `record`, for the request of this cube row.
#[cube]
pub fn category_list(
    splittables: &Array<usize>,
    record: usize,
    scratch_len: usize,
) -> CategoryList {
    CategoryList {
        start: CUBE_POS_Y as usize * scratch_len + splittables[record + Splittable::SCRATCH],
        categories: splittables[record + Splittable::BINS] - 1,
        listed: splittables[record + Splittable::LISTED],
        padded: splittables[record + Splittable::PADDED],
    }
}

/// The bin that is `index` places from the front of a sorted list, or from its back.
#[cube]
pub fn sorted_bin(scratch: &Array<u64>, list: &CategoryList, back: bool, index: usize) -> usize {
    scratch[list.start + select(back, list.listed - 1 - index, index)] as usize & 0xffffusize
}

/// Sorts the categories whose missing bin is bin `first` of `sums`, or `max_set` at either end.
#[cube]
pub fn sort_categories(
    sums: &Array<i64>,
    scratch: &mut Array<u64>,
    list: &CategoryList,
    first: usize,
    penalty: &Penalty,
    smoothing: f64,
    max_set: usize,
) {
    let lane = UNIT_POS_X as usize;
    let plane = CUBE_DIM_X as usize;
    for index in range_stepped(lane, list.categories, plane) {
        let at = 2 * (first + index + 1);
        let key = category_key(sums[at] as f64, sums[at + 1] as f64, smoothing, penalty);
        scratch[list.start + index] = (key as u64) << 16u64 | (index + 1) as u64;
    }
    if list.listed < list.categories {
        keep_ends(scratch, list, max_set);
    }
    sync_storage();
    for index in range_stepped(list.listed + lane, list.padded, plane) {
        scratch[list.start + index] = u64::MAX;
    }
    sync_storage();
    sort(scratch, list.start, list.padded);
}

/// Moves the `count` least and the `count` greatest entries to the front.
#[cube]
fn keep_ends(scratch: &mut Array<u64>, list: &CategoryList, count: usize) {
    let lane = UNIT_POS_X as usize;
    let plane = CUBE_DIM_X as usize;
    // Finds the innermost entry of each end, a bit at a time.
    let mut low = 0u64;
    let mut high = 0u64;
    let mut bit = comptime!(1u64 << (ENTRY_BITS - 1)).runtime();
    while bit != 0 {
        let mut below_low = 0u32;
        let mut below_high = 0u32;
        for first in range_stepped(lane, list.categories, DEPTH * plane) {
            #[unroll]
            for turn in 0..DEPTH {
                let index = first + turn * plane;
                let stored = scratch[list.start + min(index, list.categories - 1)];
                let entry = select(index < list.categories, stored, u64::MAX);
                below_low += select(entry < (low | bit), 1u32, 0u32);
                below_high += select(entry < (high | bit), 1u32, 0u32);
            }
        }
        low |= select((plane_sum(below_low) as usize) < count, bit, 0u64);
        high |= select(plane_sum(below_high) as usize <= list.categories - count, bit, 0u64);
        bit >>= 1u64;
    }

    let mut kept = 0u32;
    for first in range_stepped(0usize, list.categories, plane) {
        let entry = scratch[list.start + min(first + lane, list.categories - 1)];
        let keep = first + lane < list.categories && (entry <= low || entry >= high);
        // The sum needs every thread's entry, so none is overwritten before it is read.
        let through = kept + plane_inclusive_sum(select(keep, 1u32, 0u32));
        if keep {
            scratch[list.start + through as usize - 1] = entry;
        }
        kept = plane_shuffle(through, CUBE_DIM_X - 1);
    }
}

/// Batcher's bitonic sort of a power of two of entries.
#[cube]
fn sort(scratch: &mut Array<u64>, start: usize, len: usize) {
    let mut run = 2usize;
    while run <= len {
        let mut gap = run / 2;
        while gap > 0 {
            for pair in range_stepped(UNIT_POS_X as usize, len / 2, CUBE_DIM_X as usize) {
                let low = 2 * pair - (pair & (gap - 1));
                let (a, b) = (scratch[start + low], scratch[start + low + gap]);
                if select(low & run == 0, a > b, a < b) {
                    scratch[start + low] = b;
                    scratch[start + low + gap] = a;
                }
            }
            sync_storage();
            gap /= 2;
        }
        run *= 2;
    }
}
