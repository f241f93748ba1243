//! The two passes over rows by outputs that a tree with vector leaves takes. Gradients are computed
//! in both, which is quicker than storing them and takes a third of the memory.

use boskage_tensor_core::collective::Ranks;
use ndarray::Array2;

use super::gradients::{RowGradients, Tile, sum_of, unrolled};
use crate::device::{NodeId, Pair, Sum};
use crate::simd::Simd;
use crate::{Result, parallel};

/// Fewer values take less time than another thread needs to start.
const MIN_PART_VALUES: usize = 1 << 13;
/// Adding 1.5 * 2^52 rounds a number below 2^51, and leaves that integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// The most bits of one row's units, and of the sum of all rows'.
const ROW_BITS: i32 = 50;
const TOTAL_BITS: i32 = 61;
const F32_EXPONENT_BIAS: i32 = 127;

/// A tree to add to the margins.
pub(super) struct Addition {
    /// By row.
    pub(super) leaves: Vec<NodeId>,
    /// By node.
    pub(super) vectors: Vec<Vec<f32>>,
}

/// The rows that one thread takes.
pub(super) fn part_rows((rows, outputs): (usize, usize)) -> usize {
    rows.div_ceil(parallel::threads()).max(MIN_PART_VALUES.div_ceil(outputs))
}

fn flat(margins: &mut Array2<f32>) -> &mut [f32] {
    margins.as_slice_mut().expect("margins are row-major")
}

/// Adds the vector of each row's leaf to its margins.
pub(in crate::train) fn add_vectors(
    margins: &mut Array2<f32>,
    leaves: &[NodeId],
    vectors: &[Vec<f32>],
) {
    let (rows, outputs) = (part_rows(margins.dim()), margins.ncols());
    let parts = flat(margins).chunks_mut(rows * outputs).zip(leaves.chunks(rows));
    parallel::for_each(parts, |(margins, leaves)| {
        Simd::detect().run(
            #[inline(always)]
            || add_rows(margins, outputs, leaves, vectors),
        );
    });
}

#[inline(always)]
fn add_rows(margins: &mut [f32], outputs: usize, leaves: &[NodeId], vectors: &[Vec<f32>]) {
    unrolled!(outputs, {
        for (margins, &leaf) in margins.chunks_exact_mut(outputs).zip(leaves) {
            for (margin, value) in margins.iter_mut().zip(&vectors[leaf][..outputs]) {
                *margin += value;
            }
        }
    });
}

/// Adds the `pending` trees, and sets each row's projected pair: its gradients times the `signs`, and
/// its hessians, each summed. Returns a bound on each output's pairs.
pub(super) fn project(
    margins: &mut Array2<f32>,
    pending: &[Addition],
    gradients: &RowGradients<'_>,
    signs: &[f32],
    projected: &mut [Pair],
) -> Vec<Pair> {
    let (rows, outputs, tile_rows) = (part_rows(margins.dim()), signs.len(), gradients.tile_rows());
    let bound = gradients.bound();
    let first_bounds =
        || vec![bound.map_or_else(Pair::default, |b| Pair { grad: b, hess: b }); outputs];
    let parts = flat(margins).chunks_mut(rows * outputs).zip(projected.chunks_mut(rows));
    let bounds = parallel::map((0..).step_by(rows).zip(parts), |(first, (margins, projected))| {
        let (mut tile, mut bounds) = (Tile::default(), first_bounds());
        let tiles = margins.chunks_mut(tile_rows * outputs).zip(projected.chunks_mut(tile_rows));
        Simd::detect().run(
            #[inline(always)]
            || {
                for (first, (margins, projected)) in (first..).step_by(tile_rows).zip(tiles) {
                    for Addition { leaves, vectors } in pending {
                        add_rows(margins, outputs, &leaves[first..], vectors);
                    }
                    gradients.fill(first, first + tile_rows, margins, &mut tile);
                    project_tile(&tile, signs, projected);
                    for (grads, hessians) in tile.rows(outputs).take_while(|_| bound.is_none()) {
                        let pairs = grads.iter().zip(hessians);
                        raise(&mut bounds, pairs.map(|(&grad, &hess)| Pair { grad, hess }));
                    }
                }
            },
        );
        bounds
    });
    let mut all = first_bounds();
    bounds.for_each(|bounds| raise(&mut all, bounds));
    all
}

#[inline(always)]
fn project_tile(tile: &Tile, signs: &[f32], projected: &mut [Pair]) {
    let outputs = signs.len();
    unrolled!(outputs, {
        for (pair, (grads, hessians)) in projected.iter_mut().zip(tile.rows(outputs)) {
            pair.grad = sum_of(grads, &signs[..outputs], |grad, sign| grad * sign);
            pair.hess = sum_of(hessians, hessians, |hess, _| hess);
        }
    });
}

#[inline(always)]
fn raise(bounds: &mut [Pair], pairs: impl IntoIterator<Item = Pair>) {
    for (bound, pair) in bounds.iter_mut().zip(pairs) {
        *bound = Pair { grad: bound.grad.max(pair.grad.abs()), hess: bound.hess.max(pair.hess) };
    }
}

/// For each output, the units that make a gradient of 1 and a hessian of 1: powers of two, as large
/// as the sums allow. Even the sum of a billion rows leaves the largest of them 30 bits.
pub(super) struct Scales {
    grads: Vec<f32>,
    hessians: Vec<f32>,
}

impl Scales {
    /// `bounds` are this rank's, and `rows` those of all.
    pub(super) fn new(bounds: &[Pair], rows: usize, ranks: Ranks<'_>) -> Result<Self> {
        let mut all = bounds.to_vec();
        ranks.gather(bounds)?.chunks(bounds.len()).for_each(|own| raise(&mut all, own.to_vec()));
        let bits = ROW_BITS.min(TOTAL_BITS - rows.next_power_of_two().ilog2() as i32);
        let scale = |bound: f32| {
            let above = (bound.to_bits() >> 23) as i32 - F32_EXPONENT_BIAS + 1;
            let exponent = (bits - above).clamp(1 - F32_EXPONENT_BIAS, F32_EXPONENT_BIAS);
            f32::from_bits(((exponent + F32_EXPONENT_BIAS) as u32) << 23)
        };
        let (grads, hessians) = all.iter().map(|pair| (scale(pair.grad), scale(pair.hess))).unzip();
        Ok(Self { grads, hessians })
    }

    /// The gradient and the hessian that an output's units stand for.
    pub(super) fn of(&self, output: usize, sum: Sum) -> (f64, f64) {
        let (grad, hess) = (self.grads[output], self.hessians[output]);
        (sum.grad as f64 / f64::from(grad), sum.hess as f64 / f64::from(hess))
    }
}

/// The sums of this rank's rows in each of the leaves `ids`, by leaf and then by output.
pub(super) fn sum_by_leaf(
    margins: &Array2<f32>,
    gradients: &RowGradients<'_>,
    scales: &Scales,
    leaves: &[NodeId],
    ids: &[NodeId],
) -> Vec<Sum> {
    let (outputs, tile_rows) = (margins.ncols(), gradients.tile_rows());
    let nodes = ids.iter().max().map_or(0, |last| last + 1);
    let all = margins.as_slice().expect("margins are row-major");
    let mut firsts = Vec::from_iter((0..leaves.len()).step_by(tile_rows));
    if tile_rows == 1 {
        // Rows are long, so they can be read in any order, and one leaf's sums fill the cache.
        firsts.sort_by_key(|&row| leaves[row]);
    }
    let parts = firsts.chunks(part_rows(margins.dim()).div_ceil(tile_rows));
    let parts = parallel::map(parts, |firsts| {
        // By node: the gradients' units and then the hessians', once it has a row.
        let (mut tile, mut sums) = (Tile::default(), vec![Vec::new(); nodes]);
        Simd::detect().run(
            #[inline(always)]
            || {
                for (at, &first) in firsts.iter().enumerate() {
                    let end = leaves.len().min(first + tile_rows);
                    let next = firsts.get(at + 1).copied().unwrap_or(first);
                    gradients.fill(first, next, &all[first * outputs..end * outputs], &mut tile);
                    add_tile(&mut sums, &tile, &leaves[first..], scales);
                }
            },
        );
        sums
    });
    let mut totals = vec![Sum::default(); ids.len() * outputs];
    for part in parts {
        for (totals, &id) in totals.chunks_mut(outputs).zip(ids) {
            let (grads, hessians) = part[id].split_at(part[id].len() / 2);
            for (total, (&grad, &hess)) in totals.iter_mut().zip(grads.iter().zip(hessians)) {
                *total = *total + Sum { grad, hess };
            }
        }
    }
    totals
}

#[inline(always)]
fn add_tile(sums: &mut [Vec<i64>], tile: &Tile, leaves: &[NodeId], scales: &Scales) {
    let outputs = scales.grads.len();
    unrolled!(outputs, {
        for (&leaf, (grads, hessians)) in leaves.iter().zip(tile.rows(outputs)) {
            if sums[leaf].is_empty() {
                sums[leaf] = vec![0; 2 * outputs];
            }
            let (grad_sums, hess_sums) = sums[leaf][..2 * outputs].split_at_mut(outputs);
            add_units(grad_sums, grads, &scales.grads[..outputs]);
            add_units(hess_sums, hessians, &scales.hessians[..outputs]);
        }
    });
}

#[inline(always)]
fn add_units(sums: &mut [i64], values: &[f32], scales: &[f32]) {
    for (sum, (value, scale)) in sums.iter_mut().zip(values.iter().zip(scales)) {
        let units = (f64::from(value * scale) + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
        *sum = sum.wrapping_add(units.cast_signed());
    }
}
