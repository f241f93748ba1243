//! What can go wrong.

use boskage_tensor_core::CollectiveError;

/// Input or settings that a metric refused. Its state is as it was before the call.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    #[error("there are {predictions} rows of predictions but {labels} rows of labels")]
    Rows { predictions: usize, labels: usize },
    #[error("there are {weights} weights for {rows} rows; give one for each row or each query")]
    Weights { weights: usize, rows: usize },
    #[error("query sizes must be positive and add up to the {rows} rows")]
    Groups { rows: usize },
    #[error("this metric scores queries; give the size of each query's group of rows")]
    NeedsGroups,
    #[error("a row has {predictions} predictions and {labels} labels, but needs {expected}")]
    Columns { predictions: usize, labels: usize, expected: String },
    #[error(
        "predictions of shape {predictions:?} with classes on axis {axis} do not fit labels of \
         shape {labels:?}; the labels have the same shape without that axis"
    )]
    ClassAxis { axis: usize, predictions: Vec<usize>, labels: Vec<usize> },
    #[error(
        "predictions of shape {predictions:?} cannot be paired with labels of shape {labels:?}; \
         put their axes in the same order"
    )]
    Shapes { predictions: Vec<usize>, labels: Vec<usize> },
    #[error(
        "the labels have fractions and the predictions have none, so they look swapped; \
         predictions come first, and `Batch::predictions(..).labels(..)` skips this check"
    )]
    Swapped,
    /// `row` counts from 0.
    #[error("the {what} at row index {row} is {value}, but must be {expected}")]
    Value { what: &'static str, row: usize, value: f64, expected: String },
    #[error("{name} is {value}, but must be {expected}")]
    Setting { name: &'static str, value: String, expected: &'static str },
    #[error("metrics merge only if their kinds, settings and numbers of columns are the same")]
    Mismatch,
    #[error("there is no metric {name:?}; {advice}")]
    UnknownMetric { name: String, advice: String },
    #[error(
        "cannot read the threshold {text:?}; give a probability such as 0.2, a metric of decisions \
         such as f1, f2, mcc or balanced_accuracy, or a goal such as precision@0.8 or recall@0.9"
    )]
    BadThreshold { text: String },
    #[error("cannot read the metric {text:?}; write it like {example}")]
    BadArgument { text: String, example: &'static str },
    #[error("there is no reduction {name:?}; use sum, mean, cat, min, max or none")]
    UnknownReduction { name: String },
    #[error("the name {name:?} is taken; choose another")]
    DuplicateName { name: String },
    #[error("state {name:?} {problem}")]
    State { name: String, problem: &'static str },
    #[error("the metric was saved in format {found}, but this release reads {supported}; upgrade")]
    Version { found: u32, supported: u32 },
    #[error("cannot save or restore the metric: {reason}")]
    Stored { reason: String },
    #[error("rank {rank} could not score its rows: {reason}")]
    OtherRank { rank: usize, reason: String },
    #[error(transparent)]
    Collective(#[from] CollectiveError),
    /// For a metric of your own to refuse its input.
    #[error("{0}")]
    Custom(String),
}

/// Checks a constructor's argument.
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    value: impl std::fmt::Debug,
    expected: &'static str,
) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { name, value: format!("{value:?}"), expected }) }
}

pub(crate) fn mismatch_unless(fits: bool) -> Result<(), Error> {
    if fits { Ok(()) } else { Err(Error::Mismatch) }
}
