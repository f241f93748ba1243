//! The crate as its users see it.

mod findings;
mod model;
mod task;
mod training;
