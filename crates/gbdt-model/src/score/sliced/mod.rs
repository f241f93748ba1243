//! Bit-sliced scoring: 512 rows at once, with a bit for each row.
//!
//! As in QuickScorer (Lucchese et al., 2015), the work goes feature by feature on bit vectors and
//! never follows a branch. There a bit stands for a leaf; here it stands for a row.
//!
//! First every distinct question of the model is answered for the whole block, as a [`Mask`].
//! Then each tree takes one bitwise select per split, whatever its shape, to turn those masks into
//! the bits of each row's leaf number.

mod mask;
mod questions;
mod thresholds;
mod trees;
mod unions;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::Block;
use crate::ModelParts;
use crate::search::LANES;
use boskage_tensor_core::simd::Simd;
pub(super) use mask::BLOCK;
use mask::{Mask, Numbers, Values};
use questions::{Questions, Tile};
pub(super) use trees::MAX_LEAVES;
use trees::Trees;

pub(super) struct Sliced {
    questions: Questions,
    trees: Trees,
    /// Kept between calls, because a small batch would spend longer allocating than scoring.
    spare: Mutex<Vec<Box<Scratch>>>,
}

/// What one thread needs for a block.
struct Scratch {
    answers: Vec<Mask>,
    tails: Vec<Mask>,
    tile: Tile,
    numbers: Numbers,
    /// The margins of each output.
    sums: Vec<Values>,
}

impl Sliced {
    pub fn new(parts: &ModelParts) -> Self {
        let (questions, asked) = Questions::new(parts);
        Self { questions, trees: Trees::new(parts, &asked), spare: Mutex::default() }
    }

    /// Adds the leaves that a block's rows reach to their row-major margins.
    pub fn add_margins(
        &self,
        simd: Simd,
        trees: Range<usize>,
        block: &Block<'_>,
        margins: &mut [f32],
    ) {
        let outputs = margins.len() / block.len();
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = spare().pop();
        let mut scratch = kept.unwrap_or_else(|| self.scratch(outputs));
        let Scratch { answers, tails, tile, numbers, sums } = &mut *scratch;

        for (output, sums) in sums.iter_mut().enumerate() {
            let rows = sums.0.as_flattened_mut().iter_mut().zip(margins.chunks_exact(outputs));
            rows.for_each(|(sum, row)| *sum = row[output]);
        }
        let vectors = block.len().div_ceil(LANES);
        let any_missing = self.questions.answer(simd, block, tile, numbers, answers);
        let codes = &mut numbers.0[..vectors];
        self.trees.add_leaves(simd, trees, answers, any_missing, tails, codes, sums);
        for (output, sums) in sums.iter().enumerate() {
            let rows = sums.0.as_flattened().iter().zip(margins.chunks_exact_mut(outputs));
            rows.for_each(|(sum, row)| row[output] = *sum);
        }
        spare().push(scratch);
    }

    fn scratch(&self, outputs: usize) -> Box<Scratch> {
        Box::new(Scratch {
            answers: vec![Mask::NONE; self.questions.slots()],
            tails: vec![Mask::NONE; self.trees.most_leaves() + 1],
            tile: bytemuck::Zeroable::zeroed(),
            numbers: bytemuck::Zeroable::zeroed(),
            sums: bytemuck::zeroed_vec(outputs),
        })
    }
}
