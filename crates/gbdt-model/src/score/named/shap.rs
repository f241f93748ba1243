//! SHAP values of rows that are given by name.

use ndarray::{Array2, Array3};
use serde::Serialize;

use super::{RowScorer, serialize};
use crate::score::{InputRows, flat, zeros};
use crate::{ModelError, Scorer};

impl RowScorer {
    /// As [`Scorer::shap`], for structs or maps as [`RowScorer::predict`] takes them. Each call first
    /// prepares the trees, so give it many rows at once.
    ///
    /// # Errors
    /// As those two.
    pub fn shap(&self, rows: &[impl Serialize]) -> Result<Array3<f32>, ModelError> {
        let parts = self.model.parts();
        let mut features = zeros([rows.len(), parts.schema.len()])?;
        let mut base_margins = Array2::zeros((rows.len(), 1));
        let places = flat(&mut features).chunks_mut(parts.schema.len().max(1));
        for (at, (row, features)) in rows.iter().zip(places).enumerate() {
            let offset = self.read(&|sink| serialize::feed(row, sink), features);
            if let Some(cell) = offset.map_err(|fault| fault.in_row(at))? {
                base_margins[[at, 0]] = parts.columns.base_margin(cell);
            }
        }
        let base_margins = parts.columns.offset.is_some().then(|| base_margins.view());
        let scorer = Scorer { rounds: self.rounds, base_margins, ..self.model.scorer() };
        scorer.shap_of(&InputRows::of_features(&self.model, features.view()), None)
    }
}
