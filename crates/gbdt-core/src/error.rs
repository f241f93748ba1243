//! Why training was refused or failed.

use std::io;
use std::path::PathBuf;

use boskage_tensor_core::batch::SourceError;
use boskage_tensor_core::{CollectiveError, TableError};

use crate::model::ModelError;

/// The result of anything in training that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error of a user's own objective, metric or callback, or of a device.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why training was refused or failed. Rows count from 0, within the rank's own data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("there is no parameter {name:?}; the nearest is {nearest:?}")]
    UnknownParam { name: String, nearest: &'static str },
    #[error("there is no parameter {name:?} here; {advice}")]
    ForeignParam {
        name: String,
        advice: &'static str,
        /// The training option that takes its place, for a front end to name in its own spelling.
        option: Option<&'static str>,
    },
    #[error("{name} would change nothing: it needs {needs}")]
    Idle { name: &'static str, needs: String },
    #[error("{name} cannot be {value}: expected {expected}")]
    BadParam { name: &'static str, value: String, expected: String },
    #[error("there are {rows} rows of features, but {found} of {what}")]
    Length { what: &'static str, rows: usize, found: usize },
    #[error("expected {expected} columns of {what}, but there are {found}")]
    Width { what: &'static str, expected: usize, found: usize },
    #[error("there are no feature columns to learn from")]
    NoFeatures,
    #[error("there is no feature {name:?}")]
    NoSuchFeature { name: String },
    #[error("feature {feature:?} is {value} in row {row}: expected {expected}")]
    BadFeature { feature: String, row: usize, value: f32, expected: &'static str },
    #[error("the {what} of row {row} is {value}: expected {expected}")]
    BadTarget { what: &'static str, row: usize, value: f32, expected: String },
    #[error("{count} labels are missing, the first in row {row}; fill them in or drop those rows")]
    MissingLabels { count: usize, row: usize },
    #[error("every row has weight 0; give some a positive weight")]
    NoWeight,
    #[error("ranking needs query groups; say which rows belong to one query")]
    NeedsGroups,
    #[error(
        "the objective is custom, but no loss function was given; give one, or choose a built-in \
         objective"
    )]
    NoLoss,
    #[error("cannot continue from the model: {reason}")]
    CannotContinue { reason: String },
    #[error("features cannot be derived from sparse rows; give a table or an array")]
    SparseStatistics,
    #[error("{column:?} cannot be read as text {reason}")]
    UnreadText { column: String, reason: &'static str },
    #[error("in the metric {name:?}")]
    CustomMetric { name: String, source: BoxError },
    #[error("in the custom objective")]
    CustomObjective { source: BoxError },
    #[error("in the callback")]
    Callback { source: BoxError },
    #[error(
        "an earlier round failed midway, so this session cannot go on; continue training from its \
         model"
    )]
    BrokenSession,
    #[error("these rows were binned for another training set; bin them again for this one")]
    OtherCuts,
    #[error("training was cancelled")]
    Cancelled,
    #[error("early stopping needs an evaluation set and a metric to watch")]
    NothingToWatch,
    #[error("in evaluation set {name:?}")]
    EvalSet { name: String, source: Box<Error> },
    #[error(
        "the gradients overflowed in round {round}; rescale the labels or weights, or lower eta"
    )]
    Diverged { round: usize },
    #[error(
        "the task's objective is {task}, but the parameters say {params}; give `Task::new` the \
         same objective"
    )]
    ObjectiveClash { task: String, params: String },
    #[error(
        "rank {rank} has different rows from rank 0; give every rank all the rows, or mark each \
         rank's own rows with `Input::share_of`"
    )]
    PartialTask { rank: usize },
    #[error("the parameters ask for a GPU, but the trainer was not given one")]
    NoGpu,
    #[error(
        "rank {rank} has different settings or columns from rank 0; all ranks need the same ones"
    )]
    RanksDisagree { rank: usize },
    #[error(
        "a memory limit of {limit} MB is too small for these rows; {needed} MB would do{}",
        if *.suits_any_trees { "" } else { ", unless the model grows very large" }
    )]
    MemoryLimit { limit: usize, needed: usize, suits_any_trees: bool },
    #[error(
        "a memory limit of {limit} MB is too small for these trees; {needed} MB would do for \
         {rounds} rounds, or grow smaller ones"
    )]
    TreesOutgrowLimit { limit: usize, needed: usize, rounds: usize },
    #[error(
        "this device needs {needed} MB to load the rows; raise the memory limit or use the CPU"
    )]
    CannotPage { needed: usize },
    #[error("cannot write the cache in {}; make room there, or choose another folder", .folder.display())]
    CacheWrite { folder: PathBuf, source: io::Error },
    #[error("the cache in {} is damaged; check that disk", .folder.display())]
    CacheRead { folder: PathBuf, source: io::Error },
    #[error("the data changed while it was being read; train on a copy that nothing writes to")]
    SourceChanged,
    #[error(
        "row {row} is out of order, and streamed rows cannot be reordered; keep each group's rows \
         together"
    )]
    OutOfOrder { row: usize },
    #[error("cannot use the checkpoint {}", .path.display())]
    Checkpoint { path: PathBuf, source: BoxError },
    #[error(transparent)]
    Source(SourceError),
    #[error("cannot start the worker threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(transparent)]
    Device(BoxError),
    #[error(transparent)]
    Collective(#[from] CollectiveError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Metric(#[from] boskage_metrics::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl Error {
    pub(crate) fn bad_param(
        name: &'static str,
        value: impl ToString,
        expected: impl Into<String>,
    ) -> Self {
        Self::BadParam { name, value: value.to_string(), expected: expected.into() }
    }
}
