//! What training minimises.

mod kind;

pub use kind::{AftDistribution, Objective, RankGain};
