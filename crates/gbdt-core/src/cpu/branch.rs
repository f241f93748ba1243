//! Which side of a split rows go to.

use super::page::{Column, PageRow};
use super::scattered::{pick, warm};
use crate::device::{Bin, BinRule, BinSplit, Cuts, NodeId};
use crate::model::Side;

/// Rows tested together; their bins stay in the first-level cache.
const BATCH: usize = 2048;

/// A node's split, in the form that is quickest to test.
pub(super) struct Branch {
    pub(super) node: NodeId,
    pub(super) left: NodeId,
    feature: usize,
    test: Test,
}

enum Test {
    /// The `count` bins from `first` go left.
    Run { first: Bin, count: Bin },
    /// 1 for each bin that goes right.
    Table(Vec<u8>),
}

impl Branch {
    pub(super) fn new(node: NodeId, split: &BinSplit, left: NodeId, cuts: &Cuts) -> Self {
        let feature = split.feature as usize;
        let test = match &split.rule {
            BinRule::AtMost { bin, missing: Side::Left } => Test::Run { first: 0, count: bin + 1 },
            BinRule::AtMost { bin, missing: Side::Right } => Test::Run { first: 1, count: *bin },
            BinRule::OneOf(bins) => {
                let mut table = vec![0; cuts.features[feature].bins()];
                bins.iter().for_each(|&bin| table[usize::from(bin)] = 1);
                Test::Table(table)
            }
        };
        Self { node, left, feature, test }
    }

    pub(super) fn feature(&self) -> usize {
        self.feature
    }

    /// Fetches the column ahead of testing this many scattered rows.
    pub(super) fn warm(&self, column: &Column, rows: usize) {
        if let Column::Bytes(bins) = column {
            warm(bins, rows);
        }
    }
}

impl Test {
    /// Writes 1 for each of `rows` whose bin goes right, and 0 for the others.
    #[inline(always)]
    fn apply<T: Copy + Into<Bin>>(
        &self,
        bins: &[T],
        rows: &[PageRow],
        gathered: &mut [T],
        sides: &mut [u8],
    ) {
        // A loop that only loads keeps many cache misses in flight, and leaves the test to vectors.
        let bins = pick(bins, rows, gathered).iter().map(|&bin| bin.into());
        match self {
            &Self::Run { first, count } => {
                sides
                    .iter_mut()
                    .zip(bins)
                    .for_each(|(side, bin)| *side = u8::from(bin.wrapping_sub(first) >= count));
            }
            Self::Table(table) => {
                sides.iter_mut().zip(bins).for_each(|(side, bin)| *side = table[usize::from(bin)]);
            }
        }
    }

    fn side(&self, bin: Bin) -> u8 {
        let mut side = [0];
        self.apply(&[bin], &[0], &mut [0], &mut side);
        side[0]
    }
}

/// Tests rows a batch at a time.
pub(super) struct Tester {
    gathered: [Bin; BATCH],
    /// Whether a row's side is not that of its column's `rest`; all 0 outside a sparse test.
    differs: Vec<u8>,
}

impl Tester {
    pub(super) fn new() -> Self {
        Self { gathered: [0; BATCH], differs: Vec::new() }
    }

    /// Writes 1 for each of `rows` that goes right, and 0 for the others.
    #[inline(always)]
    pub(super) fn sides(
        &mut self,
        (column, page_rows): (&Column, usize),
        branch: &Branch,
        rows: &[PageRow],
        sides: &mut [u8],
    ) {
        let (test, batches) = (&branch.test, rows.chunks(BATCH).zip(sides.chunks_mut(BATCH)));
        match column {
            Column::Bytes(bins) => {
                for (rows, sides) in batches {
                    test.apply(bins, rows, bytemuck::cast_slice_mut(&mut self.gathered), sides);
                }
            }
            Column::Shorts(bins) => {
                for (rows, sides) in batches {
                    test.apply(bins, rows, &mut self.gathered, sides);
                }
            }
            Column::Sparse { entries, rest } => {
                let (differs, usual) = (&mut self.differs, test.side(*rest));
                differs.resize(page_rows, 0);
                entries
                    .iter()
                    .for_each(|&(row, bin)| differs[usize::from(row)] = test.side(bin) ^ usual);
                sides
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(side, &row)| *side = differs[usize::from(row)] ^ usual);
                entries.iter().for_each(|&(row, _)| differs[usize::from(row)] = 0);
            }
        }
    }
}
