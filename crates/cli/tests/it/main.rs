//! The command as its users run it.

mod sandbox;
mod shell;
mod tensor;
