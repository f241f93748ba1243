//! Pages in the cache: how streamed rows get there, and how their parts come back.

use std::ops::Range;
use std::sync::Arc;

use boskage_tensor_core::Batch;
use bytemuck::cast_slice;
use rayon::prelude::*;

use super::binning::Binner;
use super::blocks::BlockRows;
use super::layout::{Block, Kind, ROW_BYTES, plan_blocks};
use super::memory::Aligned;
use super::page::{Column, Page, PageRow};
use crate::data::{Cache, Directory, Extent};
use crate::device::{Bin, Cuts, DeviceBudget, Feed};
use crate::simd::Simd;
use crate::{Error, Features, Result};

/// A block of this many rows stays in the second-level cache from its reading to its use.
const PAGE_ROWS: usize = 1 << 15;
/// Caps the values of one page, so that wide rows do not wait in their gigabytes to be binned.
const PAGE_BYTES: usize = 64 << 20;
/// Smaller pages cost more in bookkeeping than binning several at once saves.
const LEAST_PAGE_BYTES: usize = 14 << 20;
/// What a column takes in a page being binned, however few its rows.
const COLUMN_BYTES: usize = 64;

/// The tags of dense columns. That of a sparse one is its `rest`.
const BYTES: u32 = u32::MAX;
const SHORTS: u32 = u32::MAX - 1;

/// Where one page's bins lie in the cache.
pub(super) struct Stored {
    cache: Arc<Cache>,
    columns: Directory,
    /// Empty for rows that are only scored.
    blocks: Vec<[Extent; 2]>,
}

/// Bins a feed into pages of at most `page_rows` rows. Those that `room` has no place for are stored.
pub(super) fn paginate(
    feed: &mut Feed<'_>,
    cuts: &Cuts,
    simd: Simd,
    page_rows: usize,
    room: Option<&DeviceBudget>,
) -> Result<Vec<Page>> {
    let (binner, threads) = (Binner::new(cuts, simd), rayon::current_num_threads());
    let blocks = room.filter(|room| room.is_for_training).map(|_| plan_blocks(cuts));
    // Beside its values a page holds its columns and blocks and a copy to write, while the values
    // of the next are read. A sparse entry can become 32 bytes of a dense column.
    let growth = if let Features::Sparse(_) = feed.header() { 10 } else { 4 };
    let values = room.map_or(threads * PAGE_BYTES, |room| room.binning / growth);
    let at_once = values / (LEAST_PAGE_BYTES + COLUMN_BYTES * cuts.features.len());
    let at_once = at_once.clamp(1, threads);
    let page_rows = if room.is_some() { page_rows.min(PAGE_ROWS) } else { page_rows };
    let page_bytes = (values / at_once).min(PAGE_BYTES);

    let mut first = 0;
    let mut read_wave = || {
        let mut wave = Vec::new();
        while wave.len() < at_once {
            let Some(batch) = feed.next_page(page_rows, page_bytes)? else { break };
            let rows = first..first + Features::from(&batch).rows();
            first = rows.end;
            wave.push((rows, batch));
        }
        Ok::<_, Error>(wave)
    };
    let bin = |(rows, batch): (Range<usize>, Batch)| {
        let page = Page { rows: rows.clone(), ..binner.page((&batch).into(), 0..rows.len()) };
        drop(batch);
        if let Some(blocks) = &blocks {
            page.blocks_for(blocks)?;
        }
        Ok(page)
    };
    let (mut pages, mut resident, mut cache) = (Vec::new(), 0, None);
    let mut bin_wave = |wave: Vec<_>| {
        let mut binned: Vec<Page> = wave.into_par_iter().map(bin).collect::<Result<_>>()?;
        resident += binned.iter().map(bytes_held).sum::<usize>();
        if let Some(room) = room.filter(|room| resident > room.resident) {
            let cache = match &cache {
                Some(cache) => cache,
                None => cache.insert(Arc::new(Cache::create(&room.folder)?)),
            };
            let blocks = blocks.as_deref().unwrap_or_default();
            binned.par_iter_mut().try_for_each(|page| store(page, blocks, cache))?;
        }
        pages.append(&mut binned);
        Ok::<_, Error>(())
    };
    let mut wave = read_wave()?;
    while !wave.is_empty() {
        let (binned, next) = rayon::join(|| bin_wave(wave), &mut read_wave);
        wave = binned.and(next)?;
    }
    Ok(pages)
}

fn bytes_held(page: &Page) -> usize {
    let column = |column: &Column| match column {
        Column::Bytes(bins) => bins.capacity(),
        Column::Shorts(bins) => 2 * bins.capacity(),
        Column::Sparse { entries, .. } => 4 * entries.capacity(),
    };
    let block = |block: &BlockRows| match block {
        BlockRows::Bytes { bytes, .. } => bytes.len(),
        BlockRows::List { starts, cells } => size_of_val(&starts[..]) + size_of_val(&cells[..]),
    };
    let columns = page.columns.iter().map(|own| COLUMN_BYTES + column(own));
    columns.chain(page.blocks.get().into_iter().flatten().map(block)).sum()
}

/// Moves a page's bins to the cache.
fn store(page: &mut Page, blocks: &[Block], cache: &Arc<Cache>) -> Result<()> {
    let write = |(rows, block): (&BlockRows, &Block)| {
        Ok(match rows {
            BlockRows::Bytes { bytes, stride } => {
                [cache.write(&packed(bytes, *stride, block.row_bytes()))?, Extent::default()]
            }
            BlockRows::List { starts, cells } => [cache.write(starts)?, cache.write(cells)?],
        })
    };
    let blocks = page
        .blocks
        .take()
        .unwrap_or_default()
        .iter()
        .zip(blocks)
        .map(write)
        .collect::<Result<_>>()?;

    let mut pairs: Vec<[PageRow; 2]> = Vec::new();
    for column in &page.columns {
        if let Column::Sparse { entries, .. } = column {
            pairs.extend(entries.iter().map(|&entry| <[PageRow; 2]>::from(entry)));
        }
    }
    let mut pairs = &pairs[..];
    let columns = page.columns.iter().map(|column| match column {
        Column::Bytes(bins) => (BYTES, &bins[..]),
        Column::Shorts(bins) => (SHORTS, cast_slice(bins)),
        Column::Sparse { entries, rest } => {
            let own = pairs.split_off(..entries.len()).expect("all were listed");
            (u32::from(*rest), cast_slice(own))
        }
    });
    let columns = cache.write_directory(&Vec::from_iter(columns))?;
    let stored = Some(Stored { cache: Arc::clone(cache), columns, blocks });
    *page = Page { stored, ..Page::new(page.rows.clone(), Vec::new()) };
    Ok(())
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

impl Stored {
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

    /// Reads the block at this place into `buffer`, whose memory it reuses.
    pub(super) fn block<'b>(
        &self,
        (at, block): (usize, &Block),
        buffer: &'b mut Option<BlockRows>,
    ) -> Result<&'b BlockRows> {
        let [first, second] = self.blocks[at];
        let mut rows = match (&block.kind, buffer.take()) {
            (Kind::Bytes(_) | Kind::Shorts, Some(rows @ BlockRows::Bytes { .. }))
            | (Kind::List, Some(rows @ BlockRows::List { .. })) => rows,
            (Kind::List, _) => BlockRows::List { starts: Vec::new(), cells: Vec::new() },
            _ => BlockRows::Bytes { bytes: Aligned::zeroed(0)?, stride: 0 },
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
