//! Which rows of a page are in which node.
//!
//! Invariant: a node's rows are one span of `order`, ascending until its children divide it.
//! Training rows, rows left out of a sample and evaluation rows all reach their leaves this way.

use std::ops::Range;

use super::branch::{Branch, Tester};
use super::intrinsics::compress;
use super::page::{Page, PageRow};
use super::scattered::warm;
use crate::Result;
use crate::device::{BinnedTree, Cuts, NodeId};
use crate::simd::Simd;

/// From this many branches on, their spans are too short to be read as streams.
const SCATTERED_FROM: usize = 16;

/// A whole tree's branches, in an order that takes rows from the root to the leaves.
pub(super) struct Routes {
    /// Each level's branches, sorted by feature.
    levels: Vec<Vec<Branch>>,
    is_leaf: Vec<bool>,
}

impl Routes {
    pub(super) fn new(tree: &BinnedTree, cuts: &Cuts) -> Self {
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
        Self { levels, is_leaf: tree.iter().map(|node| node.branch.is_none()).collect() }
    }
}

/// One page's rows, by node.
pub(super) struct Router<'a> {
    pub(super) page: &'a Page,
    simd: Simd,
    order: Vec<PageRow>,
    /// By node; `None` for one that has not been reached.
    spans: Vec<Option<Range<usize>>>,
    /// The same for the rows that the tree does not learn from; empty if there are none.
    left_out: Vec<Option<Range<usize>>>,
    spare: Vec<PageRow>,
    sides: Vec<u8>,
    tester: Box<Tester>,
}

impl<'a> Router<'a> {
    pub(super) fn new(page: &'a Page, simd: Simd) -> Self {
        let rows = page.rows.len();
        let (order, spare, sides) = (vec![0; rows], vec![0; rows], vec![0; rows]);
        let tester = Box::new(Tester::new());
        Self { page, simd, order, spans: Vec::new(), left_out: Vec::new(), spare, sides, tester }
    }

    /// Puts every row in the root.
    #[inline(always)]
    pub(super) fn reset(&mut self) {
        self.order.iter_mut().enumerate().for_each(|(row, place)| *place = row as PageRow);
        self.spans.clear();
        self.spans.push(Some(0..self.order.len()));
        self.left_out.clear();
    }

    /// Takes rows out of the root, just after [`reset`](Self::reset).
    pub(super) fn leave_out(&mut self, left_out: &[bool]) {
        let kept =
            partition(self.simd, &mut self.order, bytemuck::cast_slice(left_out), &mut self.spare);
        (self.spans[0], self.left_out) = (Some(0..kept), vec![Some(kept..self.order.len())]);
    }

    /// Where a node's rows lie in [`order`](Self::order).
    pub(super) fn span(&self, node: NodeId) -> Range<usize> {
        self.spans[node].clone().expect("the growth loop asks only about nodes that it made")
    }

    pub(super) fn order(&self) -> &[PageRow] {
        &self.order
    }

    /// Divides the rows of each branch between its children.
    pub(super) fn split(&mut self, branches: &[Branch]) -> Result<()> {
        self.test_each(branches, Self::divide)
    }

    /// Tests each branch that has not divided its rows yet, and calls `then` with their sides at the
    /// start of `sides`. Branches on one feature follow each other, while its column is in cache.
    fn test_each(
        &mut self,
        branches: &[Branch],
        mut then: impl FnMut(&mut Self, &Branch),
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
                    let (sides, rows) = (&mut self.sides[..span.len()], &self.order[span]);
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

    fn divide(&mut self, &Branch { node, left, .. }: &Branch) {
        let span = self.span(node);
        let (rows, sides) = (&mut self.order[span.clone()], &self.sides[..span.len()]);
        let middle = span.start + partition(self.simd, rows, sides, &mut self.spare);
        self.spans.resize(self.spans.len().max(left + 2), None);
        (self.spans[left], self.spans[left + 1]) =
            (Some(span.start..middle), Some(middle..span.end));
    }

    /// Calls `deliver` for every row with the `parcel` of its leaf, routing where none was yet.
    pub(super) fn deliver<T: Copy>(
        &mut self,
        routes: &Routes,
        parcel: impl Fn(NodeId) -> T,
        mut deliver: impl FnMut(usize, T),
    ) -> Result<()> {
        self.deliver_root(routes, &parcel, &mut deliver)?;
        if !self.left_out.is_empty() {
            std::mem::swap(&mut self.spans, &mut self.left_out);
            self.deliver_root(routes, &parcel, &mut deliver)?;
            std::mem::swap(&mut self.spans, &mut self.left_out);
        }
        Ok(())
    }

    fn deliver_root<T: Copy>(
        &mut self,
        routes: &Routes,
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
}

/// Moves the rows whose side is 0 to the front, keeping the order on each side, and counts them.
fn partition(simd: Simd, rows: &mut [PageRow], sides: &[u8], spare: &mut [PageRow]) -> usize {
    simd.run(
        #[inline(always)]
        move || {
            let (groups, rest) = sides.as_chunks::<8>();
            let mut rights = 0;
            for (index, group_sides) in groups.iter().enumerate() {
                // The product collects the low bit of each byte in the top byte.
                let mask = (u64::from_le_bytes(*group_sides).wrapping_mul(0x0102_0408_1020_4080)
                    >> 56) as u8;
                let group = rows.as_chunks().0[index];
                // Writing all eight is safe: it reaches only places that have been read.
                rows[8 * index - rights..][..8].copy_from_slice(&compress(simd, group, !mask));
                spare[rights..][..8].copy_from_slice(&compress(simd, group, mask));
                rights += mask.count_ones() as usize;
            }
            for (place, &side) in (8 * groups.len()..).zip(rest) {
                (rows[place - rights], spare[rights]) = (rows[place], rows[place]);
                rights += usize::from(side);
            }
            let lefts = rows.len() - rights;
            rows[lefts..].copy_from_slice(&spare[..rights]);
            lefts
        },
    )
}
