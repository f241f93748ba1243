//! Which side of a split rows go to.

use std::ops::Range;

use super::column::{Column, PageRow};
use super::intrinsics::pick;
use super::scattered::{consecutive, preload};
use crate::device::{Bin, BinRule, BinSplit, Cuts, NodeId};
use crate::model::Side;

/// Rows are tested and moved in groups of this many. A last group takes in the rows that follow,
/// which costs less than the mispredicted end of a second loop.
pub(super) const ROW_GROUP: usize = 8;

/// A node's split, in the form that is quickest to test.
pub(super) struct Branch<'a> {
    pub(super) node: NodeId,
    pub(super) left: NodeId,
    feature: usize,
    test: BinTest<'a>,
}

enum BinTest<'a> {
    /// The `count` bins from `first` go left.
    Run { first: Bin, count: Bin },
    /// The `members` go right, and have a 1 in `table`, which has a place for every byte.
    Table { members: &'a [Bin], table: Vec<u8> },
}

impl<'a> Branch<'a> {
    pub(super) fn new(node: NodeId, split: &'a BinSplit, left: NodeId, cuts: &Cuts) -> Self {
        let feature = split.feature as usize;
        let test = match &split.rule {
            BinRule::AtMost { bin, missing: Side::Left } => {
                BinTest::Run { first: 0, count: bin + 1 }
            }
            BinRule::AtMost { bin, missing: Side::Right } => BinTest::Run { first: 1, count: *bin },
            BinRule::OneOf(bins) => {
                let mut table = vec![0; cuts.features[feature].bins().max(256)];
                bins.iter().for_each(|&bin| table[usize::from(bin)] = 1);
                BinTest::Table { members: bins, table }
            }
        };
        Self { node, left, feature, test }
    }

    pub(super) fn feature(&self) -> usize {
        self.feature
    }

    /// Calls `visit` with the runs of bins that lead to one child. Returns that child, then the other.
    pub(super) fn runs(&self, mut visit: impl FnMut(Range<usize>)) -> [NodeId; 2] {
        match &self.test {
            &BinTest::Run { first, count } => {
                if count > 0 {
                    visit(first.into()..usize::from(first) + usize::from(count));
                }
                [self.left, self.left + 1]
            }
            BinTest::Table { members, .. } => {
                for run in members.chunk_by(|&bin, &next| next - bin == 1) {
                    visit(run[0].into()..usize::from(run[0]) + run.len());
                }
                [self.left + 1, self.left]
            }
        }
    }

    /// Fetches the column ahead of testing this many scattered rows.
    pub(super) fn preload(&self, column: &Column, rows: usize) {
        if let Column::Bytes(bins) = column {
            preload(bins, rows);
        }
    }
}

impl BinTest<'_> {
    #[inline(always)]
    fn side(&self, bin: Bin) -> u8 {
        match self {
            &Self::Run { first, count } => u8::from(bin.wrapping_sub(first) >= count),
            Self::Table { table, .. } => table[usize::from(bin)],
        }
    }

    #[inline(always)]
    fn apply<T: Copy + Into<Bin>>(&self, bins: &[T], rows: TestedRows<'_>, sides: &mut [u8]) {
        match self {
            // In bytes, a vector takes its bins straight from memory.
            &Self::Run { first, count } if size_of::<T>() == 1 && count <= u8::MAX.into() => {
                let (first, count) = (first as u8, count as u8);
                let is_right = move |bin: T| (bin.into() as u8).wrapping_sub(first) >= count;
                rows.mark(bins, sides, |bin| is_right(bin).into());
            }
            &Self::Run { first, count } => {
                rows.mark(bins, sides, |bin| Self::Run { first, count }.side(bin.into()));
            }
            Self::Table { table, .. } => {
                assert!(table.len() >= 256, "so that bytes need no further check");
                let table = &table[..];
                rows.mark(bins, sides, |bin| table[usize::from(bin.into())]);
            }
        }
    }
}

/// The first `count` of `rows`, which go on for at least a [`ROW_GROUP`] beyond them.
#[derive(Clone, Copy)]
pub(super) struct TestedRows<'a> {
    pub(super) rows: &'a [PageRow],
    pub(super) count: usize,
}

impl TestedRows<'_> {
    #[inline(always)]
    fn mark<T: Copy>(self, bins: &[T], sides: &mut [u8], side: impl Fn(T) -> u8) {
        if let Some(bins) = consecutive(bins, &self.rows[..self.count]) {
            return sides.iter_mut().zip(bins).for_each(|(place, &bin)| *place = side(bin));
        }
        let groups = &self.rows.as_chunks::<ROW_GROUP>().0[..self.count.div_ceil(ROW_GROUP)];
        pick(bins, groups, sides.as_chunks_mut().0, side);
    }
}

#[derive(Default)]
pub(super) struct SideTester {
    /// Whether a row's side is not that of its column's `rest`; all 0 outside a sparse test.
    differs: Vec<u8>,
}

impl SideTester {
    /// Writes 1 for each of `rows` that goes right, and 0 for the others.
    #[inline(always)]
    pub(super) fn sides(
        &mut self,
        column: &Column,
        page_rows: usize,
        branch: &Branch<'_>,
        rows: TestedRows<'_>,
        sides: &mut [u8],
    ) {
        let test = &branch.test;
        match column {
            Column::Bytes(bins) => test.apply(bins, rows, sides),
            Column::Shorts(bins) => test.apply(bins, rows, sides),
            Column::Sparse { entries, rest } => {
                let differs = &mut self.differs;
                let usual = test.side(*rest);
                differs.resize(page_rows, 0);
                entries
                    .iter()
                    .for_each(|&(row, bin)| differs[usize::from(row)] = test.side(bin) ^ usual);
                rows.mark(differs, sides, |differs| differs ^ usual);
                entries.iter().for_each(|&(row, _)| differs[usize::from(row)] = 0);
            }
        }
    }
}
