//! Named, shaped slots in one buffer.

mod buffer;
mod error;
mod layout;
mod pool;

pub use error::Error;
pub use pool::{Pool, SlotId};
