//! A fast path for plain numbers.

mod digits;
mod plain;

pub use plain::{parse_plain, parse_plain_exactly};
