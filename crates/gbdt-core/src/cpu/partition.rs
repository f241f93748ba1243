//! The row partition: which rows of a page are in which node.
//!
//! Invariant: a node's rows are one span of `order`, ascending until its children divide it.
//! Training rows, unsampled rows and evaluation rows all reach their leaves from here.

use std::ops::Range;

use super::branch::{Branch, ROW_GROUP, SideTester, TestedRows};
use super::column::PageRow;
use super::intrinsics::compress;
use super::page::Page;
use super::scattered::preload;
use super::sweep::Sweep;
use crate::Result;
use crate::device::{BinnedTree, Cuts, NodeId};
use crate::simd::{Level, Simd};

/// From this many branches on, their spans are too short to be read as streams.
const SCATTERED_FROM: usize = 16;

/// Rough processor cycles: to partition one row, to set up one leaf, and to start a sweep's pass.
const ROW_CYCLES: usize = 2;
const LEAF_CYCLES: usize = 100;
const PASS_CYCLES: usize = 20;

/// Multiplying by this collects the low bit of each byte in the top byte.
const COLLECT_BITS: u64 = 0x0102_0408_1020_4080;

/// A whole tree's branches, in an order that takes rows from the root to the leaves.
pub(super) struct TreeLevels<'t> {
    /// Each level's branches, sorted by feature.
    levels: Vec<Vec<Branch<'t>>>,
    is_leaf: Vec<bool>,
    sweep: Option<Sweep>,
}

impl<'t> TreeLevels<'t> {
    pub(super) fn new(tree: &'t BinnedTree, cuts: &Cuts) -> Self {
        let branch = |node: NodeId| {
            tree[node].branch.as_ref().map(|(split, left)| Branch::new(node, split, *left, cuts))
        };
        let mut levels = Vec::new();
        let mut level = Vec::from_iter(branch(0));
        while !level.is_empty() {
            level.sort_by_key(Branch::feature);
            let below =
                level.iter().flat_map(|b| [b.left, b.left + 1]).filter_map(branch).collect();
            levels.push(std::mem::replace(&mut level, below));
        }
        let sweep = Sweep::new(levels.iter().flatten(), tree.len());
        Self { levels, is_leaf: tree.iter().map(|node| node.branch.is_none()).collect(), sweep }
    }
}

/// One page's rows, by node. Neighbours belong to different threads, so they share no cache line.
#[repr(align(128))]
pub(super) struct RowPartitioner<'a> {
    pub(super) page: &'a Page,
    simd: Simd,
    /// Like the other buffers, it goes on for a [`ROW_GROUP`] beyond the last row.
    order: Vec<PageRow>,
    /// By node; `None` for one that has not been reached.
    spans: Vec<Option<Range<usize>>>,
    /// The same for the rows that the tree does not learn from; empty if there are none.
    unsampled: Vec<Option<Range<usize>>>,
    spare: Vec<PageRow>,
    /// For the rows being tested, or the marks of a sweep.
    sides: Vec<u8>,
    tester: SideTester,
}

impl<'a> RowPartitioner<'a> {
    pub(super) fn new(page: &'a Page, simd: Simd) -> Self {
        let rows = page.rows.len() + ROW_GROUP;
        Self {
            page,
            simd,
            order: vec![0; rows],
            spans: Vec::new(),
            unsampled: Vec::new(),
            spare: vec![0; rows],
            sides: vec![0; rows],
            tester: SideTester::default(),
        }
    }

    /// Puts every row in the root.
    #[inline(always)]
    pub(super) fn reset(&mut self) {
        let rows = self.page.rows.len();
        self.order[..rows].iter_mut().enumerate().for_each(|(row, place)| *place = row as PageRow);
        self.spans.clear();
        self.spans.push(Some(0..rows));
        self.unsampled.clear();
    }

    /// Takes rows out of the root, just after [`reset`](Self::reset).
    pub(super) fn set_aside_unsampled(&mut self, unsampled: &[bool]) {
        self.sides[..unsampled.len()].copy_from_slice(bytemuck::cast_slice(unsampled));
        let kept = self.partition(0..unsampled.len());
        self.spans[0] = Some(0..kept);
        self.unsampled.push(Some(kept..unsampled.len()));
    }

    /// Where a node's rows lie in [`order`](Self::order).
    pub(super) fn span(&self, node: NodeId) -> Range<usize> {
        self.spans[node].clone().expect("the tree loop asks only about nodes that it made")
    }

    pub(super) fn order(&self) -> &[PageRow] {
        &self.order
    }

    /// Divides the rows of each branch between its children.
    pub(super) fn split(&mut self, branches: &[Branch<'_>]) -> Result<()> {
        self.test_each(branches, Self::divide)
    }

    /// Tests each branch that has not divided its rows yet, and calls `then` with their sides at the
    /// start of `sides`. Branches on one feature follow each other, while its column is in cache.
    fn test_each(
        &mut self,
        branches: &[Branch<'_>],
        mut then: impl FnMut(&mut Self, &Branch<'_>),
    ) -> Result<()> {
        if branches.len() >= SCATTERED_FROM {
            let pending = branches.iter().filter(|branch| !self.has_reached(branch.left));
            preload(
                &self.order,
                pending.map(|branch| self.span(branch.node).len()).sum::<usize>() / 8,
            );
        }
        for group in branches.chunk_by(|a, b| a.feature() == b.feature()) {
            let pending = group.iter().filter(|branch| !self.has_reached(branch.left));
            let column = match pending.clone().count() {
                0 => continue,
                _ => self.page.column(group[0].feature())?,
            };
            if pending.clone().count() > 1 {
                group[0].preload(&column, pending.map(|branch| self.span(branch.node).len()).sum());
            }
            for branch in group {
                if !self.has_reached(branch.left) {
                    let span = self.span(branch.node);
                    let rows = TestedRows { rows: &self.order[span.start..], count: span.len() };
                    let sides = &mut self.sides[..];
                    self.simd.run(
                        #[inline(always)]
                        || self.tester.sides(&column, self.page.rows.len(), branch, rows, sides),
                    );
                    then(self, branch);
                }
            }
        }
        Ok(())
    }

    fn has_reached(&self, node: NodeId) -> bool {
        self.spans.get(node).is_some_and(Option::is_some)
    }

    fn divide(&mut self, &Branch { node, left, .. }: &Branch<'_>) {
        let span = self.span(node);
        let middle = self.partition(span.clone());
        self.spans.resize(self.spans.len().max(left + 2), None);
        self.spans[left] = Some(span.start..middle);
        self.spans[left + 1] = Some(middle..span.end);
    }

    /// Calls `visit` with every row and the `leaf_value` of its leaf. It goes on from the partition
    /// made so far.
    pub(super) fn visit_leaves<T: Copy>(
        &mut self,
        tree: &TreeLevels<'_>,
        leaf_value: impl Fn(NodeId) -> T,
        mut visit: impl FnMut(usize, T),
    ) -> Result<()> {
        if let Some(sweep) = tree.sweep.as_ref().filter(|sweep| self.is_quicker(sweep)) {
            let marks = &mut self.sides[..self.page.rows.len()];
            sweep.mark(self.simd, self.page, marks);
            let mut values = [leaf_value(0); 256];
            values
                .iter_mut()
                .zip(&sweep.leaves)
                .for_each(|(place, &leaf)| *place = leaf_value(leaf));
            for (row, &mark) in marks.iter().enumerate() {
                visit(row, values[usize::from(mark)]);
            }
            return Ok(());
        }
        self.visit_from_root(tree, &leaf_value, &mut visit)?;
        if !self.unsampled.is_empty() {
            std::mem::swap(&mut self.spans, &mut self.unsampled);
            self.visit_from_root(tree, &leaf_value, &mut visit)?;
            std::mem::swap(&mut self.spans, &mut self.unsampled);
        }
        Ok(())
    }

    /// Whether a sweep beats partitioning the rest of the way.
    fn is_quicker(&self, sweep: &Sweep) -> bool {
        let rows = self.page.rows.len();
        let leaves = sweep.leaves.len();
        let partitioned = if self.has_reached(1) { self.span(0).len() } else { 0 };
        let depth = leaves.ilog2() as usize + 1;
        let row_moves = partitioned + (rows - partitioned) * depth;
        let leaf_visits = leaves * (1 + usize::from(partitioned < rows));
        let partition_cycles = ROW_CYCLES * row_moves + LEAF_CYCLES * leaf_visits;
        let bytes_a_cycle = match self.simd.level() {
            Level::Plain => 8,
            Level::Avx2 => 16,
            Level::Avx512 => 20,
        };
        sweep
            .bytes_read(self.page)
            .is_some_and(|bytes| bytes * (rows / bytes_a_cycle + PASS_CYCLES) < partition_cycles)
    }

    fn visit_from_root<T: Copy>(
        &mut self,
        tree: &TreeLevels<'_>,
        leaf_value: &impl Fn(NodeId) -> T,
        visit: &mut impl FnMut(usize, T),
    ) -> Result<()> {
        for level in &tree.levels {
            self.test_each(level, |partitioner, branch| {
                let children = [branch.left, branch.left + 1];
                if !children.iter().all(|&child| tree.is_leaf[child]) {
                    return partitioner.divide(branch);
                }
                // Rows that are one step from their leaves need not be moved.
                let values = children.map(leaf_value);
                for (&row, &side) in
                    partitioner.order[partitioner.span(branch.node)].iter().zip(&partitioner.sides)
                {
                    visit(row.into(), values[usize::from(side & 1)]);
                }
            })?;
        }
        let children =
            tree.levels.iter().flatten().flat_map(|branch| [branch.left, branch.left + 1]);
        for leaf in children.chain([0]).filter(|&node| tree.is_leaf[node] && self.has_reached(node))
        {
            let leaf_value = leaf_value(leaf);
            self.order[self.span(leaf)].iter().for_each(|&row| visit(row.into(), leaf_value));
        }
        Ok(())
    }

    /// Moves the span's rows whose side is 0 to its front, keeping the order on each side, and
    /// returns where the others start.
    fn partition(&mut self, span: Range<usize>) -> usize {
        let count = span.len();
        let rows = &mut self.order[span.start..];
        let spare = &mut self.spare[..];
        // The last group may run past the span. Those rows go left, behind the span's own, and are
        // then put back.
        self.sides[count..][..ROW_GROUP].fill(0);
        let groups = &self.sides.as_chunks::<ROW_GROUP>().0[..count.div_ceil(ROW_GROUP)];
        self.simd.run_with(
            #[inline(always)]
            move |simd| {
                let following: [PageRow; ROW_GROUP] = rows[count..].as_chunks().0[0];
                let own = &mut rows[..ROW_GROUP * groups.len()];
                let (mut lefts, mut rights) = (0, 0);
                for (index, sides) in groups.iter().enumerate() {
                    let mask = (u64::from_le_bytes(*sides).wrapping_mul(COLLECT_BITS) >> 56) as u8;
                    let group = own.as_chunks().0[index];
                    // Writing a whole group is safe: it reaches only places that have been read.
                    own[lefts..lefts + ROW_GROUP].copy_from_slice(&compress(simd, group, !mask));
                    spare[rights..rights + ROW_GROUP].copy_from_slice(&compress(simd, group, mask));
                    let going_right = mask.count_ones() as usize;
                    (lefts, rights) = (lefts + ROW_GROUP - going_right, rights + going_right);
                }
                rows[count - rights..count].copy_from_slice(&spare[..rights]);
                rows[count..][..ROW_GROUP].copy_from_slice(&following);
                span.end - rights
            },
        )
    }
}
