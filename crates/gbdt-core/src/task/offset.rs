//! Refuses an offset where `f32` margins are too coarse for what is left to learn. Centring takes
//! away the constant between label and offset, but not the size of the offset itself.

use boskage_tensor_core::collective::Ranks;

use super::input::Column;
use super::{Plan, Task, TaskError, labels};
use crate::train::centring;
use crate::{Objective, Params};

/// Each tree's sum is rounded to a step, and its leaves are a small part of the spread.
const LEAST_STEPS_IN_SPREAD: f64 = 64.0;

/// Fewer rows can lie close together by chance.
const LEAST_ROWS: f64 = 8.0;

/// A spread above this is not put down to the rounding of the columns themselves.
const MOST_ROUNDING_NOISE: f64 = 1e-3;

/// The step of margins, beside a spread that it would blur.
#[derive(Clone, Copy, Debug)]
pub(super) struct Coarseness {
    step: f32,
    spread: f64,
}

impl Coarseness {
    fn refusal(self, column: String) -> TaskError {
        TaskError::CoarseOffset { column, step: self.step, spread: self.spread }
    }
}

/// Refuses an offset that is too large. Returns the coarseness that only centring avoids, if any.
pub(super) fn check_precision(
    label: &Column,
    offset: &Column,
    objective: &Objective,
    ranks: Ranks<'_>,
) -> Result<Option<Coarseness>, TaskError> {
    // The other losses have margins on another scale than their labels.
    if !centring::is_shift_equivariant(objective) {
        return Ok(None);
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
    let step_at = |size: f64| (size as f32).next_up() - size as f32;

    // A label that is the offset plus a constant differs from it by rounding alone.
    let noise = match label.is_exact() && offset.is_exact() {
        true => 8.0 * f64::EPSILON * label_size,
        false => f64::from(step_at(label_size)).min(MOST_ROUNDING_NOISE),
    };
    let coarseness = |step: f32| {
        let is_blurred = spread > noise && spread < LEAST_STEPS_IN_SPREAD * f64::from(step);
        (rows >= LEAST_ROWS && is_blurred).then_some(Coarseness { step, spread })
    };
    match coarseness(step_at(size)) {
        Some(coarseness) => Err(coarseness.refusal(offset.name.clone())),
        None => Ok(coarseness(step_at(label_size))),
    }
}

impl Task<'_> {
    /// Refuses a training that would not centre labels which lie far from their offsets.
    pub(super) fn check_centring(&self, params: &Params, plan: &Plan<'_>) -> Result<(), TaskError> {
        let is_centred = match plan.continuing {
            Some(model) => !model.parts().label_origins.is_empty(),
            None => params.settings.scale_free && params.settings.fixed_base_score().is_none(),
        };
        match self.unless_centred.zip(self.columns().offset.clone()) {
            Some((coarseness, column)) if !is_centred || plan.objective.is_some() => {
                Err(coarseness.refusal(column))
            }
            _ => Ok(()),
        }
    }
}
