//! The crate as its users see it.

#[cfg(feature = "checkpoint")]
mod checkpoints;
mod costs;
mod merging;
mod slots;
mod stepping;
