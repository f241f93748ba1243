//! The command as its users run it.

mod dataset;
mod decisions;
mod device;
mod inspect;
mod jobs;
mod large;
mod library;
mod limits;
mod manual;
mod monitoring;
#[cfg(feature = "mpi")]
mod mpi;
#[cfg(unix)]
mod outputs;
mod real_tables;
mod refusals;
mod remembered;
mod report;
mod routes;
mod sandbox;
mod score;
mod shell;
mod tensor;
mod text;
mod train;
