#![doc = include_str!("../README.md")]

#[cfg(test)]
mod arbitrary;
mod error;
mod explain;
mod formats;
mod inputs;
mod model;
mod outputs;
mod parallel;
mod parts;
mod record;
mod score;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod transpose;
mod tree;

pub use boskage_tensor_core::cell::{Cell, CellError, Coding, Notation};
pub use boskage_tensor_core::{
    AftDistribution, Csr, CsrView, Field, Kind, Levels, Number, Schema, Table, TableError,
};
pub use error::{ModelError, TreeFault};
pub use explain::Importance;
pub use formats::Format;
pub use inputs::{
    Absent, FeatureData, Features, HeaderMatch, IntoFeatures, NARROW_COLUMNS, Positions, Statistic,
};
#[doc(hidden)]
pub use inputs::{Lookup, category_key};
pub use model::Model;
pub use ndarray;
pub use outputs::{Link, Objective, RankGain};
pub use parts::{Columns, LIGHTGBM_ZERO, ModelParts, Origin};
pub use record::{ColumnSummary, HeldOut};
pub use score::{Accelerator, Scorer};
pub use tree::{CategorySet, Node, Rule, Side, Split, Tree};
