//! The command as its users run it.

mod dataset;
mod device;
mod real_tables;
mod refusals;
mod inspect;
mod sandbox;
mod score;
mod shell;
mod tensor;
mod train;
