//! Why rows do not make a task.

use boskage_tensor_core::{CollectiveError, TableError};

use super::Scheme;
use super::labels::MAX_CLASSES;
use crate::{Error, ModelError};

/// Why a task was refused or failed. Rows count from 0, as they stand in the input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum TaskError {
    #[error("no column is named as the label")]
    NoLabel,
    #[error("column {name:?} has two roles; give it one")]
    TwoRoles { name: String },
    #[error("the sparse matrix has no column {name:?} that can be dropped or given a role")]
    Sparse { name: String },
    #[error("there are no labelled rows")]
    NoRows,
    #[error("row {row}, column {column:?}: {fault}")]
    Cell { row: usize, column: String, fault: CellFault },
    #[error("every label in {column:?} is {class:?}; there must be two classes or more to learn")]
    OneClass { column: String, class: String },
    #[error("the objective needs {expected} classes, but {column:?} has {found}: {shown}")]
    ClassCount { column: String, expected: usize, found: usize, shown: String },
    #[error(
        "{column:?} has {found} different values, which looks more like ids than classes; choose \
         another label, or set objective=multi:softprob for up to {MAX_CLASSES} classes"
    )]
    TooManyClasses { column: String, found: usize },
    #[error(
        "the offset {column:?} cannot be used with numbers this large: margins move in steps of \
         {step}, while the label differs from it with a spread of only {spread:.2e}; subtract it \
         from the label, train on the difference without an offset, and add it to the predictions"
    )]
    CoarseOffset { column: String, step: f32, spread: f64 },
    #[error("an exposure and an offset cannot be combined; give only one of them")]
    ExposureAndOffset,
    #[error(
        "an exposure needs an objective with a log link, which {objective} lacks; use \
         count:poisson, reg:tweedie or reg:gamma"
    )]
    ExposureObjective { objective: &'static str },
    #[error("a fit on the log scale needs {needs}")]
    LogLabel { needs: &'static str },
    #[error(
        "a threshold needs a model that predicts one probability, which {objective} does not do \
         for these labels"
    )]
    NoProbability { objective: &'static str },
    #[error(
        "the threshold {rule} is chosen on held-out rows, and there are none; hold some out, or \
         give the threshold as a number"
    )]
    ThresholdNeedsRows { rule: String },
    #[error(
        "no threshold gives {rule} on the held-out rows; lower the target, or give the threshold \
         as a number"
    )]
    NoSuchThreshold { rule: String },
    #[error(
        "the last metric guides training, and actual_over_expected is not a loss; put another \
         metric last"
    )]
    RatioGuides,
    #[error("a positive class can be chosen only for one label with two classes")]
    NotTwoClasses,
    #[error("there is no class {name:?}; the classes are {shown}")]
    NoSuchClass { name: String, shown: String },
    #[error("the share of rows to hold out must lie between 0 and 1, not at {share}")]
    Share { share: f64 },
    #[error("a split {scheme} needs {needs}")]
    Scheme { scheme: Scheme, needs: &'static str },
    #[error("there are too few rows, groups or times to divide into {parts} parts")]
    TooFewToSplit { parts: usize },
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Train(#[from] Error),
}

/// What is wrong with a label, weight, offset, group or time.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum CellFault {
    #[error("the value is missing; fill it in or remove the row")]
    Missing,
    #[error("{value:?} is not a number; correct it or leave the cell empty")]
    NotANumber { value: String },
    #[error(
        "the exposure is {value}, but must be above 0; give the exposure itself and not its \
         logarithm, or remove the row"
    )]
    Exposure { value: f32 },
    #[error(
        "the model knows no class {value:?}, because its classes have no names; give the labels \
         as class numbers from 0"
    )]
    UnnamedClasses { value: String },
    #[error("unknown labels {unknown}; the classes are {classes}")]
    UnknownLabels { unknown: String, classes: String },
}

impl From<ModelError> for TaskError {
    fn from(error: ModelError) -> Self {
        Self::Train(error.into())
    }
}

impl From<CollectiveError> for TaskError {
    fn from(error: CollectiveError) -> Self {
        Self::Train(error.into())
    }
}

impl TaskError {
    /// The error of an input whose rows are numbered from `first`.
    pub(super) fn counted_from(self, first: usize) -> Self {
        match self {
            Self::Cell { row, column, fault } => Self::Cell { row: first + row, column, fault },
            Self::Train(error) => Self::Train(relocate(error, |row| first + row)),
            other => other,
        }
    }
}

/// Counts the row that an error names as the input does.
pub(super) fn relocate(mut error: Error, input_row: impl Fn(usize) -> usize) -> Error {
    if let Error::BadFeature { row, .. }
    | Error::BadTarget { row, .. }
    | Error::MissingLabels { row, .. }
    | Error::OutOfOrder { row }
    | Error::Model(ModelError::Infinite { row, .. } | ModelError::BaseMargin { row })
    | Error::Model(ModelError::Exposure { row }) = &mut error
    {
        *row = input_row(*row);
    }
    error
}
