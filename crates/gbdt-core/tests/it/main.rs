//! The crate as its users see it.

mod defaults;
mod findings;
mod model;
mod task;
mod training;
