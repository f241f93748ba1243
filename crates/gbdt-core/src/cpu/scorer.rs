//! The margins of a set of rows, page by page.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use super::margins::Margins;
use super::matrix::CpuMatrix;
use super::partition::{RowPartitioner, TreeLevels};
use super::scattered::preload;
use crate::Result;
use crate::device::{BinnedTree, NodeId, Scorer};
use crate::parallel;

/// Copying fewer values takes less time than another thread needs to start.
const MIN_COPY_VALUES: usize = 1 << 15;

pub(super) struct CpuScorer<'a> {
    pub(super) matrix: &'a CpuMatrix,
    /// By page, as are the margins.
    pub(super) partitioners: Vec<RowPartitioner<'a>>,
    pub(super) margins: Arc<[Margins]>,
    outputs: usize,
}

impl<'a> CpuScorer<'a> {
    pub(super) fn new(matrix: &'a CpuMatrix, start: ArrayView2<'_, f32>) -> Self {
        let pages = matrix.pages.par_iter().map(|page| {
            (
                RowPartitioner::new(page, matrix.simd),
                Margins::new(start.slice(s![page.rows.clone(), ..])),
            )
        });
        let (partitioners, margins): (_, Vec<_>) = pages.unzip();
        Self { matrix, partitioners, margins: margins.into(), outputs: start.ncols() }
    }

    /// A scorer that adds to the same margins.
    pub(super) fn fork(&self) -> Self {
        let partitioners =
            self.matrix.pages.iter().map(|page| RowPartitioner::new(page, self.matrix.simd));
        Self { partitioners: partitioners.collect(), margins: Arc::clone(&self.margins), ..*self }
    }

    /// Adds a tree's leaves. With `is_partitioned` the tree has just been grown on these
    /// rows, and it goes on from there.
    pub(super) fn add_leaves(
        &mut self,
        tree: &BinnedTree,
        output: usize,
        is_partitioned: bool,
    ) -> Result<()> {
        let levels = TreeLevels::new(tree, &self.matrix.cuts);
        parallel::map(self.partitioners.iter_mut().zip(&*self.margins), |(partitioner, margins)| {
            if !is_partitioned {
                partitioner.reset();
            }
            let margins = &mut margins.of_mut(output)[..];
            preload(margins, margins.len());
            partitioner.visit_leaves(
                &levels,
                |leaf| tree[leaf].value,
                move |row, value| margins[row] += value,
            )
        })
        .collect()
    }

    /// Every row's leaf in the tree that has just been grown.
    pub(super) fn leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        let levels = TreeLevels::new(tree, &self.matrix.cuts);
        let mut all = vec![0; self.matrix.rows()];
        let pages = self.matrix.by_page(&mut all, 1).zip(&mut self.partitioners);
        let visited = parallel::map(pages, |(leaves, partitioner)| {
            partitioner.visit_leaves(&levels, |leaf| leaf, |row, leaf| leaves[row] = leaf)
        });
        visited.collect::<Result<()>>()?;
        Ok(all)
    }
}

impl Scorer for CpuScorer<'_> {
    fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.add_leaves(tree, output, false)
    }

    fn find_leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        parallel::for_each(&mut self.partitioners, RowPartitioner::reset);
        self.leaves(tree)
    }

    fn margins(&mut self) -> Result<Array2<f32>> {
        let outputs = self.outputs;
        let mut all = Array2::zeros((self.matrix.rows(), outputs));
        let values = all.as_slice_mut().expect("a new array is row-major");
        let runs = values.len() / MIN_COPY_VALUES;
        let pages = self.matrix.by_page(values, outputs).zip(&*self.margins);
        let copied = parallel::map_in_runs(runs, pages, |(rows, margins)| {
            if outputs == 1 {
                return rows.copy_from_slice(&margins.of(0));
            }
            for output in 0..outputs {
                let column = rows[output..].iter_mut().step_by(outputs);
                let own = margins.of(output);
                column.zip(own.iter()).for_each(|(place, &margin)| *place = margin);
            }
        });
        copied.for_each(drop);
        Ok(all)
    }
}
