//! Which rows of a page are in which node.
//!
//! Invariant: a node's rows are one ascending span of `order`, and its children divide that span.
//! Training rows, rows left out of a sample and evaluation rows all reach their leaves this way.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::intrinsics::compress;
use super::page::{Column, Page, PageRow};
use crate::device::{Bin, BinRule, BinSplit, BinnedTree, Cuts, NodeId};
use crate::model::Side;
use crate::simd::Simd;

/// A split in the form that is quickest to test.
pub(super) struct Route {
    feature: usize,
    test: Test,
}

enum Test {
    /// The `count` bins from `first` go left.
    Run { first: Bin, count: Bin },
    /// Whether each bin goes right.
    Table(Vec<bool>),
}

impl Route {
    pub(super) fn new(split: &BinSplit, cuts: &Cuts) -> Self {
        let feature = split.feature as usize;
        let test = match &split.rule {
            BinRule::AtMost { bin, missing: Side::Left } => Test::Run { first: 0, count: bin + 1 },
            BinRule::AtMost { bin, missing: Side::Right } => Test::Run { first: 1, count: *bin },
            BinRule::OneOf(bins) => {
                let mut table = vec![false; cuts.features[feature].bins()];
                bins.iter().for_each(|&bin| table[usize::from(bin)] = true);
                Test::Table(table)
            }
        };
        Self { feature, test }
    }

    /// The route and left child of each branch of `tree`.
    pub(super) fn of_tree(tree: &BinnedTree, cuts: &Cuts) -> Vec<Option<(Self, NodeId)>> {
        let branches = tree.iter().map(|node| node.branch.as_ref());
        branches.map(|branch| branch.map(|(split, left)| (Self::new(split, cuts), *left))).collect()
    }
}

/// Evaluates `$work` with `$goes_right` testing a row, compiled for each kind of test and column.
macro_rules! with_test {
    ($router:expr, $route:expr, |$goes_right:ident| $work:expr) => {
        match &$route.test {
            &Test::Run { first, count } => {
                with_test!(@column $router, $route, move |bin: Bin| bin.wrapping_sub(first) >= count, $goes_right, $work)
            }
            Test::Table(table) => {
                let table = table.as_slice();
                with_test!(@column $router, $route, move |bin: Bin| table[usize::from(bin)], $goes_right, $work)
            }
        }
    };
    (@column $router:expr, $route:expr, $test:expr, $goes_right:ident, $work:expr) => {{
        let test = $test;
        match &$router.page.columns[$route.feature] {
            Column::Bytes(bins) => {
                let bins = bins.as_slice();
                let $goes_right = move |row: PageRow| test(bins[usize::from(row)].into());
                $work
            }
            Column::Shorts(bins) => {
                let bins = bins.as_slice();
                let $goes_right = move |row: PageRow| test(bins[usize::from(row)]);
                $work
            }
            Column::Sparse { entries, rest } => {
                let (differs, usual) = (&mut $router.differs, test(*rest));
                differs.resize($router.page.rows.len(), false);
                entries.iter().for_each(|&(row, bin)| differs[usize::from(row)] = test(bin) != usual);
                let marks = differs.as_slice();
                let $goes_right = move |row: PageRow| marks[usize::from(row)] != usual;
                let result = $work;
                entries.iter().for_each(|&(row, _)| differs[usize::from(row)] = false);
                result
            }
        }
    }};
}

/// One page's rows, by node.
pub(super) struct Router<'a> {
    pub(super) page: &'a Page,
    simd: Simd,
    order: Vec<PageRow>,
    /// By node; `None` for one that has not been reached.
    spans: Vec<Option<Range<usize>>>,
    /// The rows that the tree does not learn from.
    left_out: Range<usize>,
    spare: Vec<PageRow>,
    /// All false, except while a sparse column is tested.
    differs: Vec<bool>,
}

impl<'a> Router<'a> {
    pub(super) fn new(page: &'a Page, simd: Simd) -> Self {
        let (order, spare) = (vec![0; page.rows.len()], vec![0; page.rows.len()]);
        Self { page, simd, order, spans: Vec::new(), left_out: 0..0, spare, differs: Vec::new() }
    }

    /// Puts every row in the root.
    pub(super) fn reset(&mut self) {
        self.order.iter_mut().enumerate().for_each(|(row, place)| *place = row as PageRow);
        self.spans.clear();
        self.spans.push(Some(0..self.order.len()));
        self.left_out = 0..0;
    }

    /// Takes rows out of the root, just after [`reset`](Self::reset).
    pub(super) fn leave_out(&mut self, left_out: &[bool]) {
        let is_left_out = |row: PageRow| left_out[usize::from(row)];
        let kept = partition(self.simd, &mut self.order, &mut self.spare, is_left_out);
        (self.spans[0], self.left_out) = (Some(0..kept), kept..self.order.len());
    }

    /// Where a node's rows lie in [`order`](Self::order).
    pub(super) fn span(&self, node: NodeId) -> Range<usize> {
        self.spans[node].clone().expect("the growth loop asks only about nodes that it made")
    }

    pub(super) fn order(&self) -> &[PageRow] {
        &self.order
    }

    /// Divides the rows of `parent` between `left` and the node after it.
    pub(super) fn split(&mut self, parent: NodeId, route: &Route, left: NodeId) {
        let halves = self.divide(self.span(parent), route);
        self.spans.resize(self.spans.len().max(left + 2), None);
        [self.spans[left], self.spans[left + 1]] = halves.map(Some);
    }

    fn divide(&mut self, span: Range<usize>, route: &Route) -> [Range<usize>; 2] {
        let (simd, rows, spare) = (self.simd, &mut self.order[span.clone()], &mut self.spare);
        let middle =
            span.start + with_test!(self, route, |test| partition(simd, rows, spare, test));
        [span.start..middle, middle..span.end]
    }

    /// Calls `deliver` for every row with the `parcel` of its leaf, routing where none was yet.
    pub(super) fn deliver<T: Copy>(
        &mut self,
        routes: &[Option<(Route, NodeId)>],
        parcel: impl Fn(NodeId) -> T,
        mut deliver: impl FnMut(usize, T),
    ) {
        let mut open = vec![(0, self.span(0), true), (0, self.left_out.clone(), false)];
        while let Some((node, span, tracked)) = open.pop() {
            let rows = &self.order[span.clone()];
            let Some((route, left)) = routes[node].as_ref().filter(|_| !span.is_empty()) else {
                let parcel = parcel(node);
                rows.iter().for_each(|&row| deliver(row.into(), parcel));
                continue;
            };
            let children = [*left, left + 1];
            if tracked && self.spans.get(*left).is_some_and(Option::is_some) {
                open.extend(children.map(|child| (child, self.span(child), true)));
            } else if children.iter().all(|&child| routes[child].is_none()) {
                let [left, right] = children.map(&parcel);
                with_test!(self, route, |goes_right| for &row in rows {
                    deliver(row.into(), select_unpredictable(goes_right(row), right, left));
                });
            } else {
                let halves = children.into_iter().zip(self.divide(span, route));
                open.extend(halves.map(|(child, span)| (child, span, false)));
            }
        }
    }
}

/// Moves the rows that go left to the front, keeping the order on each side, and counts them.
fn partition(
    simd: Simd,
    rows: &mut [PageRow],
    spare: &mut [PageRow],
    goes_right: impl Fn(PageRow) -> bool,
) -> usize {
    simd.run(
        #[inline(always)]
        move || {
            let (mut lefts, mut rights) = (0, 0);
            while let Some(&group) = rows[lefts + rights..].first_chunk::<8>() {
                let mask =
                    group.iter().rev().fold(0, |mask, &row| 2 * mask + u8::from(goes_right(row)));
                // Writing all eight is safe: it reaches only places that have been read.
                rows[lefts..][..8].copy_from_slice(&compress(simd, group, !mask));
                spare[rights..][..8].copy_from_slice(&compress(simd, group, mask));
                rights += mask.count_ones() as usize;
                lefts += 8 - mask.count_ones() as usize;
            }
            while let Some(&row) = rows.get(lefts + rights) {
                (rows[lefts], spare[rights]) = (row, row);
                let right = usize::from(goes_right(row));
                (lefts, rights) = (lefts + 1 - right, rights + right);
            }
            rows[lefts..].copy_from_slice(&spare[..rights]);
            lefts
        },
    )
}
