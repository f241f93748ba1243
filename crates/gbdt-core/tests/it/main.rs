//! The crate as its users see it.

mod defaults;
mod findings;
mod task;
mod training;
