//! Bit-sliced scoring: 512 rows at once, with a bit for each row.
//!
//! As in QuickScorer (Lucchese et al., 2015), the work goes feature by feature on bit vectors and
//! never follows a branch. There a bit stands for a leaf; here it stands for a row.
//!
//! First every distinct question of the model is answered for the whole block, as a [mask].
//! Then each tree takes one bitwise select per split, whatever its shape, to turn those masks into
//! the bits of each row's leaf number.

mod mask;
mod questions;
mod thresholds;
mod trees;
mod unions;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use boskage_tensor_core::simd::Simd;
use bytemuck::{cast_mut, cast_slice_mut, zeroed_vec};

use super::Block;
use crate::ModelParts;
use crate::search::VECTORS;
use crate::vector::{Kernel, LANES, Plain, Vector};
pub(super) use mask::BLOCK;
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
    answers: Vec<Plain>,
    tails: Vec<Plain>,
    tile: Tile,
    /// The margins of each output.
    sums: Vec<[Plain; VECTORS]>,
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
        for (output, sums) in scratch.sums.iter_mut().enumerate() {
            let sums: &mut [f32; BLOCK] = cast_mut(sums);
            sums.iter_mut()
                .zip(margins.chunks_exact(outputs))
                .for_each(|(sum, row)| *sum = row[output]);
        }
        ScoreBlock { sliced: self, trees, block, scratch: &mut scratch }.run_on(simd);
        for (output, sums) in scratch.sums.iter_mut().enumerate() {
            let sums: &mut [f32; BLOCK] = cast_mut(sums);
            sums.iter()
                .zip(margins.chunks_exact_mut(outputs))
                .for_each(|(sum, row)| row[output] = *sum);
        }
        spare().push(scratch);
    }

    fn scratch(&self, outputs: usize) -> Box<Scratch> {
        Box::new(Scratch {
            answers: zeroed_vec(self.questions.slots()),
            tails: zeroed_vec(self.trees.tails()),
            tile: bytemuck::Zeroable::zeroed(),
            sums: zeroed_vec(outputs),
        })
    }
}

struct ScoreBlock<'a, 'b> {
    sliced: &'a Sliced,
    trees: Range<usize>,
    block: &'a Block<'b>,
    scratch: &'a mut Scratch,
}

impl Kernel for ScoreBlock<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { sliced, trees, block, scratch: Scratch { answers, tails, tile, sums } } = self;
        let answers = cast_slice_mut::<_, V>(answers);
        let any_missing = sliced.questions.answer(block, tile, answers);
        let (tails, sums) = (cast_slice_mut(tails), cast_slice_mut(sums));
        let vectors = block.len().div_ceil(LANES);
        sliced.trees.add_leaves(trees, answers, any_missing, tails, vectors, sums);
    }
}
