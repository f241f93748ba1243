//! Prediction intervals for many rows.

use ndarray::Array2;

use super::{InputRows, Scorer, flat, walker, zeros};
use crate::{Intervals, IntoFeatures, Model, ModelError};

impl Model {
    /// Rows by 2: a lower and an upper end, between which the share `level` of new labels lie.
    ///
    /// # Errors
    /// As [`Model::predict`] and [`Model::check_interval_level`].
    pub fn predict_intervals<'a>(
        &self,
        features: impl IntoFeatures<'a>,
        level: f64,
    ) -> Result<Array2<f64>, ModelError> {
        Ok(self.scorer().predict_with_intervals(features, level)?.1)
    }
}

impl<'m> Scorer<'m> {
    /// What [`Scorer::predict_f64`] gives, and what [`Model::predict_intervals`] does.
    ///
    /// # Errors
    /// As those, and when only some rounds are used.
    pub fn predict_with_intervals<'a>(
        &self,
        features: impl IntoFeatures<'a>,
        level: f64,
    ) -> Result<(Array2<f64>, Array2<f64>), ModelError> {
        let intervals = self.intervals(level)?;
        let given = features.into_given()?;
        let mut predictions = self.score_f64(&given, self.model.parts().link)?;
        let rows = InputRows::new(self, &given)?;
        let mut ends = zeros([rows.len(), 2])?;
        let outputs = self.model.outputs();
        let all = &*flat(&mut predictions);
        rows.for_each_block(walker::BLOCK, flat(&mut ends), |block, ends| {
            block.for_each_row(|row, inputs| {
                let own = &all[(block.rows.start + row) * outputs..][..outputs];
                let around = intervals.around(block.parts, inputs, own, level);
                ends[2 * row..][..2].copy_from_slice(&around);
            });
        })?;
        Ok((predictions, ends))
    }

    pub(super) fn intervals(&self, level: f64) -> Result<&'m Intervals, ModelError> {
        let intervals = self.model.intervals_at(level)?;
        match self.rounds == (0, self.model.rounds()) {
            true => Ok(intervals),
            false => Err(ModelError::NoIntervals { reason: "they hold only for all its rounds" }),
        }
    }
}
