//! External memory: how a page's bins are written to the cache file, and how its parts come back.

use std::sync::Arc;

use bytemuck::cast_slice;

use super::aligned::AlignedBytes;
use super::blocks::BlockRows;
use super::column::{Column, PageRow};
use super::layout::{Block, BlockKind, ROW_BYTES};
use crate::Result;
use crate::data::{Cache, Directory, Extent};
use crate::device::Bin;

/// The tags of dense columns. That of a sparse one is its `rest`.
const BYTES: u32 = u32::MAX;
const SHORTS: u32 = u32::MAX - 1;

/// Where one page's bins lie in the cache.
pub(super) struct StoredPage {
    cache: Arc<Cache>,
    columns: Directory,
    /// Empty for rows that are only scored.
    blocks: Vec<[Extent; 2]>,
}

fn write_block(rows: BlockRows, block: &Block, cache: &Cache) -> Result<[Extent; 2]> {
    Ok(match &rows {
        BlockRows::Bytes { bytes, stride } => {
            [cache.write(&packed(bytes, *stride, block.row_bytes()))?, Extent::default()]
        }
        BlockRows::List { starts, cells } => [cache.write(starts)?, cache.write(cells)?],
    })
}

fn write_columns(columns: &[Column], cache: &Cache) -> Result<Directory> {
    // Tuples have no fixed layout, so sparse entries are written as arrays.
    let mut pairs: Vec<[PageRow; 2]> = Vec::new();
    for column in columns {
        if let Column::Sparse { entries, .. } = column {
            pairs.extend(entries.iter().map(|&entry| <[PageRow; 2]>::from(entry)));
        }
    }
    let mut pairs = &pairs[..];
    let tagged = columns.iter().map(|column| match column {
        Column::Bytes(bins) => (BYTES, &bins[..]),
        Column::Shorts(bins) => (SHORTS, cast_slice(bins)),
        Column::Sparse { entries, rest } => {
            let own = pairs.split_off(..entries.len()).expect("all were listed");
            (u32::from(*rest), cast_slice(own))
        }
    });
    cache.write_directory(&Vec::from_iter(tagged))
}

/// Stored rows are read in sequence, so padding them to the cache lines would only cost time.
fn packed(bytes: &[u8], stride: usize, packed_stride: usize) -> Vec<u8> {
    let rows = (bytes.len() - ROW_BYTES) / stride;
    let mut packed = vec![0; rows * packed_stride + ROW_BYTES];
    for row in 0..rows {
        // A copy of fixed length is one move, and the next row overwrites its excess.
        packed[row * packed_stride..][..ROW_BYTES]
            .copy_from_slice(&bytes[row * stride..][..ROW_BYTES]);
    }
    packed
}

impl StoredPage {
    pub(super) fn write(
        columns: &[Column],
        block_rows: Vec<BlockRows>,
        blocks: &[Block],
        cache: &Arc<Cache>,
    ) -> Result<Self> {
        let blocks = block_rows.into_iter().zip(blocks);
        Ok(Self {
            blocks: blocks
                .map(|(rows, block)| write_block(rows, block, cache))
                .collect::<Result<_>>()?,
            columns: write_columns(columns, cache)?,
            cache: Arc::clone(cache),
        })
    }

    pub(super) fn column(&self, feature: usize) -> Result<Column> {
        Ok(match self.cache.look_up(self.columns, feature)? {
            (BYTES, extent) => Column::Bytes(self.cache.values(extent)?),
            (SHORTS, extent) => Column::Shorts(self.cache.values(extent)?),
            (rest, extent) => {
                let entries = self.cache.values::<[PageRow; 2]>(extent)?.into_iter();
                Column::Sparse { entries: entries.map(Into::into).collect(), rest: rest as Bin }
            }
        })
    }

    /// Reads the block of this `index` into `buffer`, whose memory it reuses.
    pub(super) fn block<'b>(
        &self,
        index: usize,
        block: &Block,
        buffer: &'b mut Option<BlockRows>,
    ) -> Result<&'b BlockRows> {
        let [first, second] = self.blocks[index];
        let mut rows = match (&block.kind, buffer.take()) {
            (BlockKind::Bytes(_) | BlockKind::Shorts, Some(rows @ BlockRows::Bytes { .. }))
            | (BlockKind::List, Some(rows @ BlockRows::List { .. })) => rows,
            (BlockKind::List, _) => BlockRows::List { starts: Vec::new(), cells: Vec::new() },
            _ => BlockRows::Bytes { bytes: AlignedBytes::zeroed(0)?, stride: 0 },
        };
        match &mut rows {
            BlockRows::Bytes { bytes, stride } => {
                *stride = block.row_bytes();
                bytes.reuse(first.len())?;
                self.cache.read(first, bytes)?;
            }
            BlockRows::List { starts, cells } => {
                self.cache.read_values(first, starts)?;
                self.cache.read_values(second, cells)?;
            }
        }
        Ok(buffer.insert(rows))
    }

    pub(super) fn read_ahead(&self, block: usize) {
        self.blocks[block].iter().for_each(|&extent| self.cache.read_ahead(extent));
    }

    /// The bytes that reading a block takes.
    pub(super) fn block_bytes(&self, block: usize) -> usize {
        self.blocks[block].iter().map(Extent::len).sum()
    }
}
