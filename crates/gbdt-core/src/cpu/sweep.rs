//! Takes all of a page's rows through a tree without moving them.
//!
//! Each row holds the number of its node in a byte, and each split is a vector pass over all rows.
//! That takes a pass for each split, where partitioning takes one for each level, but these passes
//! are so cheap that they are the quicker way through a small tree.

use std::ops::Range;

use super::branch::Branch;
use super::column::Column;
use super::page::Page;
use crate::device::{Bin, NodeId};
use crate::simd::Simd;

/// Rows whose marks stay in the first-level cache through all passes.
const TILE: usize = 8192;

/// One pass: rows marked `from` whose bin is among `bins` get the mark `to`.
struct SweepPass {
    feature: usize,
    bins: Range<usize>,
    from: u8,
    to: u8,
}

/// A tree of at most 256 leaves, as passes.
pub(super) struct Sweep {
    passes: Vec<SweepPass>,
    /// The node that each mark stands for in the end.
    pub(super) leaves: Vec<NodeId>,
}

impl Sweep {
    /// `branches` come before their children, in a tree of `nodes` nodes.
    pub(super) fn new<'a>(
        branches: impl Iterator<Item = &'a Branch<'a>>,
        nodes: usize,
    ) -> Option<Self> {
        let mut sweep =
            Self { passes: Vec::with_capacity(nodes / 2), leaves: Vec::with_capacity(nodes) };
        sweep.leaves.push(0);
        let mut marks = vec![0; nodes];
        for branch in branches {
            let from = marks[branch.node];
            let to = u8::try_from(sweep.leaves.len()).ok()?;
            let feature = branch.feature();
            let [moved, stayed] =
                branch.runs(|bins| sweep.passes.push(SweepPass { feature, bins, from, to }));
            marks[moved] = to;
            marks[stayed] = from;
            sweep.leaves[usize::from(from)] = stayed;
            sweep.leaves.push(moved);
        }
        Some(sweep)
    }

    /// How many bytes of bins it reads for each row, if the page has all its columns in full.
    pub(super) fn bytes_read(&self, page: &Page) -> Option<usize> {
        let bytes = |pass: &SweepPass| match page.columns.get(pass.feature)? {
            Column::Bytes(_) => Some(1),
            Column::Shorts(_) => Some(2),
            Column::Sparse { .. } => None,
        };
        self.passes.iter().map(bytes).sum()
    }

    /// Gives each row the mark of its leaf. The page must be one that [`Self::bytes_read`] accepts.
    pub(super) fn mark(&self, simd: Simd, page: &Page, marks: &mut [u8]) {
        marks.fill(0);
        simd.run(
            #[inline(always)]
            || {
                for (first, marks) in (0..).step_by(TILE).zip(marks.chunks_mut(TILE)) {
                    for pass in &self.passes {
                        let least = pass.bins.start;
                        let more = pass.bins.len() - 1;
                        match &page.columns[pass.feature] {
                            Column::Bytes(bins) => pass.apply(marks, &bins[first..], |bin| {
                                bin.wrapping_sub(least as u8) <= more as u8
                            }),
                            Column::Shorts(bins) => pass.apply(marks, &bins[first..], |bin| {
                                bin.wrapping_sub(least as Bin) <= more as Bin
                            }),
                            Column::Sparse { .. } => unreachable!("the page was accepted"),
                        }
                    }
                }
            },
        );
    }
}

impl SweepPass {
    #[inline(always)]
    fn apply<T: Copy>(&self, marks: &mut [u8], bins: &[T], is_among: impl Fn(T) -> bool) {
        let from = self.from;
        let change = self.from ^ self.to;
        for (mark, &bin) in marks.iter_mut().zip(bins) {
            *mark ^= if (*mark == from) & is_among(bin) { change } else { 0 };
        }
    }
}
