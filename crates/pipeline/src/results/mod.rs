//! Numbers for each row: what they are called, and how they are written.

mod layout;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};

pub(crate) use layout::ResultLayout;
pub(crate) use writer::{ResultValues, ResultWriter};

use crate::outputs::{self, has_extension};
use crate::setting::option;
use crate::{Error, ErrorKind, Result, data};

/// What to give for each row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Output {
    /// The predicted amounts, or the class and each class's probability.
    Predictions,
    /// The predicted amounts, and the ends of an interval that covers this share of new labels.
    Intervals(f64),
    /// The raw scores, before the link.
    Margins,
    /// The leaf that the row reaches in each tree.
    Leaves,
    /// Each feature's SHAP value, and then the bias.
    Shap,
    /// A SHAP value for each pair of features.
    Interactions,
    /// The predictions, and this many features that moved them most, with their values.
    Top(usize),
}

/// Where results go.
pub enum Destination<'a> {
    /// An array if the name ends in `.npy`, Parquet for `.parquet` or `.pq`, and otherwise CSV. It
    /// appears only when it is whole.
    File(&'a Path),
    /// CSV.
    Writer(&'a mut dyn Write),
}

impl Destination<'_> {
    /// Checks a file for results that are to have the columns of `keep` too.
    ///
    /// # Errors
    /// As [`outputs::check`], and when the name promises another format than those.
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
                return Err(Error::advising(ErrorKind::Options, |spell| {
                    let keep = option(spell, "keep");
                    format!("{keep} needs CSV or Parquet output; an array holds only the results")
                }));
            }
        } else if is_other || data::is_array(target) {
            let name = target.display();
            let message =
                format!("cannot write {name}: results are CSV, .parquet or .npy; name the file so");
            return Err(Error::new(ErrorKind::Options, message));
        }
        outputs::check(target, inputs)
    }
}
