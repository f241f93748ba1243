#![doc = include_str!("../README.md")]

pub mod dataset;
pub mod loader;
#[cfg(feature = "image")]
pub mod segmentation;
pub mod table;

/// The version of ndarray that this crate's arrays are of.
pub use ndarray;

/// Compiles the manual's examples.
#[cfg(all(doctest, feature = "image"))]
#[doc = include_str!("../../../docs/loaders.md")]
struct LoadersManual;
