//! Metrics that count decisions: which class was predicted, and which was right.

mod confusion;
mod display;
mod report;
mod score;
mod task;

pub use confusion::ConfusionMatrix;
pub use report::{ClassReport, Report};
pub use score::{Average, ClassScore, Score};
pub use task::Task;
