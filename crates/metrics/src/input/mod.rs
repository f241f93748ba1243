//! What metrics take in, and the one loop that checks it and hands it out in blocks.
//!
//! Formulas see only blocks of `f64` that fit the cache, so each is compiled once, whatever the
//! caller's element types.

mod batch;
mod blocks;
mod domain;
mod pairs;
mod values;
mod width;

pub use batch::{Batch, Predictions};
pub(crate) use blocks::{Block, Rows};
pub use domain::Scores;
pub(crate) use domain::{Domain, Domains, argmax, whole};
pub use values::{Element, Values};
pub(crate) use width::Width;
