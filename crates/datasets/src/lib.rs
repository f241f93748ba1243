#![doc = include_str!("../README.md")]

pub mod dataset;
pub mod loader;
#[cfg(feature = "image")]
pub mod segmentation;
pub mod table;
