#![doc = include_str!("../README.md")]

mod arena;
mod buffer;
mod error;
mod layout;
mod pool;

pub use arena::{Arena, Builder, Handle, Handles, Member, MergeError, Row, Run, Slot};
pub use error::Error;
/// The version of ndarray that this crate's views are of.
pub use ndarray;
pub use pool::{Pool, SlotId};
