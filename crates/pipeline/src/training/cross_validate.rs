//! Cross-validation, with the rows that its predictions belong to.

use boskage_gbdt_core::task::{CrossValidation, Scheme};
use ndarray::Array2;

use super::load::Loader;
use super::{Overview, TrainOptions};
use crate::data::Rows;
use crate::results::{Layout, ResultWriter};
use crate::setting::option;
use crate::{Context, Data, Destination, Error, ErrorKind, Output, Result};

/// The outcome of [`cross_validate`].
#[non_exhaustive]
pub struct CrossValidated {
    /// Each fold's model and scores.
    pub validation: CrossValidation,
    /// What was read, and what was learnt from it.
    pub overview: Overview,
    /// How the rows were divided.
    pub split: Scheme,
    rows: Rows,
}

/// Trains as [`train`](crate::train) would on all folds but one, and scores that one, for each fold.
/// The columns of `keep` are copied into CSV results as they were typed.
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
        return Err(Error::advising(ErrorKind::Options, move |spell| {
            format!("cross-validation does not take {}; leave it out", option(spell, name))
        }));
    }
    let loaded = Loader { options, context }.load(data.into(), keep)?;
    let task = loaded.task(&options.params, None, context)?;
    let validation = task.cross_validate(&options.params, &options.plan(context), folds);
    let validation = validation.map_err(|error| loaded.locate(error))?;
    context.check_cancelled()?;
    Ok(CrossValidated {
        validation,
        overview: Overview::new(&task, &loaded.roles)?,
        split: options.split.unwrap_or_else(|| task.scheme()),
        rows: loaded.rows.clone(),
    })
}

impl CrossValidated {
    /// Each row's out-of-fold prediction; NaN where no fold scored it.
    pub fn predictions(&self) -> Array2<f64> {
        self.validation.predictions(self.rows.len()).mapv(f64::from)
    }

    /// Writes the [predictions](Self::predictions) under named columns.
    ///
    /// # Errors
    /// When writing fails. A file is then as it was.
    pub fn write(&self, destination: Destination<'_>) -> Result<()> {
        let layout = Layout::new(&self.validation.folds[0].model, Output::Predictions);
        let mut writer = ResultWriter::new(layout, destination)?;
        writer
            .push(&self.rows, self.validation.predictions(self.rows.len()).into_iter().collect())?;
        writer.finish(&[])
    }
}
