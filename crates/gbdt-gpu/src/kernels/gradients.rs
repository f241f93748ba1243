//! Each row's gradient and hessian. A page's margins and labels are stored column by column.

use cubecl::prelude::*;

use super::formulas::*;
use super::records::{first_item, item_stride};

// Where pairs come from.
pub const GIVEN: usize = 0;
pub const SQUARED_ERROR: usize = 1;
pub const SQUARED_LOG_ERROR: usize = 2;
pub const PSEUDO_HUBER: usize = 3;
pub const QUANTILE: usize = 4;
pub const LOGISTIC: usize = 5;
pub const HINGE: usize = 6;
pub const POISSON: usize = 7;
pub const TWEEDIE: usize = 8;
pub const SCALE_FREE_LOG_ERROR: usize = 9;
pub const SCALE_FREE_HUBER: usize = 10;
pub const SOFTMAX: usize = 11;

/// Two floats travel as one word, which one load fetches.
#[cube]
fn pack(low: f32, high: f32) -> u64 {
    to_bits(low) as u64 | (to_bits(high) as u64) << 32u64
}

#[cube]
pub fn unpack(pair: u64) -> (f32, f32) {
    (from_bits(pair as u32), from_bits((pair >> 32u64) as u32))
}

/// Sets each row's `top` and `total` for a round of softmax.
#[cube]
pub fn softmax_norms(margins: &Array<f32>, norms: &mut Array<u64>, rows: usize, outputs: usize) {
    for row in range_stepped(first_item(), rows, item_stride()) {
        let mut top = margins[row];
        for output in 1..outputs {
            top = larger(top, margins[output * rows + row]);
        }
        let mut total = 0.0f32;
        for output in 0..outputs {
            total += exp(margins[output * rows + row] - top);
        }
        norms[row] = pack(top, total);
    }
}

/// Sets the pairs of one output, and raises the first two words of `summary` to their largest
/// magnitudes. `setting` holds the bits of the loss's parameter.
#[cube]
pub fn gradients(
    margins: &Array<f32>,
    labels: &Array<f32>,
    weights: &Array<f32>,
    norms: &Array<u64>,
    pairs: &mut Array<u64>,
    summary: &mut Array<Atomic<u32>>,
    rows: usize,
    output: usize,
    label_column: usize,
    weighted: usize,
    setting: usize,
    #[comptime] source: usize,
) {
    let setting = from_bits(setting as u32);
    let mut largest_grad = 0u32;
    let mut largest_hess = 0u32;
    for row in range_stepped(first_item(), rows, item_stride()) {
        if comptime!(source != GIVEN) {
            let margin = margins[output * rows + row];
            let label = labels[label_column * rows + row];
            let mut pair = if comptime!(source == SOFTMAX) {
                let (top, total) = unpack(norms[row]);
                packed(softmax(margin, label == output as f32, top, total))
            } else {
                loss(margin, label, setting, source)
            };
            if weighted != 0 {
                let (grad, hess) = unpack(pair);
                pair = pack(grad * weights[row], hess * weights[row]);
            }
            pairs[row] = pair;
        }
        let pair = pairs[row];
        largest_grad = max(largest_grad, pair as u32 & 0x7fff_ffffu32);
        largest_hess = max(largest_hess, (pair >> 32u64) as u32 & 0x7fff_ffffu32);
    }
    let (grad, hess) = (plane_max(largest_grad), plane_max(largest_hess));
    if UNIT_POS_PLANE < 2 {
        summary[UNIT_POS_PLANE as usize].fetch_max(select(UNIT_POS_PLANE == 0, grad, hess));
    }
}

#[cube]
fn packed(pair: (f32, f32)) -> u64 {
    let (grad, hess) = pair;
    pack(grad, hess)
}

#[cube]
fn loss(margin: f32, label: f32, setting: f32, #[comptime] source: usize) -> u64 {
    if comptime!(source == SQUARED_ERROR) {
        packed(squared_error(margin, label))
    } else if comptime!(source == SQUARED_LOG_ERROR) {
        packed(squared_log_error(margin, label))
    } else if comptime!(source == PSEUDO_HUBER) {
        packed(pseudo_huber(margin, label, setting))
    } else if comptime!(source == SCALE_FREE_LOG_ERROR) {
        packed(scale_free_log_error(margin, label))
    } else if comptime!(source == SCALE_FREE_HUBER) {
        packed(scale_free_huber(margin, label, setting))
    } else if comptime!(source == QUANTILE) {
        packed(quantile(margin, label, setting))
    } else if comptime!(source == LOGISTIC) {
        packed(logistic(margin, label))
    } else if comptime!(source == HINGE) {
        packed(hinge(margin, label))
    } else if comptime!(source == POISSON) {
        packed(poisson(margin, label, setting))
    } else {
        packed(tweedie(margin, label, setting))
    }
}

/// Copies the pairs of `count` probe rows into `summary`, from its pair `start` on.
#[cube]
pub fn probe(
    pairs: &Array<u64>,
    probes: &Array<usize>,
    summary: &mut Array<u64>,
    start: usize,
    count: usize,
) {
    for index in range_stepped(first_item(), count, item_stride()) {
        summary[start + index] = pairs[probes[index]];
    }
}
