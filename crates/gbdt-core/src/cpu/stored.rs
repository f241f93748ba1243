//! Pages in the cache: how streamed rows get there, and how their parts come back.

use std::sync::Arc;

use boskage_tensor_core::Batch;
use bytemuck::cast_slice;
use rayon::prelude::*;

use super::binning::Binner;
use super::blocks::BlockRows;
use super::cache::{Cache, Extent};
use super::layout::{Block, Kind, plan_blocks};
use super::memory::Aligned;
use super::page::{Column, Page, PageRow};
use crate::device::{Bin, Cuts, Feed, Room};
use crate::simd::Simd;
use crate::{Features, Result};

/// A block of this many rows stays in the second-level cache from its reading to its use.
const PAGE_ROWS: usize = 1 << 15;
/// Caps the values of one page, so that wide rows do not wait in their gigabytes to be binned.
const PAGE_BYTES: usize = 64 << 20;
/// Smaller pages cost more in bookkeeping than binning several at once saves.
const LEAST_PAGE_BYTES: usize = 14 << 20;

/// Where one page's bins lie in the cache.
pub(super) struct Stored {
    cache: Arc<Cache>,
    columns: Vec<(Form, Extent)>,
    /// Two for each block; none for rows that are only scored.
    blocks: Vec<Extent>,
}

/// A [`Column`] less its bins.
#[derive(Clone, Copy)]
enum Form {
    Bytes,
    Shorts,
    Sparse { rest: Bin },
}

/// Bins a feed into pages of at most `page_rows` rows. Those that `room` has no place for are stored.
pub(super) fn paginate(
    feed: &mut Feed<'_>,
    cuts: &Cuts,
    simd: Simd,
    page_rows: usize,
    room: Option<&Room>,
) -> Result<Vec<Page>> {
    let (binner, threads) = (Binner::new(cuts, simd), rayon::current_num_threads());
    let blocks = room.filter(|room| room.is_for_training).map(|_| plan_blocks(cuts));
    // Beside its values, a page being binned holds its columns and blocks, and a copy to write.
    let growth = if let Features::Sparse(_) = feed.header() { 5 } else { 2 };
    let values = room.map_or(threads * PAGE_BYTES, |room| room.binning / growth);
    let at_once = (values / LEAST_PAGE_BYTES).clamp(1, threads);
    let page_rows = if room.is_some() { page_rows.min(PAGE_ROWS) } else { page_rows };
    let page_bytes = (values / at_once).min(PAGE_BYTES);

    let bin = |(first, batch): (usize, Batch)| {
        let rows = Features::from(&batch).rows();
        let mut page = binner.page((&batch).into(), 0..rows);
        drop(batch);
        page.rows = first..first + rows;
        if let Some(blocks) = &blocks {
            page.blocks_for(blocks);
        }
        page
    };
    let (mut pages, mut first, mut resident, mut cache) = (Vec::new(), 0, 0, None);
    loop {
        let mut batches = Vec::new();
        while batches.len() < at_once {
            let Some(batch) = feed.next_page(page_rows, page_bytes)? else { break };
            let rows = Features::from(&batch).rows();
            batches.push((first, batch));
            first += rows;
        }
        if batches.is_empty() {
            return Ok(pages);
        }
        let mut binned: Vec<Page> = batches.into_par_iter().map(bin).collect();
        resident += binned.iter().map(bytes_held).sum::<usize>();
        if let Some(room) = room.filter(|room| resident > room.resident) {
            let cache = match &cache {
                Some(cache) => cache,
                None => cache.insert(Arc::new(Cache::create(&room.folder)?)),
            };
            binned.par_iter_mut().try_for_each(|page| store(page, cache))?;
        }
        pages.append(&mut binned);
    }
}

fn bytes_held(page: &Page) -> usize {
    let column = |column: &Column| match column {
        Column::Bytes(bins) => bins.capacity(),
        Column::Shorts(bins) => 2 * bins.capacity(),
        Column::Sparse { entries, .. } => 4 * entries.capacity(),
    };
    let columns: usize = page.columns.iter().map(column).sum();
    columns + size_of_val(&page.columns[..]) + block_parts(page).map(<[u8]>::len).sum::<usize>()
}

fn block_parts(page: &Page) -> impl Iterator<Item = &[u8]> {
    page.blocks.get().into_iter().flatten().flat_map(|block| match block {
        BlockRows::Bytes { bytes, .. } => [&bytes[..], &[]],
        BlockRows::Shorts(bins) => [cast_slice(bins), &[]],
        BlockRows::List { starts, cells } => [cast_slice(starts), cast_slice(cells)],
    })
}

/// Moves a page's bins to the cache.
fn store(page: &mut Page, cache: &Arc<Cache>) -> Result<()> {
    let mut pairs: Vec<[PageRow; 2]> = Vec::new();
    for column in &page.columns {
        if let Column::Sparse { entries, .. } = column {
            pairs.extend(entries.iter().map(|&entry| <[PageRow; 2]>::from(entry)));
        }
    }
    let mut pairs = &pairs[..];
    let columns = page.columns.iter().map(|column| match column {
        Column::Bytes(bins) => (Form::Bytes, &bins[..]),
        Column::Shorts(bins) => (Form::Shorts, cast_slice(bins)),
        Column::Sparse { entries, rest } => {
            let own = pairs.split_off(..entries.len()).expect("all were listed");
            (Form::Sparse { rest: *rest }, cast_slice(own))
        }
    });
    let (forms, parts): (Vec<Form>, Vec<&[u8]>) = columns.unzip();
    let columns = forms.into_iter().zip(cache.write(&parts)?).collect();
    let mut blocks = Vec::new();
    for part in block_parts(page) {
        blocks.append(&mut cache.write(&[part])?);
    }
    let stored = Some(Stored { cache: Arc::clone(cache), columns, blocks });
    *page = Page { stored, ..Page::new(page.rows.clone(), Vec::new()) };
    Ok(())
}

impl Stored {
    pub(super) fn column(&self, feature: usize) -> Result<Column> {
        let (form, extent) = self.columns[feature];
        Ok(match form {
            Form::Bytes => Column::Bytes(self.values(extent)?),
            Form::Shorts => Column::Shorts(self.values(extent)?),
            Form::Sparse { rest } => {
                let entries = self.values::<[PageRow; 2]>(extent)?.into_iter();
                Column::Sparse { entries: entries.map(Into::into).collect(), rest }
            }
        })
    }

    fn values<T: bytemuck::Pod>(&self, extent: Extent) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.cache.read_values(extent, &mut values).map(|()| values)
    }

    /// Reads the block at this place into `buffer`, whose memory it reuses.
    pub(super) fn block<'b>(
        &self,
        (at, block): (usize, &Block),
        buffer: &'b mut Option<BlockRows>,
    ) -> Result<&'b BlockRows> {
        let (first, second) = (self.blocks[2 * at], self.blocks[2 * at + 1]);
        let mut rows = match (&block.kind, buffer.take()) {
            (Kind::Bytes(_), Some(rows @ BlockRows::Bytes { .. }))
            | (Kind::Shorts, Some(rows @ BlockRows::Shorts(_)))
            | (Kind::List, Some(rows @ BlockRows::List { .. })) => rows,
            (Kind::Bytes(_), _) => BlockRows::Bytes { bytes: Aligned::zeroed(0), stride: 0 },
            (Kind::Shorts, _) => BlockRows::Shorts(Vec::new()),
            (Kind::List, _) => BlockRows::List { starts: Vec::new(), cells: Vec::new() },
        };
        match &mut rows {
            BlockRows::Bytes { bytes, stride } => {
                *stride = block.stride();
                bytes.reuse(first.len);
                self.cache.read(first, bytes)?;
            }
            BlockRows::Shorts(bins) => self.cache.read_values(first, bins)?,
            BlockRows::List { starts, cells } => {
                self.cache.read_values(first, starts)?;
                self.cache.read_values(second, cells)?;
            }
        }
        Ok(buffer.insert(rows))
    }

    pub(super) fn read_ahead(&self, block: usize) {
        self.blocks[2 * block..][..2].iter().for_each(|&extent| self.cache.read_ahead(extent));
    }

    /// The bytes that reading a block takes.
    pub(super) fn block_bytes(&self, block: usize) -> usize {
        self.blocks[2 * block].len + self.blocks[2 * block + 1].len
    }
}
