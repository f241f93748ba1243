//! The command as its users run it.

mod dataset;
mod device;
mod inspect;
mod large;
mod limits;
mod manual;
#[cfg(feature = "mpi")]
mod mpi;
mod real_tables;
mod refusals;
mod report;
mod sandbox;
mod score;
mod shell;
mod tensor;
mod train;
