//! Counts and amounts that are each for a length of time or a size: the row's exposure.

use boskage_tensor_core::CollectiveError;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::math::{exp, ln};

use super::input::Column;
use super::{Task, TaskError, labels};
use crate::Objective;
use crate::model::Link;

/// Beside zeros, whole numbers that are typically this large are amounts of money, not counts.
const LARGE_COUNT: f64 = 50.0;

/// Poisson for counts, Tweedie for amounts that can be zero, and else gamma.
pub(super) fn objective(label: &Column, ranks: Ranks<'_>) -> Result<Objective, TaskError> {
    let (mut zeros, mut small, mut large, mut are_whole) = (0, 0, 0, true);
    for value in labels::encode(label, None)?.filter(|value| !value.is_nan()) {
        are_whole &= value.fract() == 0.0;
        match value {
            ..=0.0 => zeros += 1,
            ..LARGE_COUNT => small += 1,
            _ => large += 1,
        }
    }
    let [zeros, small, large] = ranks.counts([zeros, small, large])?;
    Ok(match (ranks.all(are_whole)?, zeros) {
        (true, _) if zeros <= large / 10 || small >= large => Objective::Poisson,
        (_, 0) => Objective::Gamma,
        _ => Objective::Tweedie { variance_power: 1.5 },
    })
}

/// Only with a log link does a prediction grow in proportion to the exposure.
pub(super) fn check_objective(objective: &Objective) -> Result<(), TaskError> {
    match objective.link() {
        Link::Exp => Ok(()),
        _ => Err(TaskError::ExposureObjective { objective: objective.name() }),
    }
}

impl Task<'_> {
    /// Whether the offset is likely an exposure that was not logged: under a log link, the labels
    /// are clearly closer to a multiple of the offset than to a multiple of its exponential.
    pub fn has_unlogged_offset(&self) -> bool {
        // A job that has stopped says so at its next call.
        self.offset_fits_as_exposure().unwrap_or(false)
    }

    fn offset_fits_as_exposure(&self) -> Result<bool, CollectiveError> {
        const MOST_ROWS: usize = 1 << 16;
        /// The gain in quasi-likelihood that counts as clear.
        const CLEAR_GAIN: f64 = 2.0;
        let targets = self.dataset.targets();
        let is_mean = matches!(
            self.objective,
            Objective::Poisson | Objective::Gamma | Objective::Tweedie { .. }
        );
        let is_offset = is_mean && !self.columns().offset_is_exposure;
        let Some(offsets) = targets.base_margins().filter(|_| is_offset) else { return Ok(false) };
        if !self.ranks.all(offsets.iter().all(|&offset| offset > 0.0))? {
            return Ok(false);
        }
        let rows = self.span.among((0..self.rows()).step_by(self.rows().div_ceil(MOST_ROWS)));
        let pair = |row| [targets.labels()[[row, 0]], offsets[[row, 0]]].map(f64::from);
        let pairs = self.ranks.gather(&Vec::from_iter(rows.map(pair)))?;
        let sum =
            |term: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&[y, o]| term(y, o)).sum::<f64>();

        let (total, largest) = (sum(&|y, _| y), pairs.iter().fold(0.0, |most, p| p[1].max(most)));
        let rate = total / sum(&|_, offset| offset);
        let as_exposure = sum(&|y, offset| y * ln(rate * offset));
        let level = ln(total / sum(&|_, offset| exp(offset - largest))) - largest;
        let as_margin = sum(&|y, offset| y * (level + offset));
        let pearson = sum(&|y, offset| (y - rate * offset) * (y - rate * offset) / (rate * offset));
        Ok(as_exposure - as_margin > CLEAR_GAIN * pearson / pairs.len() as f64)
    }
}
