#![doc = include_str!("../README.md")]

#[cfg(test)]
mod arbitrary;
mod drift;
mod error;
mod explain;
mod formats;
mod inputs;
mod intervals;
mod model;
mod outputs;
mod parallel;
mod parts;
mod score;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod transpose;
mod tree;
mod vector;

pub use boskage_tensor_core::cell::{self, Cell, CellError, Coding, Notation};
pub use boskage_tensor_core::{
    AftDistribution, Csr, CsrView, Field, Kind, Levels, Number, Schema, Table, TableBuilder,
    TableError,
};
pub use drift::{Change, ColumnDrift, ColumnSummary, Drift, DriftMonitor, field_value};
pub use error::{ModelError, TreeFault};
pub use explain::Importance;
pub use formats::{ExportNote, Format, XgboostHeader};
pub use inputs::{
    Absent, Assumption, DatePart, Derived, FeatureData, Features, HeaderMatch, IndexBase,
    IntoFeatures, Linear, NARROW_COLUMNS, Operation, Positions, TargetEncoding, Term, TextScore,
    Vocabulary, whole_seconds,
};
#[doc(hidden)]
pub use inputs::{Lookup, NGRAM_BUCKETS, category_key, for_each_ngram, is_word_ngram, words_in};
pub use intervals::{Intervals, ResidualBand};
pub use model::Model;
pub use ndarray;
#[doc(hidden)]
pub use outputs::largest;
pub use outputs::{Link, Objective, RankGain};
pub use parallel::serially;
pub use parts::{Columns, HeldOut, LIGHTGBM_ZERO, ModelParts, Origin, RoleNotations};
pub use score::{Accelerator, Output, Pair, RowScorer, Scorer};
#[doc(hidden)]
pub use tree::round_to_steps;
pub use tree::{CategorySet, Node, Rule, Side, Split, Tree};
