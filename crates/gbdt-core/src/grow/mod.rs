//! The one tree loop, which every device, page store and rank count runs.

mod driver;
mod features;
mod frontier;
mod grown;
mod quantize;
mod rows;

pub(crate) use driver::Grower;
pub(crate) use grown::{Grown, in_bins};
pub(crate) use rows::{GradientSummary, PROBES};
