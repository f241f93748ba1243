#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]

// What goes in.
mod context;
mod data;
pub use context::{Context, Gpu};
pub use data::{ColumnSource, Data, ReadOptions, RoleOptions};

// The work.
mod info;
mod scoring;
mod training;
pub use info::{HeldOutInfo, InputInfo, ModelInfo, Recipe};
pub use scoring::{
    Breakdown, EvalOptions, Evaluation, FeatureImportance, ScoreOptions, Scoring, Segment,
    exact_labels, importance, scorer_for, segments, select_rounds,
};
pub use training::{
    CrossValidated, Overview, TrainOptions, Training, ValidData, cross_validate, train,
};

// What comes out.
mod error;
mod note;
pub mod outputs;
mod results;
mod setting;
pub use error::{Error, ErrorKind, Result};
pub use note::Note;
pub use results::{Destination, Explanation, Output, Reason};
pub use setting::{Choice, Setting, Spell};

pub use boskage_datasets::table::{self, DateOrder, Decimal};
pub use boskage_gbdt_core::model::Format;
pub use boskage_gbdt_core::{self as gbdt, Absent, MemoryLimit, Model, Params};
pub use boskage_tensor_core::{Collective, Csr, Table, Tensor};
pub use ndarray;
