//! What a model predicts: its objective, the link from margins, and the names of its outputs.

mod classes;
mod link;
mod names;
mod objective;
mod threshold;

pub use link::{Link, largest};
pub use objective::{Objective, RankGain};
