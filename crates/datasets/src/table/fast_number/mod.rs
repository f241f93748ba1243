//! A fast path for plain numbers.

mod digits;
mod plain;

pub use digits::parse_four;
pub use plain::{parse_plain, parse_plain_exactly};
