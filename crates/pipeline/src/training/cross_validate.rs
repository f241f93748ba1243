//! Cross-validation, with the rows that its predictions belong to.

use boskage_gbdt_core::task::{CrossValidation, Task};
use ndarray::Array2;

use super::load::Loader;
use super::{Overview, TrainOptions};
use crate::data::DataRows;
use crate::error::advice;
use crate::results::{ResultLayout, ResultValues, ResultWriter};
use crate::setting::option;
use crate::{Context, Data, Destination, Note, Output, Result, scorer_for};

/// The outcome of [`cross_validate`].
#[non_exhaustive]
pub struct CrossValidated {
    /// Each fold's model and scores.
    pub validation: CrossValidation,
    /// The size of the data and the kind of task.
    pub overview: Overview,
    /// Each row's out-of-fold prediction; NaN where no fold scored it.
    pub predictions: Array2<f64>,
    rows: DataRows,
}

/// Trains as [`train`](crate::train) would on all folds but one, and scores that one, for each fold.
/// The raw text of the columns of `keep` is copied into the written predictions.
///
/// # Errors
/// As [`train`](crate::train), and when an option has no meaning for folds.
pub fn cross_validate(
    data: impl Into<Data>,
    options: &TrainOptions,
    folds: usize,
    keep: &[String],
    context: &Context<'_>,
) -> Result<CrossValidated> {
    let for_one_model = [
        ("valid", options.valid.is_some()),
        ("continue_from", options.continue_from.is_some()),
        ("memory_limit", options.memory_limit.is_some()),
        ("checkpoint", options.checkpoint.is_some()),
    ];
    if let Some((name, _)) = for_one_model.into_iter().find(|&(_, is_set)| is_set) {
        return Err(advice!(
            Options,
            "cross-validation does not take {it}; leave it out",
            it = option(name)
        ));
    }
    let params = options.params_for_format()?;
    let loaded = Loader { options, context }.load(data.into(), keep)?;
    let task = loaded.task(&params, None, context)?;
    let validation = task.cross_validate(&params, &options.plan(context), folds);
    let validation = validation.map_err(|error| loaded.locate(error))?;
    context.check_cancelled()?;
    let note = options.threshold.as_ref().and(Note::on_threshold(&validation.folds[0].model));
    note.into_iter().for_each(|note| context.note(note));
    Ok(CrossValidated {
        predictions: out_of_fold(&task, &validation, loaded.data.rows.len())?,
        overview: Overview::new(&task, &loaded.roles, &validation.folds[0].model)?,
        validation,
        rows: loaded.data.rows.clone(),
    })
}

/// The folds' predictions, made again in `f64` where the labels are far from zero.
fn out_of_fold(task: &Task<'_>, validation: &CrossValidation, rows: usize) -> Result<Array2<f64>> {
    let mut all = validation.predictions(rows).mapv(f64::from);
    let mut task_row = vec![0; rows];
    (0..task.rows()).for_each(|row| task_row[task.input_row(row)] = row);
    let needs_f64 = |model| ResultLayout::new(model, Output::Predictions).needs_f64();
    for fold in validation.folds.iter().filter(|fold| needs_f64(&fold.model)) {
        let scored = task.take(&Vec::from_iter(fold.rows.iter().map(|&row| task_row[row])))?;
        let predictions =
            scorer_for(&fold.model, &scored).predict_f64(scored.dataset().features())?;
        for (&row, predictions) in fold.rows.iter().zip(predictions.outer_iter()) {
            all.row_mut(row).assign(&predictions);
        }
    }
    Ok(all)
}

impl CrossValidated {
    /// Writes the [predictions](Self::predictions) under named columns.
    ///
    /// # Errors
    /// When writing fails. A file is then as it was.
    pub fn write(&self, destination: Destination<'_>) -> Result<()> {
        let layout = ResultLayout::new(&self.validation.folds[0].model, Output::Predictions);
        let predictions = self.predictions.iter().copied();
        let values = match layout.needs_f64() {
            true => ResultValues::F64(predictions.collect()),
            false if self.validation.folds[0].model.parts().threshold.is_some() => {
                // Each fold may have chosen a threshold of its own.
                let mut classes = vec![0; self.predictions.nrows()];
                for fold in &self.validation.folds {
                    for (&row, &own) in fold.rows.iter().zip(&fold.predictions) {
                        classes[row] = fold.model.class_of(&[own]);
                    }
                }
                ResultValues::WithClasses(predictions.map(|value| value as f32).collect(), classes)
            }
            false => ResultValues::F32(predictions.map(|value| value as f32).collect()),
        };
        let mut writer = ResultWriter::new(layout, destination, false)?;
        writer.push(&self.rows, values)?;
        writer.finish(&[])
    }
}
