//! A run of binned rows, held by column for routing.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::blocks::BlockRows;
use super::layout::Block;
use super::stored::Stored;
use crate::Result;
use crate::device::Bin;

/// A row's position within its page.
pub(super) type PageRow = u16;

pub(super) const MAX_PAGE_ROWS: usize = 1 << PageRow::BITS;

pub(super) struct Page {
    /// Its place among the rank's rows.
    pub(super) rows: Range<usize>,
    pub(super) columns: Vec<Column>,
    /// The same bins by row, for histograms. Evaluation sets never need them.
    pub(super) blocks: OnceLock<Vec<BlockRows>>,
    /// Where the columns and blocks are instead, if they are not in memory.
    pub(super) stored: Option<Stored>,
}

impl Page {
    pub(super) fn new(rows: Range<usize>, columns: Vec<Column>) -> Self {
        Self { rows, columns, blocks: OnceLock::new(), stored: None }
    }

    pub(super) fn column(&self, feature: usize) -> Result<Cow<'_, Column>> {
        match &self.stored {
            Some(stored) => stored.column(feature).map(Cow::Owned),
            None => Ok(Cow::Borrowed(&self.columns[feature])),
        }
    }

    /// Its rows in each of `blocks`, which are made on first use. A stored page has none here.
    pub(super) fn blocks_for(&self, blocks: &[Block]) -> Result<&[BlockRows]> {
        let is_ready = self.stored.is_some() || self.blocks.get().is_some();
        let missing = if is_ready { &[] } else { blocks };
        let made =
            missing.iter().map(|block| BlockRows::new(self, block)).collect::<Result<_>>()?;
        Ok(self.blocks.get_or_init(|| made))
    }
}

/// One feature's bins.
#[derive(Clone)]
pub(super) enum Column {
    Bytes(Vec<u8>),
    Shorts(Vec<Bin>),
    /// The ascending rows whose bin is not `rest`.
    Sparse {
        entries: Vec<(PageRow, Bin)>,
        rest: Bin,
    },
}

impl Column {
    /// Shows `visit` each of the page's `rows` in order, with its bin.
    #[inline(always)]
    pub(super) fn for_each(&self, rows: Range<usize>, mut visit: impl FnMut(usize, Bin)) {
        match self {
            Self::Bytes(bins) => {
                rows.clone().zip(&bins[rows]).for_each(|(r, &b)| visit(r, b.into()))
            }
            Self::Shorts(bins) => rows.clone().zip(&bins[rows]).for_each(|(r, &b)| visit(r, b)),
            Self::Sparse { entries, rest } => {
                let mut entries = within(entries, &rows).iter().peekable();
                for row in rows {
                    let entry = entries.next_if(|(stored, _)| usize::from(*stored) == row);
                    visit(row, entry.map_or(*rest, |&(_, bin)| bin));
                }
            }
        }
    }

    /// [`for_each`](Self::for_each), free to skip rows whose bin is `common`.
    #[inline(always)]
    pub(super) fn for_uncommon(
        &self,
        rows: Range<usize>,
        common: Bin,
        mut visit: impl FnMut(usize, Bin),
    ) {
        match self {
            Self::Sparse { entries, rest } if *rest == common => {
                within(entries, &rows).iter().for_each(|&(row, bin)| visit(row.into(), bin));
            }
            _ => self.for_each(rows, visit),
        }
    }
}

fn within<'a>(entries: &'a [(PageRow, Bin)], rows: &Range<usize>) -> &'a [(PageRow, Bin)] {
    let reach = |end: usize| entries.partition_point(|&(row, _)| usize::from(row) < end);
    &entries[reach(rows.start)..reach(rows.end)]
}
