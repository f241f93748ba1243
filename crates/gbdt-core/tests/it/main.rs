//! The crate as its users see it.

mod defaults;
mod findings;
mod inputs;
mod task;
mod training;
