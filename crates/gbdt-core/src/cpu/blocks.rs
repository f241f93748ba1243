//! A page's bins by row, one block of features at a time.

use std::ops::Range;

use super::aligned::AlignedBytes;
use super::column::Column;
use super::layout::{Block, BlockKind, Digit, ROW_BYTES};
use crate::Result;

/// Rows are written in tiles that stay in the first-level cache.
const TILE: usize = 512;

/// The rows of one page in one [`Block`].
pub(super) enum BlockRows {
    /// A row every `stride` bytes, then padding so that any row starts [`ROW_BYTES`] bytes.
    Bytes { bytes: AlignedBytes, stride: usize },
    /// Row `r` adds to the cells `cells[starts[r]..starts[r + 1]]`.
    List { starts: Vec<usize>, cells: Vec<u32> },
}

impl BlockRows {
    pub(super) fn new(columns: &[Column], rows: usize, block: &Block) -> Result<Self> {
        if let BlockKind::List = block.kind {
            return Ok(list(columns, rows, block));
        }
        let stride = block.stride();
        let mut bytes = AlignedBytes::zeroed(rows * stride + ROW_BYTES)?;
        for tile in tiles(rows, TILE) {
            if let BlockKind::Bytes(digits) = &block.kind {
                for (place, digits) in digits.iter().enumerate() {
                    let rows =
                        bytes[tile.start * stride..tile.end * stride].chunks_exact_mut(stride);
                    let values = bundle_bins(columns, digits, tile.clone());
                    rows.zip(values).for_each(|(row, value)| row[place] = value);
                }
            } else {
                let cells: &mut [u16] = bytemuck::cast_slice_mut(&mut bytes);
                for (place, feature) in block.features.iter().enumerate() {
                    columns[feature.id as usize].for_each(tile.clone(), |row, bin| {
                        cells[row * stride / 2 + place] = feature.offset as u16 + bin;
                    });
                }
            }
        }
        Ok(Self::Bytes { bytes, stride })
    }

    /// The memory that they take.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Bytes { bytes, .. } => bytes.len(),
            Self::List { starts, cells } => size_of_val(&starts[..]) + size_of_val(&cells[..]),
        }
    }
}

fn tiles(rows: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
}

/// One bundle's byte for each row of a tile.
fn bundle_bins(columns: &[Column], digits: &[Digit], tile: Range<usize>) -> [u8; TILE] {
    let mut values = [0u8; TILE];
    for &Digit { feature, least_bin, radix } in digits {
        columns[feature as usize].for_each(tile.clone(), |row, bin| {
            let value = &mut values[row - tile.start];
            let digit = (bin as u8).wrapping_sub(least_bin as u8);
            *value = value.wrapping_mul(radix as u8).wrapping_add(digit);
        });
    }
    values
}

fn list(columns: &[Column], rows: usize, block: &Block) -> BlockRows {
    let column = |feature: u32| &columns[feature as usize];
    let mut starts = vec![0; rows + 1];
    for feature in &block.features {
        column(feature.id).for_uncommon(0..rows, feature.common_bin, |row, bin| {
            starts[row + 1] += usize::from(bin != feature.common_bin);
        });
    }
    (0..rows).for_each(|row| starts[row + 1] += starts[row]);

    // Common bins are written to a spare last place, which is cheaper than a branch on them.
    let spare = starts[rows];
    let mut next = starts.clone();
    let mut cells = vec![0; spare + 1];
    for tile in tiles(rows, TILE.max(block.features.len())) {
        for feature in &block.features {
            column(feature.id).for_uncommon(tile.clone(), feature.common_bin, |row, bin| {
                let listed = bin != feature.common_bin;
                let place = std::hint::select_unpredictable(listed, next[row], spare);
                cells[place] = feature.offset as u32 + u32::from(bin);
                next[row] += usize::from(listed);
            });
        }
    }
    BlockRows::List { starts, cells }
}
