//! Understanding a model: SHAP values, importance and a dump of each tree.

mod dump;
mod importance;
mod pairs;
mod path;
mod quadrature;
mod shap;
#[cfg(test)]
mod tests;
mod tour;

use ndarray::{Array3, Array4};

use crate::score::{InputRows, flat, zeros};
use crate::{IntoFeatures, ModelError, Scorer, Table, parallel};
pub use importance::Importance;
use path::ROWS;
use shap::Explainer;

impl Scorer<'_> {
    /// Exact TreeSHAP values: rows by outputs by features, and then the bias as one more feature.
    /// A row's values for an output sum to its margin. A derived feature's value goes to its inputs.
    ///
    /// # Errors
    /// As [`Scorer::predict`], and when the model has no covers.
    pub fn shap<'a>(&self, features: impl IntoFeatures<'a>) -> Result<Array3<f32>, ModelError> {
        let given = features.into_given()?;
        self.shap_of(&InputRows::new(self, &given)?, given.table())
    }

    /// The rows' table, if any, may hold the offset.
    pub(crate) fn shap_of(
        &self,
        rows: &InputRows<'_>,
        table: Option<&Table>,
    ) -> Result<Array3<f32>, ModelError> {
        let start = self.start(rows.len(), table)?;
        let explainer = Explainer::new(rows.model, self.trees()?)?;
        let (outputs, width) = (self.model.outputs(), self.model.schema().len() + 1);
        let mut values = zeros([rows.len(), outputs, width])?;
        rows.for_each_block(ROWS, flat(&mut values), |block, values| {
            let biases = explainer.biases(&start, block);
            let credits = explainer.explain(block, None);
            for (at, (values, bias)) in values.chunks_mut(width).zip(biases).enumerate() {
                for (feature, value) in credits.of(at / outputs, at % outputs) {
                    values[feature] = value;
                }
                values[width - 1] = bias;
            }
        })?;
        Ok(values)
    }

    /// SHAP interaction values: for each row and output, a symmetric square whose rows sum to
    /// [`Scorer::shap`]'s values. Main effects are on its diagonal, and the bias in its last corner.
    ///
    /// # Errors
    /// As [`Scorer::shap`].
    pub fn interactions<'a>(
        &self,
        features: impl IntoFeatures<'a>,
    ) -> Result<Array4<f32>, ModelError> {
        let given = features.into_given()?;
        let rows = InputRows::new(self, &given)?;
        let start = self.start(rows.len(), given.table())?;
        let explainer = Explainer::new(rows.model, self.trees()?)?;
        let (outputs, width) = (self.model.outputs(), self.model.schema().len() + 1);
        let mut values = zeros([rows.len(), outputs, width, width])?;
        rows.for_each_block(ROWS, flat(&mut values), |block, squares| {
            let biases = explainer.biases(&start, block);
            let credits = explainer.explain(block, Some(squares));
            for (at, (square, bias)) in squares.chunks_mut(width * width).zip(biases).enumerate() {
                for (feature, value) in credits.of(at / outputs, at % outputs) {
                    let line = &mut square[feature * width..][..width];
                    line[feature] = value - line.iter().sum::<f32>();
                }
                square[width * width - 1] = bias;
            }
        })?;
        Ok(values)
    }

    /// Each feature's mean absolute SHAP value over the rows, summed over the outputs. It needs no
    /// memory for the rows' own values.
    ///
    /// # Errors
    /// As [`Scorer::shap`].
    pub fn mean_abs_shap<'a>(
        &self,
        features: impl IntoFeatures<'a>,
    ) -> Result<Vec<f64>, ModelError> {
        /// Blocks explained side by side. Their totals are added in order, whatever the threads.
        const BLOCKS_AT_ONCE: usize = 256;
        let given = features.into_given()?;
        let rows = InputRows::new(self, &given)?;
        let explainer = Explainer::new(rows.model, self.trees()?)?;
        let mut means = vec![0.0; self.model.schema().len()];
        let starts: Vec<usize> = (0..rows.len()).step_by(ROWS).collect();
        let block_totals = |&start: &usize| {
            let block = rows.block(start..rows.len().min(start + ROWS));
            block.map(|block| explainer.explain(&block, None).absolute_totals(block.len()))
        };
        for starts in starts.chunks(BLOCKS_AT_ONCE) {
            for totals in parallel::map(starts, block_totals) {
                for (feature, total) in totals? {
                    means[feature] += total / rows.len() as f64;
                }
            }
        }
        Ok(means)
    }
}
