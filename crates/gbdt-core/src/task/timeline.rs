//! The column that orders a task's rows in time.

use std::sync::Arc;

use super::Task;

/// The times behind the ranks that a task holds for its rows.
#[derive(Debug)]
pub struct Timeline {
    /// The column's name.
    pub column: String,
    /// Whether the times are days since 1970, and not just numbers.
    pub are_dates: bool,
    /// The time of every `step`th rank.
    marks: Vec<f64>,
    step: usize,
}

impl Timeline {
    /// From the distinct times in order.
    pub(super) fn new(column: String, are_dates: bool, distinct: &[f64]) -> Arc<Self> {
        const MOST_MARKS: usize = 1 << 16;
        let step = distinct.len().div_ceil(MOST_MARKS).max(1);
        let marks = distinct.iter().copied().step_by(step).collect();
        Arc::new(Self { column, are_dates, marks, step })
    }
}

impl Task<'_> {
    /// The time column, if the task has one.
    pub fn timeline(&self) -> Option<&Timeline> {
        self.timeline.as_deref()
    }

    /// Each row's time, to draw by. Of more than 65,536 distinct times, neighbours merge.
    pub fn times(&self) -> Option<Vec<f64>> {
        let (ranks, Timeline { marks, step, .. }) = (self.times.as_ref()?, self.timeline()?);
        let last = marks.len() - 1;
        Some(ranks.iter().map(|&rank| marks[(rank as usize / step).min(last)]).collect())
    }
}
