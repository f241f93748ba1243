//! The command as its users run it.

mod dataset;
mod sandbox;
mod shell;
mod tensor;
