#![doc = include_str!("../README.md")]

mod binding;
#[cfg(feature = "mpi")]
mod job;
mod launcher;

pub use binding::widen_default_binding;
#[cfg(feature = "mpi")]
pub use boskage_tensor_core::{Collective, CollectiveError};
#[cfg(feature = "mpi")]
pub use job::{Mpi, StartError, run};
pub use launcher::{NO_MPI, launched_ranks};
