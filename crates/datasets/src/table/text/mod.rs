//! Delimited text: where the table starts, where its blocks end, and where its cells lie.

mod blocks;
mod grid;
mod header;
mod layout;
mod masks;
mod scan;

pub use blocks::{MAX_RECORD_BYTES, TextBlocks, head};
pub use grid::{TextBlock, TextCells};
pub use layout::Layout;
