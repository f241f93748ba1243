//! The column that orders a task's rows in time.

use super::Task;

/// What a task's times are.
#[derive(Debug)]
#[non_exhaustive]
pub struct Timeline {
    /// The column's name.
    pub column: String,
    /// Whether the times are days since 1970, and not just numbers.
    pub are_dates: bool,
}

impl Task<'_> {
    /// The time column, if the task has one.
    pub fn timeline(&self) -> Option<&Timeline> {
        self.timeline.as_deref()
    }

    /// Each row's time, to draw by.
    pub fn times(&self) -> Option<Vec<f64>> {
        self.times.as_deref().map(<[f64]>::to_vec)
    }
}
