//! From a table to a validated model: column roles, classes, hold-outs and cross-validation.
//!
//! ```
//! use boskage_gbdt_core::Params;
//! use boskage_gbdt_core::task::{Plan, Roles, Task};
//! use boskage_tensor_core::Table;
//!
//! let degrees: Vec<f32> = (-50..50).map(|degrees| degrees as f32).collect();
//! let states = degrees.iter().map(|&degrees| if degrees < 0.0 { "ice" } else { "water" });
//! let table = Table::builder().categories("state", states).numbers("degrees", degrees).build()?;
//!
//! let task = Task::new(&table, &Roles::label("state"), None)?; // text means classification
//! let trained = task.train(&Params::builder().build()?, &Plan::default())?; // finds the rounds
//! assert!(trained.validation.unwrap().scores["accuracy"] > 0.9);
//! let probabilities = trained.model.predict(&table)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Invariant: a row that an error names is counted as in the input, whatever was dropped or split.

mod auto;
mod baseline;
mod build;
mod calibration;
mod cv;
mod duplicates;
mod error;
mod evaluate;
mod exposure;
mod input;
mod labels;
mod leak;
mod offset;
mod ordering;
mod plan;
mod roles;
mod sample;
mod serial;
mod share;
mod split;

mod trained;
mod warning;

use std::sync::Arc;

use boskage_tensor_core::collective::{Ranks, Span};
use ndarray::Array2;

use crate::data::Storage;
use crate::model::Columns;
use crate::{Dataset, Error, Objective};
pub use auto::may_be_text;
pub use boskage_metrics::Threshold;
pub use calibration::{Continued, QuantileCoverage};
pub use cv::{CrossValidation, Fold};
pub use error::{CellFault, TaskError};
pub use evaluate::{Evaluator, Scores};
pub use input::{Input, IntoInput};
pub use leak::Leak;
pub use plan::{Callback, Effort, Plan, Progress, Stage, Valid};
pub use roles::Roles;
pub use split::{Parts, Scheme};

pub use trained::{Choices, FoldSample, Member, Trained, Validation};
pub use warning::Warning;

/// Labelled rows together with what is to be learnt from them.
///
/// It may be [one rank's share](Input::share_of) of them. All ranks then make the same calls, which
/// answer for the whole, while the rows that a call takes or lists are the rank's own.
#[derive(Clone, Debug)]
pub struct Task<'a> {
    dataset: Dataset<'a>,
    objective: Objective,
    timeline: Option<Timeline>,
    /// How coarse the margins are beside the offset, if the labels need centring.
    unless_centred: Option<offset::Coarseness>,
    input_rows: InputRows,
    ranks: Ranks<'a>,
    /// Where this rank's rows stand among those of all ranks.
    span: Span,
}

/// The column that orders a task's rows in time.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// The column's name.
    pub column: String,
    /// Whether the times are days since 1970, and not just numbers.
    pub are_dates: bool,
    times: Arc<[f64]>,
}

impl<'a> Task<'a> {
    /// The rows as a [`Trainer`](crate::Trainer) takes them.
    pub fn dataset(&self) -> &Dataset<'a> {
        &self.dataset
    }

    /// The objective that was asked for, or chosen from the labels.
    pub fn objective(&self) -> &Objective {
        &self.objective
    }

    /// The columns that are not features, as the model will remember them.
    pub fn columns(&self) -> &Columns {
        &self.dataset.columns
    }

    /// The names of the classes by class number; of two, the positive one is second.
    pub fn classes(&self) -> Option<&Arc<[String]>> {
        self.dataset.columns.classes.as_ref()
    }

    /// The number of labelled rows, on all ranks together.
    pub fn rows(&self) -> usize {
        self.span.total
    }

    /// The ranks that share the rows.
    pub fn ranks(&self) -> Ranks<'a> {
        self.ranks
    }

    /// The time column, if the task has one.
    pub fn timeline(&self) -> Option<&Timeline> {
        self.timeline.as_ref()
    }

    /// Each row's time, if the task has a time column.
    pub fn times(&self) -> Option<&[f64]> {
        self.timeline().map(|timeline| &*timeline.times)
    }

    fn own_rows(&self) -> usize {
        self.dataset.rows()
    }

    /// Where a row stood in the input, before unlabelled rows went and groups were gathered.
    pub fn input_row(&self, row: usize) -> usize {
        self.input_rows.get(row)
    }

    /// A copy of the given rows, in the given order.
    ///
    /// # Errors
    /// When a weight or an offset is out of range.
    ///
    /// # Panics
    /// When a row does not exist.
    pub fn take(&self, rows: &[usize]) -> Result<Task<'static>, TaskError> {
        Ok(self.alone(rows)?)
    }

    /// The same rows less some columns of their table.
    fn without(&self, names: &[String]) -> Result<Task<'_>, Error> {
        let schema = self.dataset.schema()?;
        let kept = schema.fields().iter().filter(|field| !names.contains(&field.name));
        let coded = kept.enumerate().filter(|(_, field)| field.kind.is_categorical());
        let mut task = self.with_features(self.dataset.features.without(names)?);
        let coded = Vec::from_iter(coded.map(|(at, _)| at));
        task.dataset = task.dataset.categorical_among(&coded, self.ranks);
        Ok(task)
    }

    /// The same targets beside other features.
    fn with_features<'t>(&'t self, features: Storage<'t>) -> Task<'t> {
        Task {
            dataset: self.dataset.with_features(features),
            objective: self.objective.clone(),
            unless_centred: self.unless_centred,
            timeline: self.timeline.clone(),
            input_rows: self.input_rows.clone(),
            ranks: self.ranks,
            span: self.span,
        }
    }

    /// The same targets with no features, which costs little to divide.
    fn without_features(&self) -> Task<'_> {
        self.with_features(Array2::zeros((self.own_rows(), 0)).into())
    }

    /// The task of the rows that each rank selects from its own.
    fn select(&self, rows: impl IntoIterator<Item = usize>) -> Result<Task<'a>, Error> {
        self.alone(&Vec::from_iter(rows))?.among(self.ranks)
    }

    /// The same, without a copy where a rank keeps all its rows in their order.
    fn keeping(self, rows: &[usize]) -> Result<Self, Error> {
        let keeps_all = rows.len() == self.own_rows() && rows.is_sorted();
        let ranks = self.ranks;
        if keeps_all { self.among(ranks) } else { self.select(rows.iter().copied()) }
    }

    /// Some of this rank's rows, as a task of its own.
    fn alone(&self, rows: &[usize]) -> Result<Task<'static>, Error> {
        let dataset = self.dataset.take(rows).map_err(|error| self.relocated(error))?;
        let times = self.times().map(|times| rows.iter().map(|&row| times[row]).collect());
        Ok(self.with_rows(dataset, times, rows.iter().map(|&row| self.input_row(row))))
    }

    /// A task of this rank alone, for other rows that had these `places` in the input.
    fn with_rows(
        &self,
        dataset: Dataset<'static>,
        times: Option<Arc<[f64]>>,
        places: impl IntoIterator<Item = usize>,
    ) -> Task<'static> {
        Task {
            objective: self.objective.clone(),
            unless_centred: self.unless_centred,
            timeline: self
                .timeline
                .clone()
                .zip(times)
                .map(|(own, times)| Timeline { times, ..own }),
            input_rows: InputRows::new(places),
            ranks: Ranks::default(),
            span: Span::whole(dataset.rows()),
            dataset,
        }
    }

    fn relocated(&self, error: impl Into<Error>) -> Error {
        self.input_rows.relocated(error.into())
    }
}

/// Where a task's rows stood in the input: the first row of each run that stood together there,
/// and its place. With no runs, every row is in its place.
#[derive(Clone, Debug, Default)]
struct InputRows(Arc<[(usize, usize)]>);

impl InputRows {
    fn new(places: impl IntoIterator<Item = usize>) -> Self {
        let mut expected = 0;
        let starts_run = |&(_, place): &_| std::mem::replace(&mut expected, place + 1) != place;
        Self(places.into_iter().enumerate().filter(starts_run).collect())
    }

    fn get(&self, row: usize) -> usize {
        let earlier = &self.0[..self.0.partition_point(|&(first, _)| first <= row)];
        earlier.last().map_or(row, |(first, place)| place + row - first)
    }

    fn relocated(&self, error: Error) -> Error {
        error::relocate(error, |row| self.get(row))
    }
}
