//! The crate as its users see it.

mod task;
mod training;
