#![doc = include_str!("../README.md")]

#[cfg(test)]
mod arbitrary;
mod categories;
mod error;
mod explain;
mod features;
mod formats;
mod link;
mod matching;
mod model;
mod objective;
mod outputs;
mod parts;
mod score;
#[doc(hidden)]
pub mod search;
mod statistic;
#[doc(hidden)]
pub mod transpose;
mod tree;

pub use boskage_tensor_core::AftDistribution;
pub use categories::CategorySet;
pub use error::{ModelError, TreeFault};
pub use explain::Importance;
pub use features::{Absent, Features};
pub use formats::Format;
pub use link::Link;
pub use model::Model;
pub use objective::{Objective, RankGain};
pub use parts::{Columns, LIGHTGBM_ZERO, ModelParts, Origin};
pub use score::{Accelerator, Scorer};
pub use statistic::Statistic;
#[doc(hidden)]
pub use statistic::{Lookup, category_key};
pub use tree::{Node, Rule, Side, Split, Tree};
