//! Which of a task's own rows are held out.

use crate::task::split::{Division, Splitter};
use crate::task::{Scheme, TaskError};

/// With fewer rows than this, held-out ones say too little to choose anything by.
const FEWEST_ROWS: usize = 20;
/// A fifth of the rows is held out, but no more than this many, which are enough to choose by.
const FOLDS: usize = 5;
const MOST_HELD_OUT: usize = 100_000;
/// A row of a rare class, or with a rare event, counts as this many rows towards those wanted.
const ROWS_PER_EVENT: usize = 10;

/// Some folds of a small task, one hold-out of a large one, or none if it has too little to spare.
/// It takes as many folds as make up `wanted_rows`.
pub(super) fn own_divisions(
    splitter: &Splitter<'_>,
    wanted_rows: usize,
) -> Result<Vec<Division>, TaskError> {
    let task = splitter.task;
    if task.rows() < FEWEST_ROWS {
        return Ok(Vec::new());
    }
    let events = task.rare_events()?;
    let effective_rows = match &events {
        Some(events) => task.rows().min(ROWS_PER_EVENT * task.ranks.count(events.len())?),
        None => task.rows(),
    };
    let folds = (wanted_rows * FOLDS).div_ceil(effective_rows.max(1)).min(FOLDS);
    // Folds by time train on few rows, and so would choose too few rounds.
    if folds > 1 && splitter.scheme != Scheme::ByTime {
        match splitter.folds(FOLDS) {
            Ok(divisions) => return Ok(divisions.take(folds).collect()),
            Err(TaskError::TooFewToSplit { .. }) => {}
            Err(other) => return Err(other),
        }
    }
    let share = (1.0 / FOLDS as f64).min(MOST_HELD_OUT as f64 / task.rows() as f64);
    let division = match splitter.hold_out(share) {
        Err(TaskError::TooFewToSplit { .. }) => return Ok(Vec::new()),
        other => other?,
    };
    // Held-out rows without an event would favour the model that predicts none.
    let has_event = events.is_none_or(|events| events.iter().any(|&row| division.tests(row)));
    Ok(if task.ranks.any(has_event)? { vec![division] } else { Vec::new() })
}
