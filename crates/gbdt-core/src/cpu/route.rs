//! Which rows of a page are in which node.
//!
//! Invariant: a node's rows are one span of `order`, ascending until its children divide it.
//! Training rows, rows left out of a sample and evaluation rows all reach their leaves from here.

use std::ops::Range;

use super::branch::{Branch, GROUP, Tested, Tester};
use super::intrinsics::compress;
use super::page::{Page, PageRow};
use super::scattered::warm;
use super::sweep::Sweep;
use crate::Result;
use crate::device::{BinnedTree, Cuts, NodeId};
use crate::simd::{Level, Simd};

/// From this many branches on, their spans are too short to be read as streams.
const SCATTERED_FROM: usize = 16;

/// A whole tree's branches, in an order that takes rows from the root to the leaves.
pub(super) struct Routes<'t> {
    /// Each level's branches, sorted by feature.
    levels: Vec<Vec<Branch<'t>>>,
    is_leaf: Vec<bool>,
    sweep: Option<Sweep>,
}

impl<'t> Routes<'t> {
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
pub(super) struct Router<'a> {
    pub(super) page: &'a Page,
    simd: Simd,
    /// Like the other buffers, it has room for a [`GROUP`] beyond the last row.
    order: Vec<PageRow>,
    /// By node; `None` for one that has not been reached.
    spans: Vec<Option<Range<usize>>>,
    /// The same for the rows that the tree does not learn from; empty if there are none.
    left_out: Vec<Option<Range<usize>>>,
    spare: Vec<PageRow>,
    /// For the rows being tested, or the marks of a sweep.
    sides: Vec<u8>,
    tester: Tester,
}

impl<'a> Router<'a> {
    pub(super) fn new(page: &'a Page, simd: Simd) -> Self {
        let rows = page.rows.len() + GROUP;
        let (order, spare, sides) = (vec![0; rows], vec![0; rows], vec![0; rows]);
        let tester = Tester::default();
        Self { page, simd, order, spans: Vec::new(), left_out: Vec::new(), spare, sides, tester }
    }

    /// Puts every row in the root.
    #[inline(always)]
    pub(super) fn reset(&mut self) {
        let rows = self.page.rows.len();
        self.order[..rows].iter_mut().enumerate().for_each(|(row, place)| *place = row as PageRow);
        self.spans.clear();
        self.spans.push(Some(0..rows));
        self.left_out.clear();
    }

    /// Takes rows out of the root, just after [`reset`](Self::reset).
    pub(super) fn leave_out(&mut self, left_out: &[bool]) {
        self.sides[..left_out.len()].copy_from_slice(bytemuck::cast_slice(left_out));
        let kept = self.partition(0..left_out.len());
        self.spans[0] = Some(0..kept);
        self.left_out.push(Some(kept..left_out.len()));
    }

    /// Where a node's rows lie in [`order`](Self::order).
    pub(super) fn span(&self, node: NodeId) -> Range<usize> {
        self.spans[node].clone().expect("the growth loop asks only about nodes that it made")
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
            let open = branches.iter().filter(|branch| !self.has_reached(branch.left));
            warm(&self.order, open.map(|branch| self.span(branch.node).len()).sum::<usize>() / 8);
        }
        for group in branches.chunk_by(|a, b| a.feature() == b.feature()) {
            let open = group.iter().filter(|branch| !self.has_reached(branch.left));
            let column = match open.clone().count() {
                0 => continue,
                _ => self.page.column(group[0].feature())?,
            };
            if open.clone().count() > 1 {
                group[0].warm(&column, open.map(|branch| self.span(branch.node).len()).sum());
            }
            for branch in group {
                if !self.has_reached(branch.left) {
                    let span = self.span(branch.node);
                    let rows = Tested { rows: &self.order[span.start..], count: span.len() };
                    let sides = &mut self.sides[..];
                    self.simd.run(
                        #[inline(always)]
                        || self.tester.sides((&column, self.page.rows.len()), branch, rows, sides),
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
        (self.spans[left], self.spans[left + 1]) =
            (Some(span.start..middle), Some(middle..span.end));
    }

    /// Calls `deliver` for every row with the `parcel` of its leaf, routing where none was yet.
    pub(super) fn deliver<T: Copy>(
        &mut self,
        routes: &Routes<'_>,
        parcel: impl Fn(NodeId) -> T,
        mut deliver: impl FnMut(usize, T),
    ) -> Result<()> {
        if let Some(sweep) = routes.sweep.as_ref().filter(|sweep| self.is_quicker(sweep)) {
            let marks = &mut self.sides[..self.page.rows.len()];
            sweep.mark(self.simd, self.page, marks);
            let mut parcels = [parcel(0); 256];
            parcels.iter_mut().zip(&sweep.leaves).for_each(|(place, &leaf)| *place = parcel(leaf));
            for (row, &mark) in marks.iter().enumerate() {
                deliver(row, parcels[usize::from(mark)]);
            }
            return Ok(());
        }
        self.deliver_root(routes, &parcel, &mut deliver)?;
        if !self.left_out.is_empty() {
            std::mem::swap(&mut self.spans, &mut self.left_out);
            self.deliver_root(routes, &parcel, &mut deliver)?;
            std::mem::swap(&mut self.spans, &mut self.left_out);
        }
        Ok(())
    }

    /// Whether a sweep beats routing the rest of the way. The weights are rough processor cycles.
    fn is_quicker(&self, sweep: &Sweep) -> bool {
        let (rows, leaves) = (self.page.rows.len(), sweep.leaves.len());
        let followed = if self.has_reached(1) { self.span(0).len() } else { 0 };
        let levels = followed + (rows - followed) * (leaves.ilog2() as usize + 1);
        let routing = 2 * levels + 100 * leaves * (1 + usize::from(followed < rows));
        let bytes_a_cycle = match self.simd.level() {
            Level::Plain => 8,
            Level::Avx2 => 16,
            Level::Avx512 => 20,
        };
        sweep
            .bytes_read(self.page)
            .is_some_and(|bytes| bytes * (rows / bytes_a_cycle + 20) < routing)
    }

    fn deliver_root<T: Copy>(
        &mut self,
        routes: &Routes<'_>,
        parcel: &impl Fn(NodeId) -> T,
        deliver: &mut impl FnMut(usize, T),
    ) -> Result<()> {
        for level in &routes.levels {
            self.test_each(level, |router, branch| {
                let children = [branch.left, branch.left + 1];
                if !children.iter().all(|&child| routes.is_leaf[child]) {
                    return router.divide(branch);
                }
                // Rows that are one step from their leaves need not be moved.
                let parcels = children.map(parcel);
                for (&row, &side) in
                    router.order[router.span(branch.node)].iter().zip(&router.sides)
                {
                    deliver(row.into(), parcels[usize::from(side & 1)]);
                }
            })?;
        }
        let children =
            routes.levels.iter().flatten().flat_map(|branch| [branch.left, branch.left + 1]);
        for leaf in
            children.chain([0]).filter(|&node| routes.is_leaf[node] && self.has_reached(node))
        {
            let parcel = parcel(leaf);
            self.order[self.span(leaf)].iter().for_each(|&row| deliver(row.into(), parcel));
        }
        Ok(())
    }

    /// Moves the span's rows whose side is 0 to its front, keeping the order on each side, and
    /// returns where the others start.
    fn partition(&mut self, span: Range<usize>) -> usize {
        let (simd, count) = (self.simd, span.len());
        let (rows, spare) = (&mut self.order[span.start..], &mut self.spare[..]);
        // What the last group takes in goes left, behind the span's own rows, and is then put back.
        self.sides[count..][..GROUP].fill(0);
        let groups = &self.sides.as_chunks::<GROUP>().0[..count.div_ceil(GROUP)];
        simd.run(
            #[inline(always)]
            move || {
                let following: [PageRow; GROUP] = rows[count..].as_chunks().0[0];
                let mut rights = 0;
                for (index, sides) in groups.iter().enumerate() {
                    // The product collects the low bit of each byte in the top byte.
                    let mask = (u64::from_le_bytes(*sides).wrapping_mul(0x0102_0408_1020_4080)
                        >> 56) as u8;
                    let group = rows.as_chunks().0[index];
                    // Writing a whole group is safe: it reaches only places that have been read.
                    let lefts = GROUP * index - rights;
                    rows[lefts..][..GROUP].copy_from_slice(&compress(simd, group, !mask));
                    spare[rights..][..GROUP].copy_from_slice(&compress(simd, group, mask));
                    rights += mask.count_ones() as usize;
                }
                rows[count - rights..count].copy_from_slice(&spare[..rights]);
                rows[count..][..GROUP].copy_from_slice(&following);
                span.end - rights
            },
        )
    }
}
