//! The flags that several commands share, and the library's options that they stand for.

mod memory;
mod reading;
mod roles;
mod scoring;
mod threads;
mod training;

pub use memory::MemoryArgs;
pub use reading::{Reading, refuse_models};
pub use roles::RoleArgs;
pub use scoring::ScoringArgs;
pub use threads::Threads;
pub use training::TrainingArgs;
