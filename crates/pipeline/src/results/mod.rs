//! Results for each row: what they hold, what their columns are called, and how they are written.

mod layout;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};

pub(crate) use layout::ResultLayout;
use serde::Serialize;
pub(crate) use writer::{ResultValues, ResultWriter};

use crate::error::advice;
use crate::outputs::{self, has_extension};
use crate::{Error, ErrorKind, Result, data};

/// What to give for each row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Output {
    /// The predicted values, or the class and each class's probability.
    Predictions,
    /// The predicted values, and the bounds of a prediction interval at this level, such as 0.9.
    Intervals(f64),
    /// The raw scores, before the link function.
    Margins,
    /// The leaf that the row reaches in each tree.
    Leaves,
    /// Each feature's SHAP value, and then the bias.
    Shap,
    /// A SHAP value for each pair of features.
    Interactions,
    /// The predictions, and this many features with the largest SHAP values.
    Top(usize),
}

/// One row's prediction, and the features that contributed most to it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// One for each output.
    pub predictions: Vec<f64>,
    /// The number of the predicted class, if the model is a classifier.
    pub class: Option<usize>,
    /// The largest first. They explain the predicted class of a multiclass model, and otherwise each
    /// output in turn.
    pub reasons: Vec<Reason>,
}

/// One feature's contribution to a row's margin.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// The output that it contributes to.
    pub output: usize,
    /// The feature's name.
    pub feature: String,
    /// The row's value of it as text, which is empty if it is missing.
    pub value: String,
    /// Its SHAP value.
    pub shap: f32,
}

/// Where results go.
pub enum Destination<'a> {
    /// An array if the name ends in `.npy`, Parquet for `.parquet` or `.pq`, and otherwise CSV. It
    /// appears only when it is complete.
    File(&'a Path),
    /// CSV.
    Writer(&'a mut dyn Write),
}

impl Destination<'_> {
    /// Checks a file for results that are to have the columns of `keep` too.
    ///
    /// # Errors
    /// As [`outputs::check`], and when the extension is that of another format.
    pub fn check<'p>(
        target: &Path,
        keep: &[String],
        inputs: impl IntoIterator<Item = &'p PathBuf>,
    ) -> Result<()> {
        const OTHERS: &str = "arrow feather orc avro json jsonl ndjson tsv xls xlsx ods \
            html htm xml pkl h5 bsk ubj onnx gz zip zst bz2 xz";
        let is_other = OTHERS.split_whitespace().any(|end| has_extension(target, end));
        if has_extension(target, "npy") {
            if !keep.is_empty() {
                return Err(advice!(
                    Options,
                    "{keep} needs CSV or Parquet output; an array holds only the results",
                    keep
                ));
            }
        } else if is_other || data::is_array(target) {
            let name = target.display();
            let message = format!(
                "cannot write {name}: results are CSV, .parquet or .npy; change the extension"
            );
            return Err(Error::new(ErrorKind::Options, message));
        }
        outputs::check(target, inputs)
    }
}
