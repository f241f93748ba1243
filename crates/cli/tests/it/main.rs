//! The command as its users run it.

mod dataset;
mod device;
mod inspect;
mod large;
mod real_tables;
mod refusals;
mod sandbox;
mod score;
mod shell;
mod tensor;
mod train;
