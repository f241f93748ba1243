//! Delimited text: where the table starts, where its blocks end, and where its cells lie.

mod blocks;
mod fields;
mod grid;
mod header;
mod layout;
mod libsvm;
mod masks;
mod scan;

pub use blocks::{TextBlocks, head};
pub use grid::{TextBlock, TextCells};
pub use layout::Layout;
pub use libsvm::{is_libsvm, without_comment};
