//! A page's bins by row, one block of features at a time.

use std::ops::Range;

use super::layout::{Block, Digit, Kind, ROW_BYTES};
use super::memory::Aligned;
use super::page::Page;
use crate::Result;

/// Rows are written in tiles that stay in the first-level cache.
const TILE: usize = 512;

/// The rows of one page in one [`Block`].
pub(super) enum BlockRows {
    /// A row every `stride` bytes, then padding so that any row starts [`ROW_BYTES`] bytes.
    Bytes { bytes: Aligned, stride: usize },
    /// Row `r` adds to the cells `cells[starts[r]..starts[r + 1]]`.
    List { starts: Vec<usize>, cells: Vec<u32> },
}

impl BlockRows {
    pub(super) fn new(page: &Page, block: &Block) -> Result<Self> {
        if let Kind::List = block.kind {
            return Ok(list(page, block));
        }
        let (rows, stride) = (page.rows.len(), block.stride());
        let mut bytes = Aligned::zeroed(rows * stride + ROW_BYTES)?;
        for tile in tiles(rows, TILE) {
            if let Kind::Bytes(digits) = &block.kind {
                for (place, digits) in digits.iter().enumerate() {
                    let rows =
                        bytes[tile.start * stride..tile.end * stride].chunks_exact_mut(stride);
                    let values = combine(page, digits, tile.clone());
                    rows.zip(values).for_each(|(row, value)| row[place] = value);
                }
            } else {
                let cells: &mut [u16] = bytemuck::cast_slice_mut(&mut bytes);
                for (place, lane) in block.lanes.iter().enumerate() {
                    page.columns[lane.feature as usize].for_each(tile.clone(), |row, bin| {
                        cells[row * stride / 2 + place] = lane.offset as u16 + bin;
                    });
                }
            }
        }
        Ok(Self::Bytes { bytes, stride })
    }
}

fn tiles(rows: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
}

/// One byte of each row of a tile.
fn combine(page: &Page, digits: &[Digit], tile: Range<usize>) -> [u8; TILE] {
    let mut values = [0u8; TILE];
    for &Digit { feature, least_bin, radix } in digits {
        page.columns[feature as usize].for_each(tile.clone(), |row, bin| {
            let value = &mut values[row - tile.start];
            let digit = (bin as u8).wrapping_sub(least_bin as u8);
            *value = value.wrapping_mul(radix as u8).wrapping_add(digit);
        });
    }
    values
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
