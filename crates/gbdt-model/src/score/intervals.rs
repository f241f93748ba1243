//! Prediction intervals for many rows.

use ndarray::Array2;

use super::{InputRows, Scorer, flat, walker, zeros};
use crate::{Intervals, IntoFeatures, Model, ModelError, Table};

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
        let given = features.into_given()?;
        self.intervals_of(&InputRows::new(self, &given)?, given.table(), level)
    }

    pub(super) fn intervals_of(
        &self,
        rows: &InputRows<'_>,
        table: Option<&Table>,
        level: f64,
    ) -> Result<(Array2<f64>, Array2<f64>), ModelError> {
        let (parts, intervals) = (self.model.parts(), self.intervals(level)?);
        let mut predictions = self.score_f64(rows, table, parts.link)?;
        let (all, outputs) = (&*flat(&mut predictions), self.model.outputs());
        let of_row = |row: usize| &all[row * outputs..][..outputs];

        let spread = self.model.spread(intervals).scorer();
        let width = spread.model.width();
        let mut features = zeros([rows.len(), width])?;
        rows.for_each_block(walker::BLOCK, flat(&mut features), |block, features| {
            block.for_each_row(|row, inputs| {
                let features = &mut features[row * width..][..width];
                intervals.spread_features(parts, inputs, of_row(block.rows.start + row), features);
            });
        })?;
        let features = InputRows::of_features(&spread, features.view());
        let log_spreads =
            spread.sum_leaves(&features, &spread.start(rows.len(), None)?, &|_| {})?;

        let mut ends = zeros([rows.len(), 2])?;
        for (row, ends) in flat(&mut ends).as_chunks_mut().0.iter_mut().enumerate() {
            *ends = intervals.around(parts, of_row(row), log_spreads[[row, 0]], level);
        }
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
