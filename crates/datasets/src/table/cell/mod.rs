//! The rules for one cell, and a fast path for plain numbers.

mod digits;
mod plain;

pub use boskage_tensor_core::cell::*;
pub use plain::parse_plain;
