//! The crate through its public interface.

mod fixtures;
mod loader;
mod registry;
#[cfg(feature = "image")]
mod segmentation;
mod sources;
mod table;
