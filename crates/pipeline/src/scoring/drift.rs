//! Comparing new rows with those of training.

use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::{ColumnDrift, Drift, DriftMonitor};

use super::{Scoring, batch_rows};
use crate::data::DataRows;
use crate::{Error, ErrorKind, Result};

impl Scoring<'_> {
    /// How far each column has moved since training. The rows need no labels.
    ///
    /// # Errors
    /// When the model has no summaries of its columns, a row is broken, or there are no rows.
    pub fn drift(mut self) -> Result<Drift> {
        self.keeps_new_levels = true;
        self.notes_drift = false;
        let model = self.model.clone();
        let mut monitor = DriftMonitor::new(&model)?;
        // The offset is compared too, if the rows have it.
        let roles = self.offset_role()?;
        let has_offset = roles.offset_column().is_some_and(|name| self.data.may_have(name));
        let roles = if has_offset { roles } else { Default::default() };
        self.batches(&roles, Some(batch_rows(1)), |rows, places| {
            monitor.update(rows.features()).map_err(|error| places.locate(error, 0, &roles))
        })?;
        match monitor.drift() {
            Drift { rows: 0, .. } => {
                Err(Error::new(ErrorKind::Data, "the data has no rows to compare"))
            }
            drift => Ok(drift),
        }
    }
}

/// The columns with a gross change in some batches, each with the number of rows in those batches.
#[derive(Default)]
pub(super) struct GrossDrift {
    rows: usize,
    found: Vec<(ColumnDrift, usize)>,
}

impl GrossDrift {
    pub(super) fn update(&mut self, model: &Model, rows: &DataRows) {
        self.rows += rows.len();
        for drift in model.gross_drift(rows.features()) {
            match self.found.iter_mut().find(|(known, _)| known.column == drift.column) {
                Some((_, count)) => *count += rows.len(),
                None => self.found.push((drift, rows.len())),
            }
        }
    }

    /// One batch of a sorted file may look odd, so a change must show in most of the rows.
    pub(super) fn columns(self) -> impl Iterator<Item = ColumnDrift> {
        let widespread = self.found.into_iter().filter(move |(_, count)| 2 * count >= self.rows);
        widespread.map(|(drift, _)| drift)
    }
}
