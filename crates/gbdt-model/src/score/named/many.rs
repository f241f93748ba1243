//! Many rows that are given by name. They are encoded one by one, and then scored as a batch.

use ndarray::{Array, Array2, Array3, Axis, RemoveAxis};
use serde::Serialize;

use super::{RowScorer, serialize};
use crate::score::{InputRows, flat, zeros};
use crate::{ModelError, Scorer};

/// The most feature values that are encoded at a time.
const BATCH_VALUES: usize = 1 << 22;

impl RowScorer {
    /// As [`RowScorer::predict`], rows by outputs. With many rows it is several times as fast.
    ///
    /// # Errors
    /// As [`RowScorer::predict`].
    pub fn predict_many(&self, rows: &[impl Serialize]) -> Result<Array2<f64>, ModelError> {
        self.in_batches(rows, |scorer, rows| scorer.score_f64(rows, None, self.link))
    }

    /// The ends that [`RowScorer::predict_with_interval`] gives, rows by 2.
    ///
    /// # Errors
    /// As that.
    pub fn intervals(
        &self,
        rows: &[impl Serialize],
        level: f64,
    ) -> Result<Array2<f64>, ModelError> {
        self.check_intervals(level)?;
        self.in_batches(rows, |scorer, rows| Ok(scorer.intervals_of(rows, None, level)?.1))
    }

    /// As [`Scorer::shap`], for structs or maps as [`RowScorer::predict`] takes them. Each call first
    /// prepares the trees, so give it many rows at once.
    ///
    /// # Errors
    /// As those two.
    pub fn shap(&self, rows: &[impl Serialize]) -> Result<Array3<f32>, ModelError> {
        self.in_batches(rows, |scorer, rows| scorer.shap_of(rows, None))
    }

    fn in_batches<T: Clone, D: RemoveAxis>(
        &self,
        rows: &[impl Serialize],
        score: impl Fn(&Scorer<'_>, &InputRows<'_>) -> Result<Array<T, D>, ModelError>,
    ) -> Result<Array<T, D>, ModelError> {
        let parts = self.model.parts();
        let width = parts.schema.len();
        let batch_rows = BATCH_VALUES.div_ceil(width.max(1));
        let score_from = |first_row: usize| {
            let rows = &rows[first_row..rows.len().min(first_row + batch_rows)];
            let mut features = zeros([rows.len(), width])?;
            let mut base_margins = Array2::zeros((rows.len(), 1));
            for (at, row) in rows.iter().enumerate() {
                let features = &mut flat(&mut features)[at * width..][..width];
                let offset = self.read(&|sink| serialize::feed(row, sink), features);
                if let Some(cell) = offset.map_err(|fault| fault.in_row(first_row + at))? {
                    base_margins[[at, 0]] = parts.columns.base_margin(cell);
                }
            }
            let base_margins = parts.columns.offset.is_some().then(|| base_margins.view());
            let scorer =
                Scorer { rounds: self.rounds, base_margins, first_row, ..self.model.scorer() };
            score(&scorer, &InputRows::of_features(&scorer, features.view()))
        };
        let mut all = score_from(0)?;
        for first_row in (batch_rows..rows.len()).step_by(batch_rows) {
            all.append(Axis(0), score_from(first_row)?.view()).expect("rows have one shape");
        }
        Ok(all)
    }
}
