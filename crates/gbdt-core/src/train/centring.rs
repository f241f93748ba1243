//! Centring of labels that lie far from zero.
//!
//! Margins are `f32`, which near 5,400,000 moves in steps of a half, so small leaves would add
//! nothing. Training then counts labels and margins from an origin, which the model adds in `f64`.

use boskage_tensor_core::collective::Ranks;
use ndarray::Array2;

use super::intercepts;
use crate::data::sampled_rows;
use crate::{Model, Objective, Result, Targets};

/// Labels are centred once they lie this many times their spread from zero. A step of `f32` is then
/// 2^-13 of the spread, which is about the size of a late round's leaves.
const FAR: f64 = 1024.0;
/// The rows that a median or a spread is estimated from.
pub(super) const MEDIAN_ROWS: usize = 1024;

/// Whether moving the labels moves the best margins by just as much.
pub(crate) fn is_shift_equivariant(objective: &Objective) -> bool {
    use Objective::{AbsoluteError, PseudoHuber, Quantile, SquaredError};
    matches!(objective, SquaredError | PseudoHuber { .. } | AbsoluteError | Quantile { .. })
}

/// An origin for each output, or none if no label column needs one. An origin is the median of a
/// sample of labels, less any offsets, that is the same on any number of ranks.
pub(super) fn choose_origins(
    targets: &Targets<'_>,
    outputs: usize,
    ranks: Ranks<'_>,
) -> Result<Vec<f64>> {
    let (mut origins, offsets) = (Vec::new(), intercepts::offsets(targets, outputs)?);
    for column in 0..targets.labels().ncols() {
        let offset = |row| offsets.map_or(0.0, |offsets| f64::from(offsets[[row, column]]));
        let label = |row| targets.exact_label(row, column) - offset(row);
        let sample = targets.sorted_sample(|span| sampled_rows(span, MEDIAN_ROWS), label, ranks)?;
        origins.push(origin(&sample).unwrap_or(0.0));
    }
    if origins.iter().all(|&origin| origin == 0.0) {
        return Ok(Vec::new());
    }
    // Quantiles have several outputs for one column.
    origins.resize(outputs, origins[0]);
    Ok(origins)
}

fn origin(sorted: &[f64]) -> Option<f64> {
    let last = sorted.len().checked_sub(1)?;
    let median = sorted[last / 2];
    // Quartiles ignore a few stray labels, but coincide when most labels are equal.
    let spreads = [last / 4, last / 64, 0].map(|tail| sorted[last - tail] - sorted[tail]);
    let spread = spreads.into_iter().find(|&spread| spread > 0.0)?;
    (median.abs() > FAR * spread).then_some(median)
}

/// Turns margins that count from the origins into those that count from zero.
pub(crate) fn add_origins(margins: &mut Array2<f32>, origins: &[f64]) {
    for (mut column, origin) in margins.columns_mut().into_iter().zip(origins) {
        column.mapv_inplace(|margin| (origin + f64::from(margin)) as f32);
    }
}

/// The model whose margins count from its origins, as they did in training.
pub(crate) fn without_origins(model: &Model) -> Result<Model> {
    if model.parts().label_origins.is_empty() {
        return Ok(model.clone());
    }
    let mut parts = model.parts().clone();
    parts.label_origins.clear();
    Ok(Model::new(parts)?)
}

/// The model that only adds its trees to the base margins that it is given.
pub(crate) fn trees_alone(model: &Model) -> Result<Model> {
    if !model.parts().adds_intercept_to_offset {
        return without_origins(model);
    }
    let mut parts = without_origins(model)?.into_parts();
    parts.adds_intercept_to_offset = false;
    Ok(Model::new(parts)?)
}
