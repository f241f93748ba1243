//! Which rows a tree learns from, and their quantization.

use cubecl::prelude::*;

use super::formulas::*;
use super::gradients::unpack;
use super::records::*;
use super::route::{TURNS, first_turn, list_tile};

/// A [`RowSampling`] in registers.
#[derive(CubeType, Clone, Copy)]
pub struct Sampler {
    grad_scale: f32,
    hess_scale: f32,
    sample: usize,
    key: u32,
    threshold: f32,
    hess_factor: f32,
}

/// Reads the [`RowSampling`] at the start of `sampling`.
#[cube]
pub fn sampler(sampling: &Array<usize>) -> Sampler {
    Sampler {
        grad_scale: read_f32(sampling, RowSampling::GRAD_SCALE),
        hess_scale: read_f32(sampling, RowSampling::HESS_SCALE),
        sample: sampling[RowSampling::SAMPLE],
        key: sampling[RowSampling::KEY] as u32,
        threshold: read_f32(sampling, RowSampling::THRESHOLD),
        hess_factor: read_f32(sampling, RowSampling::HESS_FACTOR),
    }
}

#[cube]
fn is_kept(sampler: &Sampler, pair: u64, global_row: usize) -> bool {
    let (grad, hess) = unpack(pair);
    let mut chance = sampler.threshold;
    if sampler.sample == BY_GRADIENT {
        chance = keep_chance(grad, hess, sampler.hess_factor, sampler.threshold);
    }
    sampler.sample == EVERY_ROW || row_draw(sampler.key, global_row as u32) < chance
}

/// A kept row's gradient and hessian in units, not yet truncated.
#[cube]
pub fn units(sampler: &Sampler, pair: u64) -> (f32, f32) {
    let (given_grad, given_hess) = unpack(pair);
    let mut grad = given_grad;
    let mut hess = given_hess;
    if sampler.sample == BY_GRADIENT {
        let chance = keep_chance(grad, hess, sampler.hess_factor, sampler.threshold);
        grad = quotient(grad, chance);
        hess = quotient(hess, chance);
    }
    (grad_units(grad, sampler.grad_scale), hess_units(hess, sampler.hess_scale))
}

/// Adds the kept rows' units to the sampling's total. `sampling` and `total` are the same buffer.
#[cube]
pub fn sum_sample(
    pairs: &Array<u64>,
    sampling: &Array<usize>,
    total: &mut Array<Atomic<u64>>,
    rows: usize,
    first_row: usize,
) {
    let sampler = sampler(sampling);
    let mut grads = 0i64;
    let mut hessians = 0i64;
    for row in range_stepped(first_item(), rows, item_stride()) {
        let pair = pairs[row];
        if is_kept(&sampler, pair, first_row + row) {
            let (grad, hess) = units(&sampler, pair);
            grads += grad as i64;
            hessians += hess as i64;
        }
    }
    let (grad, hess) = (plane_sum(grads), plane_sum(hessians));
    if UNIT_POS_PLANE < 2 {
        let part = select(UNIT_POS_PLANE == 0, grad, hess);
        total[RowSampling::TOTAL / 2 + UNIT_POS_PLANE as usize].fetch_add(u64::reinterpret(part));
    }
}

/// Lists the kept rows as the left child of the division at `division` in `sampling`.
#[cube]
pub fn list_sample(
    pairs: &Array<u64>,
    sampling: &Array<usize>,
    counts: &mut Array<Atomic<u32>>,
    order: &mut Array<usize>,
    division: usize,
    first_row: usize,
) {
    let sampler = sampler(sampling);
    let len = sampling[division + Division::ROWS];
    let tile = CUBE_POS_X as usize;
    let mut rows = Array::<usize>::new(TURNS);
    let mut lefts = 0u64;
    #[unroll]
    for turn in 0..TURNS {
        let row = first_turn(tile) + turn * PLANE_DIM as usize;
        let kept = is_kept(&sampler, pairs[min(row, len - 1)], first_row + row) && row < len;
        rows[turn] = row;
        lefts |= select(kept, comptime!(1u64 << (8 * turn)), 0u64);
    }
    list_tile(sampling, counts, order, division, tile, &rows, lefts);
}
