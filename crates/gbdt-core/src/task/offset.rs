//! Refuses an offset where `f32` margins are too coarse for what is left to learn. Labels are
//! centred only without an offset.

use boskage_tensor_core::collective::Ranks;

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
    ranks: Ranks<'_>,
) -> Result<(), TaskError> {
    use Objective::{AbsoluteError, PseudoHuber, Quantile, SquaredError};
    // The other losses have margins on another scale than their labels.
    if !matches!(objective, SquaredError | AbsoluteError | PseudoHuber { .. } | Quantile { .. }) {
        return Ok(());
    }
    let pairs = || {
        let pairs = labels::encode(label, None).ok().zip(labels::encode(offset, None).ok());
        let pairs = pairs.into_iter().flat_map(|(labels, offsets)| labels.zip(offsets));
        pairs.map(|(label, offset)| (label - offset, offset)).filter(|(gap, _)| gap.is_finite())
    };
    let rows = ranks.count(pairs().count())? as f64;
    let mean = ranks.sum(pairs().map(|(gap, _)| gap))? / rows;
    let spread = f64::sqrt(ranks.sum(pairs().map(|(gap, _)| (gap - mean).powi(2)))? / rows);
    let size = f64::sqrt(ranks.sum(pairs().map(|(_, offset)| offset * offset))? / rows);

    let label_size = size + mean.abs();
    let step = (label_size as f32).next_up() - label_size as f32;

    // A label that is the offset plus a constant differs from it by rounding alone.
    let noise = match label.is_exact() && offset.is_exact() {
        true => 8.0 * f64::EPSILON * label_size,
        false => f64::from(step).min(MOST_ROUNDING_NOISE),
    };
    if rows >= LEAST_ROWS && spread > noise && spread < LEAST_STEPS_IN_SPREAD * f64::from(step) {
        return Err(TaskError::CoarseOffset { column: offset.name.clone(), step, spread });
    }
    Ok(())
}
