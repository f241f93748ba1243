//! The margins of a set of rows, page by page.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use super::margins::Margins;
use super::route::{Router, Routes};
use super::scattered::warm;
use super::{Pages, parallel};
use crate::Result;
use crate::device::{BinnedTree, NodeId, Scorer};

pub(super) struct CpuScorer<'a> {
    pub(super) matrix: &'a Pages,
    /// By page, as are the margins.
    pub(super) routers: Vec<Router<'a>>,
    pub(super) margins: Arc<[Margins]>,
    outputs: usize,
}

impl<'a> CpuScorer<'a> {
    pub(super) fn new(matrix: &'a Pages, start: ArrayView2<'_, f32>) -> Self {
        let pages = matrix.pages.par_iter().map(|page| {
            (Router::new(page, matrix.simd), Margins::new(start.slice(s![page.rows.clone(), ..])))
        });
        let (routers, margins): (_, Vec<_>) = pages.unzip();
        Self { matrix, routers, margins: margins.into(), outputs: start.ncols() }
    }

    /// A scorer that adds to the same margins.
    pub(super) fn twin(&self) -> Self {
        let routers = self.matrix.pages.iter().map(|page| Router::new(page, self.matrix.simd));
        Self { routers: routers.collect(), margins: Arc::clone(&self.margins), ..*self }
    }

    /// Adds a tree's leaves. If it is the tree that the routers `followed`, they go on from there.
    pub(super) fn add_leaves(
        &mut self,
        tree: &BinnedTree,
        output: usize,
        followed: bool,
    ) -> Result<()> {
        let routes = Routes::new(tree, &self.matrix.cuts);
        parallel::map(self.routers.iter_mut().zip(&*self.margins), |(router, margins)| {
            if !followed {
                router.reset();
            }
            let margins = &mut margins.of_mut(output)[..];
            warm(margins, margins.len());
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
        let mut all = vec![0; self.matrix.rows()];
        let pages = self.matrix.by_page(&mut all, 1).zip(&mut self.routers);
        let delivered = parallel::map(pages, |(leaves, router)| {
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
        let (mut all, outputs) = (Array2::zeros((self.matrix.rows(), self.outputs)), self.outputs);
        let values = all.as_slice_mut().expect("a new array is row-major");
        // Copying fewer values takes less time than another thread needs to start.
        let runs = values.len() >> 15;
        let pages = self.matrix.by_page(values, outputs).zip(&*self.margins);
        let copied = parallel::map_in_runs(runs, pages, |(rows, margins)| {
            if outputs == 1 {
                return rows.copy_from_slice(&margins.of(0));
            }
            for output in 0..outputs {
                let (column, own) =
                    (rows[output..].iter_mut().step_by(outputs), margins.of(output));
                column.zip(own.iter()).for_each(|(place, &margin)| *place = margin);
            }
        });
        copied.for_each(drop);
        Ok(all)
    }
}
