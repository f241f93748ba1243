//! The code that runs on the card.
//!
//! CubeCL's terms are used. A *cube* (CUDA's thread block) is threads that share memory, and a
//! *plane* (a warp) is those of them that run in lockstep.
//!
//! Inside `#[cube]`, `usize` has 32 bits, and `&&` evaluates both sides.
#![allow(clippy::too_many_arguments, reason = "a kernel's arguments are its only inputs")]
#![allow(clippy::manual_div_ceil, clippy::manual_range_contains, reason = "not in CubeCL")]
#![allow(clippy::needless_range_loop, clippy::manual_is_multiple_of, reason = "not in CubeCL")]

pub(crate) mod bins;
mod categories;
#[allow(clippy::precedence, missing_docs, reason = "generated from gbdt-core's macros")]
mod formulas;
pub(crate) mod gradients;
pub(crate) mod histogram;
pub(crate) mod records;
pub(crate) mod route;
pub(crate) mod sample;
pub(crate) mod scan;
pub(crate) mod score;
