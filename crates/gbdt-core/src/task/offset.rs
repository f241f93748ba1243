//! Refuses an offset so large that `f32` margins would lose what there is to learn beside it.

use super::input::Column;
use super::{TaskError, labels};
use crate::Objective;

/// Each tree's sum is rounded to a step, and its leaves are a small part of the spread.
const LEAST_STEPS_IN_SPREAD: f64 = 64.0;

/// Fewer rows can lie close together by chance.
const LEAST_ROWS: f64 = 8.0;

/// A spread above this is not put down to the rounding of the columns themselves.
const MOST_ROUNDING_NOISE: f64 = 1e-3;

pub(super) fn check_precision(
    label: &Column,
    offset: &Column,
    objective: &Objective,
) -> Result<(), TaskError> {
    use Objective::{AbsoluteError, PseudoHuber, Quantile, SquaredError};
    // The other losses have margins on another scale than their labels.
    if !matches!(objective, SquaredError | AbsoluteError | PseudoHuber { .. } | Quantile { .. }) {
        return Ok(());
    }
    let pairs = labels::encode(label, None).ok().zip(labels::encode(offset, None).ok());
    let pairs = pairs.into_iter().flat_map(|(labels, offsets)| labels.zip(offsets));
    let mut rows = 0.0;
    let mut mean = 0.0;
    let mut squared_deviations = 0.0;
    let mut squared_offsets = 0.0;
    for (label, offset) in pairs.filter(|(label, offset)| (label - offset).is_finite()) {
        let deviation = label - offset - mean;
        rows += 1.0;
        mean += deviation / rows;
        squared_deviations += deviation * (label - offset - mean);
        squared_offsets += offset * offset;
    }
    let spread = f64::sqrt(squared_deviations / rows);
    let size = f64::sqrt(squared_offsets / rows);
    let step_at = |size: f64| (size as f32).next_up() - size as f32;
    let step = step_at(size);
    let label_size = size + mean.abs();

    // A label that is the offset plus a constant differs from it by rounding alone.
    let noise = match label.is_exact() && offset.is_exact() {
        true => 8.0 * f64::EPSILON * label_size,
        false => f64::from(step_at(label_size)).min(MOST_ROUNDING_NOISE),
    };
    if rows >= LEAST_ROWS && spread > noise && spread < LEAST_STEPS_IN_SPREAD * f64::from(step) {
        return Err(TaskError::CoarseOffset { column: offset.name.clone(), step, spread });
    }
    Ok(())
}
