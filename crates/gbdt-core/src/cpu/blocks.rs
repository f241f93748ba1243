//! A page's bins by row, one block of features at a time.

use std::ops::Range;

use super::layout::{BYTE_LANES, Block, Kind};
use super::page::Page;
use crate::device::Bin;

/// Rows are written in tiles that stay in the first-level cache.
const TILE: usize = 512;

/// The rows of one page in one [`Block`].
pub(super) enum BlockRows {
    /// A row every `stride` bytes, then padding so that any row starts [`BYTE_LANES`] bytes.
    Bytes { lines: Vec<CacheLine>, stride: usize },
    /// A bin for each lane of each row.
    Shorts(Vec<Bin>),
    /// Row `r` adds to the cells `cells[starts[r]..starts[r + 1]]`.
    List { starts: Vec<usize>, cells: Vec<u32> },
}

/// Aligned, so that no row straddles two.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct CacheLine([u8; 64]);

impl BlockRows {
    pub(super) fn new(page: &Page, block: &Block) -> Self {
        let (rows, lanes) = (page.rows.len(), block.lanes.len());
        match block.kind {
            Kind::Bytes => {
                let stride = lanes.next_power_of_two();
                let mut lines = bytemuck::zeroed_vec((rows * stride + BYTE_LANES).div_ceil(64));
                transpose(page, block, bytemuck::cast_slice_mut(&mut lines), stride, |bin| {
                    bin as u8
                });
                Self::Bytes { lines, stride }
            }
            Kind::Shorts => {
                let mut bins = vec![0; rows * lanes];
                transpose(page, block, &mut bins, lanes, |bin| bin);
                Self::Shorts(bins)
            }
            Kind::List => list(page, block),
        }
    }
}

fn tiles(rows: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
}

fn transpose<T>(
    page: &Page,
    block: &Block,
    out: &mut [T],
    stride: usize,
    narrow: impl Fn(Bin) -> T,
) {
    for tile in tiles(page.rows.len(), TILE) {
        for (at, lane) in block.lanes.iter().enumerate() {
            let column = &page.columns[lane.feature as usize];
            column.for_each(tile.clone(), |row, bin| out[row * stride + at] = narrow(bin));
        }
    }
}

fn list(page: &Page, block: &Block) -> BlockRows {
    let rows = page.rows.len();
    let column = |feature: u32| &page.columns[feature as usize];
    let mut starts = vec![0; rows + 1];
    for lane in &block.lanes {
        column(lane.feature).for_uncommon(0..rows, lane.common_bin, |row, bin| {
            starts[row + 1] += usize::from(bin != lane.common_bin);
        });
    }
    (0..rows).for_each(|row| starts[row + 1] += starts[row]);

    // Common bins are written to a spare last place, which is cheaper than a branch on them.
    let spare = starts[rows];
    let (mut next, mut cells) = (starts.clone(), vec![0; spare + 1]);
    for tile in tiles(rows, TILE.max(block.lanes.len())) {
        for lane in &block.lanes {
            column(lane.feature).for_uncommon(tile.clone(), lane.common_bin, |row, bin| {
                let listed = bin != lane.common_bin;
                let place = std::hint::select_unpredictable(listed, next[row], spare);
                cells[place] = lane.offset as u32 + u32::from(bin);
                next[row] += usize::from(listed);
            });
        }
    }
    BlockRows::List { starts, cells }
}
