//! One feature's bins in one page.

use std::ops::Range;

use crate::device::Bin;

/// A row's position within its page.
pub(super) type PageRow = u16;

pub(super) const MAX_PAGE_ROWS: usize = 1 << PageRow::BITS;

/// What a column takes however few its rows.
pub(super) const COLUMN_BYTES: usize = 64;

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
    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        COLUMN_BYTES
            + match self {
                Self::Bytes(bins) => bins.capacity(),
                Self::Shorts(bins) => size_of::<Bin>() * bins.capacity(),
                Self::Sparse { entries, .. } => size_of::<(PageRow, Bin)>() * entries.capacity(),
            }
    }

    /// Calls `visit` with each of the page's `rows` in order, and its bin.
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
