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
use bytemuck::{cast_mut, cast_slice_mut, pod_align_to_mut, zeroed_vec};

use super::Block;
use crate::ModelParts;
use crate::search::VECTORS;
use crate::vector::{Kernel, LANES, Plain, Vector};
pub(super) use mask::BLOCK;
use questions::{Questions, Tile};
use trees::{TAILS, Trees};

pub(super) struct Sliced {
    questions: Questions,
    trees: Trees,
    /// Kept between calls, because a small batch would spend longer allocating than scoring.
    spare: Mutex<Vec<Box<Scratch>>>,
}

/// What one thread needs for a block.
struct Scratch {
    answers: Vec<Plain>,
    /// Bytes, since a large zeroed block of those is not touched until it is used.
    tails: Vec<u8>,
    tile: Tile,
    /// The margins of each output.
    sums: Vec<[Plain; VECTORS]>,
}

impl Sliced {
    /// `None` if the model is too large.
    pub fn new(parts: &ModelParts) -> Option<Self> {
        let (questions, asked) = Questions::new(parts);
        Some(Self { questions, trees: Trees::new(parts, &asked)?, spare: Mutex::default() })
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
        let (questions, rows) = (&self.questions, block.len());
        let any_missing = Answer { questions, block, scratch: &mut scratch }.run_on(simd);
        let (all, scratch_of_block) = (&self.trees, &mut *scratch);
        if any_missing {
            AddLeaves::<true> { all, trees, rows, scratch: scratch_of_block }.run_on(simd);
        } else {
            AddLeaves::<false> { all, trees, rows, scratch: scratch_of_block }.run_on(simd);
        }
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
            tails: vec![0; (TAILS + 1) * size_of::<Plain>()],
            tile: bytemuck::Zeroable::zeroed(),
            sums: zeroed_vec(outputs),
        })
    }
}

struct Answer<'a, 'b> {
    questions: &'a Questions,
    block: &'a Block<'b>,
    scratch: &'a mut Scratch,
}

impl Kernel for Answer<'_, '_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Vector>(self) -> bool {
        let Scratch { answers, tile, .. } = self.scratch;
        self.questions.answer::<V>(self.block, tile, cast_slice_mut(answers))
    }
}

struct AddLeaves<'a, const ANY_MISSING: bool> {
    all: &'a Trees,
    trees: Range<usize>,
    rows: usize,
    scratch: &'a mut Scratch,
}

impl<const ANY_MISSING: bool> Kernel for AddLeaves<'_, ANY_MISSING> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Scratch { answers, tails, sums, .. } = self.scratch;
        let (answers, sums) = (cast_slice_mut(answers), cast_slice_mut(sums));
        let tails = pod_align_to_mut(tails).1.first_chunk_mut().expect("one more was allocated");
        let vectors = self.rows.div_ceil(LANES);
        self.all.add_leaves::<V, ANY_MISSING>(self.trees, answers, tails, vectors, sums);
    }
}
