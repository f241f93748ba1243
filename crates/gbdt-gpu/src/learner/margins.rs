//! The margins of a matrix's rows, which trees are added to.

use boskage_gbdt_core::device::{BinnedTree, NodeId, Scorer};
use ndarray::{Array2, ArrayView2, s};

use super::table::WordTable;
use crate::driver::{Buffer, Queue, launch};
use crate::error::Result;
use crate::kernels::route::{ADD_VALUE, NAME_LEAF, walk};
use crate::matrix::values::write_lanes;
use crate::matrix::{Matrix, PageBuffer};

pub(crate) struct Margins<'a> {
    pub(super) queue: Queue,
    pub(super) matrix: &'a Matrix,
    pub(super) page_buffer: PageBuffer,
    /// Each page's margins, output by output.
    pub(super) pages: Vec<Buffer>,
    pub(super) outputs: usize,
    tree: Buffer,
    /// For one page's leaves, once they are asked for.
    leaves: Option<Buffer>,
}

impl<'a> Margins<'a> {
    pub fn new(matrix: &'a Matrix, start: ArrayView2<'_, f32>) -> Result<Self> {
        let card = &matrix.card;
        let outputs = start.ncols();
        let mut queue = Queue::new(card)?;
        let mut pages = Vec::new();
        for page in &matrix.pages {
            let start = start.slice(s![page.rows.clone(), ..]);
            let margins = card.buffer::<f32>("the margins", start.len())?;
            write_lanes(&mut queue, &margins, (outputs, start.nrows()), |at| start.column(at))?;
            pages.push(margins);
        }
        let page_buffer = PageBuffer::new(matrix)?;
        let tree = card.buffer::<u32>("a tree", 0)?;
        Ok(Self { queue, matrix, page_buffer, pages, outputs, tree, leaves: None })
    }

    /// The leaf of every row. Each page's are gathered in its `scratch`, which has a word a row.
    pub(super) fn leaves(&mut self, tree: &BinnedTree, scratch: &[&Buffer]) -> Result<Vec<NodeId>> {
        self.write_tree(tree)?;
        let mut leaves = vec![0u32; self.matrix.rows];
        for (index, page) in self.matrix.pages.iter().enumerate() {
            self.walk(index, scratch[index], 0, NAME_LEAF)?;
            self.queue.read(scratch[index], 0, &mut leaves[page.rows.clone()])?;
        }
        Ok(leaves.into_iter().map(|leaf| leaf as NodeId).collect())
    }

    fn write_tree(&mut self, tree: &BinnedTree) -> Result<()> {
        let mut table = WordTable { words: vec![0; 4 * tree.len()] };
        for (index, node) in tree.iter().enumerate() {
            let [feature, rule, left] = match &node.branch {
                Some((split, left)) => [split.feature, table.rule(&split.rule), *left as u32],
                None => [0; 3],
            };
            table.words[4 * index..][..4].copy_from_slice(&[
                feature,
                rule,
                left,
                node.value.to_bits(),
            ]);
        }
        self.queue.replace("a tree", &mut self.tree, &table.words)
    }

    fn walk(&mut self, page: usize, out: &Buffer, start: usize, action: usize) -> Result<()> {
        let Matrix { card, layout, features, pages, .. } = self.matrix;
        let bins = self.page_buffer.fetch(&mut self.queue, self.matrix, page)?;
        let rows = pages[page].rows.len();
        launch!(
            self.queue, walk, card.grid_over(rows), card.specs().threads,
            reads [&bins, features, &self.tree, &self.tree], writes [out],
            scalars [start, rows, layout.row_words], constants [layout.format, action],
        )
    }
}

impl Scorer for Margins<'_> {
    fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> boskage_gbdt_core::Result<()> {
        self.write_tree(tree)?;
        for (index, page) in self.matrix.pages.iter().enumerate() {
            self.walk(index, &self.pages[index].clone(), output * page.rows.len(), ADD_VALUE)?;
        }
        Ok(())
    }

    fn find_leaves(&mut self, tree: &BinnedTree) -> boskage_gbdt_core::Result<Vec<NodeId>> {
        let Matrix { card, pages, .. } = self.matrix;
        if self.leaves.is_none() {
            let rows = pages.iter().map(|page| page.rows.len()).max().unwrap_or(0);
            self.leaves = Some(card.buffer::<u32>("the leaves", rows)?);
        }
        let scratch = self.leaves.clone().expect("it was just made");
        Ok(self.leaves(tree, &vec![&scratch; pages.len()])?)
    }

    fn margins(&mut self) -> boskage_gbdt_core::Result<Array2<f32>> {
        let mut margins = Array2::zeros((self.matrix.rows, self.outputs));
        for (page, buffer) in self.matrix.pages.iter().zip(&self.pages) {
            let mut rows = margins.slice_mut(s![page.rows.clone(), ..]);
            if self.outputs == 1 {
                self.queue.read(
                    buffer,
                    0,
                    rows.as_slice_mut().expect("whole rows are contiguous"),
                )?;
            } else {
                let mut columns = Array2::zeros((self.outputs, page.rows.len()));
                self.queue.read(buffer, 0, columns.as_slice_mut().expect("it is new"))?;
                rows.assign(&columns.t());
            }
        }
        Ok(margins)
    }
}
