//! The margins of a set of rows, page by page.

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::route::{Router, Routes};
use super::scattered::warm;
use super::{Pages, crew};
use crate::Result;
use crate::device::{BinnedTree, NodeId, Scorer};

/// One page's margins, and the way of its rows to their leaves.
pub(super) struct PageMargins<'a> {
    pub(super) router: Router<'a>,
    /// Output after output.
    pub(super) margins: Vec<f32>,
}

pub(super) struct CpuScorer<'a> {
    pub(super) matrix: &'a Pages,
    pub(super) pages: Vec<PageMargins<'a>>,
    shape: (usize, usize),
}

impl<'a> CpuScorer<'a> {
    pub(super) fn new(matrix: &'a Pages, start: ArrayView2<'_, f32>) -> Self {
        let pages = matrix.pages.par_iter().map(|page| {
            let by_output = start.slice(s![page.rows.clone(), ..]).reversed_axes();
            let margins = by_output.iter().copied().collect();
            PageMargins { router: Router::new(page, matrix.simd), margins }
        });
        Self { matrix, pages: pages.collect(), shape: start.dim() }
    }

    /// Adds a tree's leaves. If it is the tree that the routers `followed`, they go on from there.
    pub(super) fn add_leaves(
        &mut self,
        tree: &BinnedTree,
        output: usize,
        followed: bool,
    ) -> Result<()> {
        let routes = Routes::new(tree, &self.matrix.cuts);
        crew::map(&mut self.pages, |PageMargins { router, margins }| {
            if !followed {
                router.reset();
            }
            let rows = router.page.rows.len();
            let margins = &mut margins[output * rows..][..rows];
            warm(margins, rows);
            router.deliver(
                &routes,
                |leaf| tree[leaf].value,
                move |row, value| margins[row] += value,
            )
        })
        .collect()
    }

    /// Every row's leaf in the tree that the routers followed.
    pub(super) fn leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        let routes = Routes::new(tree, &self.matrix.cuts);
        let mut all = vec![0; self.shape.0];
        let mut rest = &mut all[..];
        let pages = self.pages.iter_mut().filter_map(|PageMargins { router, .. }| {
            Some((rest.split_off_mut(..router.page.rows.len())?, router))
        });
        let delivered = crew::map(pages, |(leaves, router)| {
            router.deliver(&routes, |leaf| leaf, |row, leaf| leaves[row] = leaf)
        });
        delivered.collect::<Result<()>>()?;
        Ok(all)
    }
}

impl Scorer for CpuScorer<'_> {
    fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.add_leaves(tree, output, false)
    }

    fn margins(&mut self) -> Result<Array2<f32>> {
        let mut all = Array2::zeros(self.shape);
        for PageMargins { router, margins } in &self.pages {
            let mut rows = all.slice_mut(s![router.page.rows.clone(), ..]);
            let by_output = margins.chunks(rows.nrows());
            for (mut column, margins) in rows.axis_iter_mut(Axis(1)).zip(by_output) {
                column.assign(&ndarray::aview1(margins));
            }
        }
        Ok(all)
    }
}
