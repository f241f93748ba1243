//! Scoring batches of rows with a finished model.

use std::error::Error;
use std::ops::Range;

use boskage_gbdt_core::Features;
use boskage_gbdt_core::model::{Accelerator, ModelParts, Rule, Side, Split, Tree};
use boskage_tensor_core::Kind;
use ndarray::ArrayViewMut2;

use crate::Gpu;
use crate::driver::{Buffer, Queue, STAGING, launch};
use crate::error::Result;
use crate::kernels::bins::key_of;
use crate::kernels::score::*;
use crate::matrix::runs;
use crate::matrix::values::{DenseValues, Strides, chunks, write_sparse_structure};

impl Accelerator for Gpu {
    fn add_leaves(
        &self,
        model: &ModelParts,
        trees: &[&Tree],
        rows: Features<'_>,
        mut margins: ArrayViewMut2<'_, f32>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let card = &self.card;
        let outputs = margins.ncols();
        let margins = margins.as_slice_mut().ok_or("the margins must be row-major")?;
        let mut queue = Queue::new(card)?;
        let (nodes, table) = flatten(model, trees);
        let mut batch = ScoringBatch {
            nodes: queue.upload("the model", &nodes)?,
            table: queue.upload("the model", &table)?,
            structure: card.buffer::<u32>(ROWS, 0)?,
            values: card.buffer::<f32>(ROWS, 0)?,
            margins: card.buffer::<f32>(ROWS, 0)?,
            chunk: STAGING.min(card.free_bytes()? / 8) / 4,
            absent: model.absent.value(),
            outputs,
            queue,
        };
        // The host waits only for a block's margins, so its chunks are copied and scored at once.
        for block in chunks(0..rows.rows(), outputs, batch.chunk) {
            let margins = &mut margins[block.start * outputs..block.end * outputs];
            batch.queue.replace(ROWS, &mut batch.margins, margins)?;
            batch.score_block(rows, block)?;
            batch.queue.read(&batch.margins, 0, margins)?;
        }
        Ok(())
    }
}

const ROWS: &str = "the rows being scored";

struct ScoringBatch {
    queue: Queue,
    nodes: Buffer,
    table: Buffer,
    structure: Buffer,
    values: Buffer,
    margins: Buffer,
    /// The most values that a buffer holds, unless one row has more.
    chunk: usize,
    absent: f32,
    outputs: usize,
}

impl ScoringBatch {
    fn score_block(&mut self, rows: Features<'_>, block: Range<usize>) -> Result<()> {
        match DenseValues::new(rows) {
            Ok(dense) => chunks(block.clone(), rows.columns(), self.chunk).try_for_each(|part| {
                self.queue.reserve::<f32>(ROWS, &mut self.values, part.len() * rows.columns())?;
                let strides = dense.write(&mut self.queue, &self.values, part.clone())?;
                self.score(part.start - block.start, part.len(), Some(strides))
            }),
            Err(sparse) => {
                let sparse = sparse.slice(block);
                let words = |part: Range<usize>| part.len() + 1 + sparse.slice(part).entries();
                let parts =
                    runs(sparse.rows(), self.chunk.max(1), |part| words(part) <= self.chunk);
                parts.into_iter().try_for_each(|part| {
                    let rows = sparse.slice(part.clone());
                    self.queue.reserve::<u32>(ROWS, &mut self.structure, words(part.clone()))?;
                    write_sparse_structure(&mut self.queue, &self.structure, rows)?;
                    self.queue.replace(ROWS, &mut self.values, rows.stored().1)?;
                    self.score(part.start, part.len(), None)
                })
            }
        }
    }

    fn score(&mut self, first_row: usize, rows: usize, dense: Option<Strides>) -> Result<()> {
        let card = self.queue.card();
        let sparse = dense.is_none();
        let Strides { row, column } = dense.unwrap_or(Strides { row: 0, column: 0 });
        launch!(
            self.queue, score, card.grid_over(rows * self.outputs), card.specs().threads,
            reads [&self.nodes, &self.table, &self.structure, &self.values], writes [&self.margins],
            scalars [rows, self.outputs, first_row, row, column, self.absent.to_bits() as usize],
            constants [sparse.into()],
        )
    }
}

/// The nodes and the table that [`score`] reads.
fn flatten(model: &ModelParts, trees: &[&Tree]) -> (Vec<[u32; 4]>, Vec<u32>) {
    let outputs = model.intercepts.len();
    let mut table = vec![0; outputs + 1];
    trees.iter().flat_map(|tree| tree.outputs()).for_each(|output| table[output + 1] += 1);
    table[0] = outputs as u32 + 1;
    (0..outputs).for_each(|output| table[output + 1] += table[output]);
    let mut next_places = table.clone();
    table.resize(table[outputs] as usize, 0);

    let mut nodes = Vec::new();
    for tree in trees {
        let root = nodes.len();
        for place in &mut next_places[tree.outputs()] {
            table[*place as usize] = root as u32;
            *place += 1;
        }
        // Level by level, which puts each right child after its sibling.
        let mut order = vec![0];
        while let Some(&at) = order.get(nodes.len() - root) {
            nodes.push(match (&tree.nodes[at].split, tree.values(at)) {
                (Some(split), _) => {
                    let left = root + order.len();
                    let [test, flags] = encode(model, split, &mut table);
                    order.extend([Side::Left, Side::Right].map(|side| split.child(side)));
                    [split.feature, test, left as u32, flags]
                }
                (None, [value]) => [0, 0, 0, value.to_bits()],
                (None, vector) => {
                    table.extend(vector.iter().map(|value| value.to_bits()));
                    [0, (table.len() - vector.len()) as u32, 0, 0]
                }
            });
        }
    }
    (nodes, table)
}

/// A split's test and flags.
fn encode(model: &ModelParts, split: &Split, table: &mut Vec<u32>) -> [u32; 2] {
    let feature = split.feature as usize;
    let mut flags = if split.missing == Side::Right { MISSING_GOES_RIGHT } else { 0 };
    if model.alters(feature) {
        let is_code = model.schema.fields()[feature].kind == Kind::Code;
        flags |= if is_code { TRUNCATES } else { ZERO_IS_MISSING };
    }
    match &split.rule {
        Rule::Below(threshold) => [key_of(*threshold), flags],
        Rule::OneOf(set) => {
            let at = table.len() as u32;
            table.extend([set.len() as u32].into_iter().chain(set.iter()));
            [at, flags | TESTS_A_SET]
        }
    }
}
