//! The crate as its users see it.

mod model;
mod task;
mod training;
