//! Why rows do not make a task.

use boskage_tensor_core::TableError;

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
        "the offset {column:?} is too large: margins of its size move in steps of {step}, while \
         the label differs from it with a spread of only {spread:.2e}; subtract it from the label, \
         train on the difference without an offset, and add it to the predictions"
    )]
    CoarseOffset { column: String, step: f32, spread: f64 },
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
    #[error("the model knows no class {value:?}, only numbers from 0; give the labels as those")]
    UnnamedClasses { value: String },
    #[error("unknown labels {unknown}; the classes are {classes}")]
    UnknownLabels { unknown: String, classes: String },
}

impl From<ModelError> for TaskError {
    fn from(error: ModelError) -> Self {
        Self::Train(error.into())
    }
}

/// Counts the row that an error names as the input does.
pub(super) fn relocate(mut error: Error, input_row: impl Fn(usize) -> usize) -> Error {
    if let Error::BadFeature { row, .. }
    | Error::BadTarget { row, .. }
    | Error::MissingLabels { row, .. }
    | Error::OutOfOrder { row }
    | Error::Model(ModelError::Infinite { row, .. } | ModelError::BaseMargin { row }) =
        &mut error
    {
        *row = input_row(*row);
    }
    error
}
