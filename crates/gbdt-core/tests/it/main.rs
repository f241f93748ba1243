//! The crate as its users see it.

#![allow(
    clippy::needless_borrows_for_generic_args,
    reason = "rows and labels are passed borrowed on purpose, as most users pass them"
)]

mod common;
mod defaults;
mod findings;
mod inputs;
mod task;
mod training;
