//! Data drift: which inputs of new rows no longer look as they did in training.

mod cells;
mod summary;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use crate::inputs::Given;
use crate::{Field, IntoFeatures, Kind, Model, ModelError};
pub use summary::{ColumnSummary, field_value};

/// How each column of some rows compares with training, from [`Model::drift`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// The names of the columns that moved, the worst first.
    pub drifted: Vec<String>,
    /// How many rows were compared.
    pub rows: usize,
    /// Every column that the model has a summary of, the worst first.
    pub columns: Vec<ColumnDrift>,
}

/// One column's largest change.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnDrift {
    /// The column's name.
    pub column: String,
    /// Whether the distance is above 0.1, and too large for chance.
    pub has_drifted: bool,
    /// The share of the cells that moved, from 0 to 1.
    pub distance: f64,
    /// What moved.
    pub change: Change,
}

impl ColumnDrift {
    fn worst_first(&self, other: &Self) -> Ordering {
        other.has_drifted.cmp(&self.has_drifted).then(other.distance.total_cmp(&self.distance))
    }
}

/// What changed in a column between training (`before`) and the new rows. It displays as words.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Change {
    /// The share of missing cells.
    Missing { before: f64, now: f64 },
    /// The share of cells that are missing or in a new category, where the two are not told apart.
    MissingOrNew { before: f64, now: f64 },
    /// The share of cells in categories that training never saw.
    NewCategories { share: f64 },
    /// The medians, perhaps of the numbers apart from one that filled most of the column.
    Numbers { before: f64, now: f64, apart_from: Option<f64> },
    /// The share of the number that is still the median.
    Value { value: f64, before: f64, now: f64 },
    /// The share of the category that moved most; `None` stands for all the rare ones.
    Categories { category: Option<String>, before: f64, now: f64 },
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |share: &f64| format!("{:.0}%", 100.0 * share);
        match self {
            Self::Missing { before, now } => {
                write!(f, "{} missing, against {} in training", percent(now), percent(before))
            }
            Self::MissingOrNew { before, now } => write!(
                f,
                "{} missing or in a new category, against {} missing in training",
                percent(now),
                percent(before)
            ),
            Self::NewCategories { share } => {
                write!(f, "{} in categories that training never saw", percent(share))
            }
            Self::Numbers { before, now, apart_from } => {
                apart_from.iter().try_for_each(|usual| write!(f, "where not {usual}, "))?;
                match before == now {
                    true => write!(f, "spread differently around the same median, {now}"),
                    false => write!(f, "typically {now}, against {before} in training"),
                }
            }
            Self::Value { value, before, now } => {
                write!(f, "{} are {value}, against {} in training", percent(now), percent(before))
            }
            Self::Categories { category, before, now } => {
                let name = category.as_ref().map(|name| format!("are {name:?}"));
                let name = name.unwrap_or_else(|| "in rare categories".to_owned());
                write!(f, "{} {name}, against {} in training", percent(now), percent(before))
            }
        }
    }
}

/// Compares rows that come in batches with training, in memory that does not grow with them.
#[derive(Debug)]
pub struct DriftMonitor<'m> {
    model: &'m Model,
    rows: usize,
    /// The rows of at least this [`depth`] are sampled.
    least_depth: u32,
    depths: Vec<u32>,
    /// The sampled cells of each summarised column.
    cells: Vec<Vec<f32>>,
    unseen: HashMap<String, usize>,
}

/// A row's chance of a depth is half that of the one before. Multiples of the golden ratio spread
/// evenly, and follow no period that the rows may have.
fn depth(row: usize) -> u32 {
    (row as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).leading_zeros()
}

impl<'m> DriftMonitor<'m> {
    const MOST_ROWS: usize = 1 << 14;

    /// A monitor that has seen no rows.
    ///
    /// # Errors
    /// When the model holds no summaries of its training columns.
    pub fn new(model: &'m Model) -> Result<Self, ModelError> {
        let cells = vec![Vec::new(); model.parts().summaries.len()];
        if cells.is_empty() {
            return Err(ModelError::NoSummaries);
        }
        let (depths, unseen) = Default::default();
        Ok(Self { model, rows: 0, least_depth: 0, depths, cells, unseen })
    }

    /// Takes in the next rows.
    ///
    /// # Errors
    /// As [`Model::predict`].
    pub fn update<'a>(&mut self, features: impl IntoFeatures<'a>) -> Result<(), ModelError> {
        let given = features.into_given()?;
        if let Some(table) = given.table() {
            for (column, cells) in self.model.unseen_categories(table)? {
                *self.unseen.entry(column).or_default() += cells;
            }
        }
        let first = self.rows;
        self.rows += given.rows();
        while self.rows >> self.least_depth > Self::MOST_ROWS {
            self.least_depth += 1;
        }
        let least = self.least_depth;
        for cells in &mut self.cells {
            let mut depths = self.depths.iter();
            cells.retain(|_| depths.next().is_some_and(|&depth| depth >= least));
        }
        self.depths.retain(|&depth| depth >= least);

        let rows = Vec::from_iter((0..given.rows()).filter(|row| depth(first + row) >= least));
        let sampled = self.model.summarised_cells(&given, &rows, first)?;
        self.depths.extend(rows.iter().map(|row| depth(first + row)));
        self.cells.iter_mut().zip(sampled).for_each(|(cells, new)| cells.extend(new));
        Ok(())
    }

    /// The comparison of the rows so far.
    pub fn drift(&self) -> Drift {
        let compare = |((summary, field), cells): ((&ColumnSummary, Cow<'_, Field>), &Vec<f32>)| {
            let unseen = self.unseen.get(&field.name).filter(|_| !field.is_free_text());
            let unseen = unseen.map_or(0.0, |&cells| cells as f64);
            (!cells.is_empty()).then(|| summary.compare(&field, cells, unseen / self.rows as f64))
        };
        let mut columns =
            Vec::from_iter(self.model.summarised().zip(&self.cells).filter_map(compare));
        columns.sort_by(ColumnDrift::worst_first);
        let drifted = columns.iter().filter(|own| own.has_drifted).map(|own| own.column.clone());
        Drift { drifted: drifted.collect(), rows: self.rows, columns }
    }
}

impl Model {
    /// Compares each column of these rows with training.
    ///
    /// # Errors
    /// As [`Model::predict`] and [`DriftMonitor::new`].
    pub fn drift<'a>(&self, features: impl IntoFeatures<'a>) -> Result<Drift, ModelError> {
        let mut monitor = DriftMonitor::new(self)?;
        monitor.update(features)?;
        Ok(monitor.drift())
    }

    /// The columns that are mostly empty now, or whose numbers mostly lie outside the range of
    /// training. It looks at a few hundred rows, so it is cheap beside scoring, and it finds nothing
    /// in fewer than 30 or in rows that cannot be scored.
    pub fn gross_drift<'a>(&self, features: impl IntoFeatures<'a>) -> Vec<ColumnDrift> {
        const FEWEST_ROWS: usize = 30;
        const MOST_ROWS: usize = 256;
        let is_enough = |given: &Given<'_>| given.rows() >= FEWEST_ROWS;
        let given = (!self.parts().summaries.is_empty()).then(|| features.into_given().ok());
        let Some(given) = given.flatten().filter(is_enough) else { return Vec::new() };
        let count = given.rows().min(MOST_ROWS);
        let rows = Vec::from_iter((0..count).map(|at| at * given.rows() / count));
        let Ok(cells) = self.summarised_cells(&given, &rows, 0) else { return Vec::new() };
        let far = self.summarised().zip(&cells);
        let far = far.filter(|((summary, field), cells)| summary.is_far_from(field, cells));
        let describe =
            |((summary, field), cells): ((&ColumnSummary, Cow<'_, Field>), &Vec<f32>)| {
                let mut drift = summary.compare(&field, cells, 0.0);
                if let (Kind::Category(_), Change::Missing { before, now }) =
                    (&field.kind, &drift.change)
                    && !field.is_free_text()
                {
                    drift.change = Change::MissingOrNew { before: *before, now: *now };
                }
                drift
            };
        far.map(describe).collect()
    }
}
