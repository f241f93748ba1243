//! Numbers for each row, as arrays or written as they are made.

use boskage_gbdt_core::model::Scorer;
use boskage_gbdt_core::{Features, Model, ModelError};
use ndarray::{Array, Array2, Array3, Array4, Axis, Dimension, IntoDimension, RemoveAxis};

use super::Scoring;
use crate::error::advice;
use crate::results::{ResultLayout, ResultValues, ResultWriter};
use crate::{Destination, Output, Result};

impl Scoring<'_> {
    /// The predictions, rows by outputs. Two classes have one output, the positive one's probability.
    ///
    /// # Errors
    /// When a row is broken or does not suit the model, or the work is cancelled.
    pub fn predictions(self) -> Result<Array2<f64>> {
        let shape = [0, self.model.outputs()];
        self.collect(shape, |scorer, rows| scorer.predict_f64(rows))
    }

    /// Each row's lower and upper bound, which enclose the share `level` of new labels.
    ///
    /// # Errors
    /// As [`predictions`](Self::predictions), and when the model has no intervals at that level.
    pub fn intervals(self, level: f64) -> Result<Array2<f64>> {
        self.check_level(level)?;
        self.collect([0, 2], |scorer, rows| Ok(scorer.predict_with_intervals(rows, level)?.1))
    }

    fn check_level(&self, level: f64) -> Result<()> {
        if !self.has_all_rounds {
            return Err(advice!(
                Options,
                "prediction intervals hold only for the whole model; leave {rounds} out",
                rounds
            ));
        }
        Ok(self.model.check_interval_level(level)?)
    }

    /// The raw scores before the link, rows by outputs.
    ///
    /// # Errors
    /// As [`predictions`](Self::predictions).
    pub fn margins(self) -> Result<Array2<f64>> {
        let shape = [0, self.model.outputs()];
        self.collect(shape, |scorer, rows| scorer.margins_f64(rows))
    }

    /// The leaf that each row reaches in each tree.
    ///
    /// # Errors
    /// As [`predictions`](Self::predictions).
    pub fn leaves(self) -> Result<Array2<u32>> {
        let shape = [0, self.model.trees().count()];
        self.collect(shape, |scorer, rows| scorer.leaves(rows))
    }

    /// SHAP values: rows by outputs by features, and then the bias as one more feature. The bias of
    /// labels that are far from zero is rounded here, but not in [`write`](Self::write).
    ///
    /// # Errors
    /// As [`predictions`](Self::predictions), and when the model has no covers.
    pub fn shap(self) -> Result<Array3<f32>> {
        let shape = [0, self.model.outputs(), self.model.schema().len() + 1];
        self.collect(shape, |scorer, rows| scorer.shap(rows))
    }

    /// SHAP interaction values: as [`shap`](Self::shap), with the last axis twice.
    ///
    /// # Errors
    /// As [`shap`](Self::shap).
    pub fn interactions(self) -> Result<Array4<f32>> {
        let terms = self.model.schema().len() + 1;
        let shape = [0, self.model.outputs(), terms, terms];
        self.collect(shape, |scorer, rows| scorer.interactions(rows))
    }

    /// Writes each row's results under named columns, in memory that does not grow with the rows.
    ///
    /// # Errors
    /// As [`shap`](Self::shap), and when writing fails. A file is then as it was.
    pub fn write(mut self, output: Output, destination: Destination<'_>) -> Result<()> {
        if let Output::Intervals(level) = output {
            self.check_level(level)?;
        }
        let layout = ResultLayout::new(&self.model, output);
        let width = layout.width();
        let needs_f64 = layout.needs_f64();
        let explains = matches!(output, Output::Shap | Output::Interactions);
        let origins = if needs_f64 && explains { self.take_label_origins()? } else { Vec::new() };
        let keep = self.options.keep.clone();
        let mut writer = ResultWriter::new(layout, destination, self.options.verbatim)?;
        if let Output::Top(most) = output {
            self.explain(most, |rows, all| writer.push(rows, ResultValues::Explanations(all)))?;
            return writer.finish(&keep);
        }
        let score = |scorer: Scorer<'_>, rows: Features<'_>| -> Result<ResultValues, ModelError> {
            let values = match output {
                Output::Predictions if needs_f64 => {
                    return Ok(ResultValues::F64(flat(scorer.predict_f64(rows)?)));
                }
                Output::Margins if needs_f64 => {
                    return Ok(ResultValues::F64(flat(scorer.margins_f64(rows)?)));
                }
                Output::Intervals(level) => {
                    let (predictions, ends) = scorer.predict_with_intervals(rows, level)?;
                    let both = flat(ndarray::concatenate![Axis(1), predictions, ends]);
                    if needs_f64 {
                        return Ok(ResultValues::F64(both));
                    }
                    both.into_iter().map(|value| value as f32).collect()
                }
                Output::Predictions | Output::Top(_) => flat(scorer.predict(rows)?),
                Output::Margins => flat(scorer.margins(rows)?),
                Output::Leaves => flat(scorer.leaves(rows)?.mapv(|leaf| leaf as f32)),
                Output::Shap => flat(scorer.shap(rows)?),
                Output::Interactions => flat(scorer.interactions(rows)?),
            };
            Ok(if needs_f64 {
                with_origins(&values, width, &origins)
            } else {
                ResultValues::F32(values)
            })
        };
        self.score(width, score, |rows, values| writer.push(rows, values))?;
        writer.finish(&keep)
    }

    /// Takes the label origins out of the model, so that they can be added to its `f32` bias in `f64`.
    /// There are none to add if an offset replaces them.
    fn take_label_origins(&mut self) -> Result<Vec<f64>> {
        let mut parts = self.model.parts().clone();
        let origins = std::mem::take(&mut parts.label_origins);
        let has_offset = self.options.roles.offset.is_some() || parts.columns.offset.is_some();
        let are_replaced = has_offset && !parts.adds_intercept_to_offset;
        self.model = Model::new(parts)?;
        Ok(if are_replaced { Vec::new() } else { origins })
    }

    /// Joins the batches' results, starting from an array of this shape with no rows.
    fn collect<T: Clone + Default, D: RemoveAxis>(
        self,
        empty: impl IntoDimension<Dim = D>,
        score: impl Fn(Scorer<'_>, Features<'_>) -> Result<Array<T, D>, ModelError>,
    ) -> Result<Array<T, D>> {
        let mut all = Array::<T, D>::default(empty.into_dimension());
        let width = all.shape()[1..].iter().product();
        self.score(width, score, |_, batch| {
            all.append(Axis(0), batch.view()).expect("every row has the model's shape");
            Ok(())
        })?;
        Ok(all)
    }
}

/// Rows of `width` SHAP values, with each output's origin added to its bias, which is its last value.
fn with_origins(values: &[f32], width: usize, origins: &[f64]) -> ResultValues {
    let mut values = Vec::from_iter(values.iter().copied().map(f64::from));
    let terms = width / origins.len().max(1);
    for (output, origin) in values.chunks_mut(terms).zip(origins.iter().cycle()) {
        output[terms - 1] += origin;
    }
    ResultValues::F64(values)
}

fn flat<T: Clone, D: Dimension>(array: Array<T, D>) -> Vec<T> {
    array.as_standard_layout().into_owned().into_raw_vec_and_offset().0
}
