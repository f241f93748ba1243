//! The crate as its users see it.

mod bad_input;
mod cases;
mod collections;
mod definitions;
mod lifecycle;
mod names;
mod references;
mod reproducibility;
mod saving;
mod tensors;
