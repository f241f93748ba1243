//! Users' rows, and the cuts that turn their values into bins.

mod features;

pub use features::{Absent, Features};
