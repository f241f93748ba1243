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
use rayon::prelude::*;

use crate::Features;
use crate::score::{Rows, flat, zeros};
use crate::{ModelError, Scorer};
pub use importance::Importance;
use path::ROWS;
use shap::Explainer;

impl Scorer<'_> {
    /// Exact TreeSHAP values: rows by outputs by features, and then the bias as one more feature.
    /// A row's values for an output sum to its margin. Two crossed features share the cross's value.
    ///
    /// # Errors
    /// As [`Scorer::predict`], and when the model has no covers.
    pub fn shap<'a>(&self, features: impl Into<Features<'a>>) -> Result<Array3<f32>, ModelError> {
        let features = features.into();
        let (rows, start) = (self.rows(features)?, self.start(features)?);
        let explainer = Explainer::new(self.model, self.trees()?)?;
        let (outputs, width) = (self.model.outputs(), self.model.schema().len() + 1);
        let mut values = zeros([rows.len(), outputs, width])?;
        rows.for_each_block(ROWS, flat(&mut values), |block, values| {
            let biases = explainer.biases(&start, block.clone());
            let credits = explainer.explain(&rows, block, None);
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
        features: impl Into<Features<'a>>,
    ) -> Result<Array4<f32>, ModelError> {
        let features = features.into();
        let (rows, start) = (self.rows(features)?, self.start(features)?);
        let explainer = Explainer::new(self.model, self.trees()?)?;
        let (outputs, width) = (self.model.outputs(), self.model.schema().len() + 1);
        let mut values = zeros([rows.len(), outputs, width, width])?;
        rows.for_each_block(ROWS, flat(&mut values), |block, squares| {
            let biases = explainer.biases(&start, block.clone());
            let credits = explainer.explain(&rows, block, Some(squares));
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
        features: impl Into<Features<'a>>,
    ) -> Result<Vec<f64>, ModelError> {
        /// Blocks explained side by side. Their totals are added in order, whatever the threads.
        const BLOCKS_AT_ONCE: usize = 256;
        let rows = self.rows(features.into())?;
        let explainer = Explainer::new(self.model, self.trees()?)?;
        rows.check(0..rows.len())?;
        let mut means = vec![0.0; self.model.schema().len()];
        let starts: Vec<usize> = (0..rows.len()).step_by(ROWS).collect();
        for starts in starts.chunks(BLOCKS_AT_ONCE) {
            let totals = starts.par_iter().map(|&start| block_totals(&explainer, &rows, start));
            for (feature, total) in totals.collect::<Vec<_>>().into_iter().flatten() {
                means[feature] += total / rows.len() as f64;
            }
        }
        Ok(means)
    }
}

fn block_totals(explainer: &Explainer<'_>, rows: &Rows<'_>, start: usize) -> Vec<(usize, f64)> {
    let block = start..rows.len().min(start + ROWS);
    explainer.explain(rows, block.clone(), None).absolute_totals(block.len())
}
