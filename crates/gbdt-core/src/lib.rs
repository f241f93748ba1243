//! Gradient-boosted trees.

mod data;
pub use data::{Absent, Features};

mod objective;
pub use objective::{AftDistribution, Objective, RankGain};

pub mod model;
pub use model::{Model, ModelError};

pub mod device;
pub mod formulas;

mod error;
pub use error::{Error, Result};

mod simd;
