//! Every output's gradient and hessian, for a few rows at a time so that they stay in cache.

use crate::cpu::intrinsics::prefetch;
use crate::device::{Gradients, Loss, Pair};
use crate::formulas::{exp, larger};
use crate::model::largest;
use crate::objective::LossInputs;

/// The values of a tile, unless a row has more.
const TILE_VALUES: usize = 2048;
/// A loss that goes output by output needs this many rows to vectorise.
const MIN_COLUMN_ROWS: usize = 32;
/// A sum over outputs is this many interleaved sums, on any instruction set.
const LANES: usize = 16;

/// Compiles `$work` once for each small number of `$outputs`. A loop over a few outputs costs more
/// than its work, unless its length is known.
macro_rules! unrolled {
    ($outputs:ident, $work:block) => {
        unrolled!($outputs, $work, 3 4 5 6 7 8)
    };
    ($outputs:ident, $work:block, $($known:literal)*) => {
        match $outputs {
            $($known => {
                let $outputs = $known;
                $work
            })*
            _ => $work,
        }
    };
}
pub(super) use unrolled;

/// Where a round's pairs come from.
pub(super) struct RowGradients<'a> {
    /// By output.
    sources: &'a [Gradients<'a>],
    labels: &'a [&'a [f32]],
    weights: Option<&'a [f32]>,
}

/// The weighted pairs of consecutive rows, row-major.
#[derive(Default)]
pub(super) struct Tile {
    grads: Vec<f32>,
    hessians: Vec<f32>,
    /// One output's margins and pairs.
    column: Vec<f32>,
    pairs: Vec<Pair>,
}

impl Tile {
    /// Each row's gradients and hessians.
    #[inline(always)]
    pub(super) fn rows(&self, outputs: usize) -> impl Iterator<Item = (&[f32], &[f32])> {
        self.grads.chunks_exact(outputs).zip(self.hessians.chunks_exact(outputs))
    }
}

impl<'a> RowGradients<'a> {
    pub(super) fn new(sources: &'a [Gradients<'a>], rows: LossInputs<'a>) -> Self {
        Self { sources, labels: rows.labels, weights: rows.weights.of(0) }
    }

    pub(super) fn tile_rows(&self) -> usize {
        let least = if self.is_softmax() { 1 } else { MIN_COLUMN_ROWS };
        (TILE_VALUES / self.sources.len()).max(least)
    }

    /// A bound on every gradient and hessian, if one is known without looking at them.
    pub(super) fn bound(&self) -> Option<f32> {
        let heaviest = |weights: &[f32]| weights.iter().copied().fold(0.0, f32::max);
        self.is_softmax().then(|| self.weights.map_or(1.0, heaviest))
    }

    fn is_softmax(&self) -> bool {
        matches!(self.sources[0], Gradients::Of(Loss::Softmax))
    }

    /// Sets the pairs of the rows from `first` on that have these margins. The next tile will start
    /// at the row `next`.
    #[inline(always)]
    pub(super) fn fill(&self, first: usize, next: usize, margins: &[f32], tile: &mut Tile) {
        tile.grads.resize(margins.len(), 0.0);
        tile.hessians.resize(margins.len(), 0.0);
        if self.is_softmax() {
            self.by_row(first, next, margins, tile);
        } else {
            self.by_output(first, margins, tile);
        }
    }

    /// The pairs of [`softmax`](crate::formulas::softmax), with one `exp` for each class.
    #[inline(always)]
    fn by_row(&self, first: usize, next: usize, margins: &[f32], tile: &mut Tile) {
        let classes = self.sources.len();
        unrolled!(classes, {
            let rows = tile.grads.chunks_exact_mut(classes).zip(margins.chunks_exact(classes));
            for (shifted, margins) in rows {
                let top = largest(margins);
                for (shifted, margin) in shifted.iter_mut().zip(margins) {
                    *shifted = margin - top;
                }
            }
        });
        // One loop for the tile, so that it runs over whole vectors however few the classes are.
        // It is the costly one, and memory delivers the next tile meanwhile.
        let ahead = next.wrapping_sub(first).wrapping_mul(classes);
        let (vectors, rest) = tile.grads.as_chunks_mut::<LANES>();
        for (at, vector) in vectors.iter_mut().enumerate() {
            prefetch(margins, ahead.wrapping_add(at * LANES));
            for shifted in vector {
                *shifted = exp(*shifted);
            }
        }
        for shifted in rest {
            *shifted = exp(*shifted);
        }
        let Tile { grads, hessians, .. } = tile;
        unrolled!(classes, {
            let rows = grads.chunks_exact_mut(classes).zip(hessians.chunks_exact_mut(classes));
            for (row, (grads, hessians)) in (first..).zip(rows) {
                let weight = self.weights.map_or(1.0, |weights| weights[row]);
                let factor = 1.0 / sum_of(grads, grads, |share, _| share);
                for (grad, hess) in grads.iter_mut().zip(hessians) {
                    let share = *grad * factor;
                    *grad = share * weight;
                    *hess = larger((share + share) * (1.0 - share), 1e-16) * weight;
                }
                grads[self.labels[0][row] as usize] -= weight;
            }
        });
    }

    #[inline(always)]
    fn by_output(&self, first: usize, margins: &[f32], tile: &mut Tile) {
        let outputs = self.sources.len();
        let rows = first..first + margins.len() / outputs;
        tile.pairs.resize(rows.len(), Pair::default());
        for (output, source) in self.sources.iter().enumerate() {
            let pairs = match *source {
                Gradients::Given(pairs) => &pairs[rows.clone()],
                Gradients::Of(loss) => {
                    let labels = self.labels.get(output).unwrap_or(&self.labels[0]);
                    tile.column.clear();
                    tile.column.extend(margins.chunks_exact(outputs).map(|row| row[output]));
                    loss.evaluate(&tile.column, &labels[rows.clone()], &mut tile.pairs);
                    let weights = self.weights.map_or(&[][..], |all| &all[rows.clone()]);
                    for (pair, weight) in tile.pairs.iter_mut().zip(weights) {
                        *pair = Pair { grad: pair.grad * weight, hess: pair.hess * weight };
                    }
                    &tile.pairs
                }
            };
            for (at, pair) in (output..).step_by(outputs).zip(pairs) {
                // A NaN stays, to be reported.
                tile.hessians[at] = if pair.hess < 0.0 { 0.0 } else { pair.hess };
                tile.grads[at] = pair.grad;
            }
        }
    }
}

/// The sum of a term for each output, in an order that depends only on their number.
#[inline(always)]
pub(super) fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_vectors, a_rest), (b_vectors, b_rest)) =
        (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut total = 0.0;
    if !a_vectors.is_empty() {
        let mut lanes = [0.0; LANES];
        for (a, b) in a_vectors.iter().zip(b_vectors) {
            for lane in 0..LANES {
                lanes[lane] += term(a[lane], b[lane]);
            }
        }
        for lane in lanes {
            total += lane;
        }
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    total
}
