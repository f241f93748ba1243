//! The flags that several commands share, and the library's options that they stand for.

mod memory;
mod reading;
mod roles;
mod scoring;
mod threads;
mod training;

use boskage_pipeline::Choice;
use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use memory::MemoryArgs;
pub use reading::{Reading, refuse_models};
pub use roles::RoleArgs;
pub use scoring::{InputArgs, OffsetArgs, RoundsArg};
pub use threads::Threads;
pub use training::TrainingArgs;

/// Parses one of an option's named values, which the help lists.
fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::NAMES.iter().map(|(name, _)| name))
        .map(|name| T::named(&name).expect("clap admits only these names"))
}
