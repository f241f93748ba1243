//! Users' rows, and the cuts that turn their values into bins.

mod cuts;
mod features;

pub use cuts::{Bin, Cuts, FeatureCuts};
pub use features::{Absent, Features};
