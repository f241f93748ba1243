//! What can go wrong with a model.

use std::io;
use std::path::PathBuf;

use crate::{CellError, TableError};

/// A model that cannot be built, read or written, or rows that it cannot score.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum ModelError {
    #[error("cannot read {}", .path.display())]
    Read { path: PathBuf, source: io::Error },
    #[cfg(feature = "save")]
    #[error(transparent)]
    Write(boskage_tensor_core::atomic::WriteError),
    #[error("cannot load the model {}", .path.display())]
    Load { path: PathBuf, source: Box<ModelError> },
    #[error("this is not a Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model{hint}")]
    UnknownFormat { hint: &'static str },
    #[error(
        "this is not a Boskage model; one of XGBoost or LightGBM must first be converted to .bsk"
    )]
    NotNative,
    #[error(
        "the file has format version {found}, but this release reads only up to {supported}; \
         upgrade Boskage"
    )]
    Version { found: u32, supported: u32 },
    #[error("the {format} model file is damaged: {reason}")]
    Damaged { format: &'static str, reason: String },
    #[error("{what} is not supported")]
    Unsupported { what: String },
    #[error(
        "XGBoost's format cannot hold the model's {} crossed columns ({}); to export it, train with \
         max_crosses=0",
        .crosses.len(),
        .crosses.join(", ")
    )]
    Crossed { crosses: Vec<String> },
    #[error("XGBoost's format cannot hold the derived features {}", first_of(.features, 3))]
    Derived { features: Vec<String> },
    #[error("ONNX cannot hold the free text of {}", first_of(.columns, 3))]
    OnnxText { columns: Vec<String> },
    #[error("cannot export the column {column:?}: {reason}")]
    Export { column: String, reason: &'static str },
    #[error("the model is inconsistent: {reason}")]
    Inconsistent { reason: String },
    #[error("the model is malformed: tree {tree}, node {node}: {fault}")]
    Tree { tree: usize, node: usize, fault: TreeFault },

    #[error("the model expects {expected} features, but the input has {found}")]
    FeatureCount { expected: usize, found: usize },
    #[error("row {row} has {found} values, but the first row has {expected}")]
    RaggedRows { row: usize, expected: usize, found: usize },
    #[error("the row lacks the column {column:?}; for a missing value, give it as null or None")]
    AbsentCell { column: String },
    #[error("column {column:?}: cannot read {value}: {fault}")]
    Cell { column: String, value: String, fault: CellError },
    #[error("the model reads the text of {column:?}; give it a table or rows by name, not numbers")]
    NeedsText { column: String },
    #[error("row {row}: {fault}")]
    InRow { row: usize, fault: Box<ModelError> },
    #[error("cannot read the row: {reason}")]
    Row { reason: String },
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(
        "row {row}, column {column:?}: the value is infinite or beyond 3.4e38; use a smaller \
         number or leave it missing"
    )]
    Infinite { row: usize, column: String },
    #[error("rounds {start}..{end} were asked for, but the model has {rounds}")]
    Rounds { start: usize, end: usize, rounds: usize },
    #[error("the {what} should have the shape {expected:?}, not {found:?}")]
    Shape { what: &'static str, expected: [usize; 2], found: [usize; 2] },
    #[error("row {row}: the base margin (offset) is missing or infinite")]
    BaseMargin { row: usize },
    #[error("the model was trained with the offset {column:?}; give that column or base margins")]
    NeedsOffset { column: String },
    #[error("the model was trained with the exposure {column:?}; give that column")]
    NeedsExposure { column: String },
    #[error("row {row}: the exposure must be a number above 0")]
    Exposure { row: usize },
    #[error("{reason}")]
    Threshold { reason: String },
    #[error("the model cannot give intervals: {reason}")]
    NoIntervals { reason: &'static str },
    #[error(
        "the model cannot give intervals: they are calibrated on held-out rows, and it has no \
         record of any; train it again with some rows held out"
    )]
    NothingHeldOut,
    #[error("an interval cannot have the level {level}: {}", match .highest {
        Some(highest) => {
            format!("the held-out rows support a level of {} at most", (highest * 1e3 + 1e-6).floor() / 1e3)
        }
        None => "give a share between 0 and 1, such as 0.9".to_owned(),
    })]
    Level { level: f64, highest: Option<f64> },
    #[error(
        "the model holds no summary of its training columns to compare with; imported models, \
         those of release 0.1 and those of free text alone have none"
    )]
    NoSummaries,
    #[error("SHAP values need each node's cover, which this model's file did not hold")]
    NoCover,
    #[error("a result of shape {shape:?} does not fit in memory; give fewer rows at a time")]
    TooLarge { shape: Vec<usize> },
    #[error(transparent)]
    Accelerator(Box<dyn std::error::Error + Send + Sync>),
}

impl ModelError {
    /// The same error, for a single row that has this number among several.
    #[must_use]
    pub fn in_row(self, row: usize) -> Self {
        match self {
            Self::Infinite { column, .. } => Self::Infinite { row, column },
            Self::BaseMargin { .. } => Self::BaseMargin { row },
            Self::Exposure { .. } => Self::Exposure { row },
            Self::AbsentCell { .. } | Self::Cell { .. } | Self::Row { .. } => {
                Self::InRow { row, fault: Box::new(self) }
            }
            other => other,
        }
    }
}

/// What is wrong with a node of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum TreeFault {
    #[error("the tree has no nodes")]
    Empty,
    #[error("it adds to output {output}, but the model has {outputs}")]
    Output { output: usize, outputs: usize },
    #[error("its leaves are vectors, but not of one value for each of {outputs} outputs")]
    Vector { outputs: usize },
    #[error("its child is node {child}, but the tree has {nodes} nodes")]
    Child { child: usize, nodes: usize },
    #[error("its child, node {child}, is reached twice: the nodes form a cycle or share a child")]
    Cycle { child: usize },
    #[error("no path from the root leads to this split")]
    Unreachable,
    #[error("it splits on feature {feature}, but the model has {features}")]
    Feature { feature: usize, features: usize },
    #[error("it lists categories that feature {feature} does not have")]
    Categories { feature: usize },
    #[error("its threshold, value or cover is not a finite number")]
    NotFinite,
}

/// The names, cut short if there are many.
pub(crate) fn listed(names: &[String]) -> String {
    first_of(names, 20)
}

/// At most so many of the names, and a count of the rest.
pub(crate) fn first_of(names: &[String], most: usize) -> String {
    let shown = names[..names.len().min(most)].join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}
