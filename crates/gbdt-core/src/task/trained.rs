//! What training gives: the model, its scores, and what was chosen on the way.

use serde::Serialize;

use super::calibration::FoldMargins;
use super::{Continued, QuantileCoverage, Scheme, Scores, Task, Warning};
use crate::{Curve, Model};

/// The outcome of [`Task::train`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The model.
    pub model: Model,
    /// How many rows it learnt from.
    pub rows: usize,
    /// Its scores, if any rows were held out.
    pub validation: Option<Validation>,
    /// What it was trained with, whether given or chosen.
    pub choices: Choices,
    /// Reasons to doubt it.
    pub warnings: Vec<Warning>,
    /// For a model of quantiles, how each did on the held-out rows.
    pub coverage: Vec<QuantileCoverage>,
    /// If a model was continued, its scores beside this one's.
    pub continued: Option<Continued>,
}

/// The settings that training may choose from the data, and the columns that it treats apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Choices {
    /// The learning rate, of an average its first member's.
    pub learning_rate: f64,
    /// The most leaves of a tree; 0 is no limit. Of an average, its first member's.
    pub max_leaves: usize,
    /// Ids, serial numbers and free text, whose values hardly ever repeat. The model lacks them.
    pub ids: Vec<String>,
    /// Many-valued categories, or the time, that no tree tests, because held-out rows scored better
    /// without them.
    pub unhelpful: Vec<String>,
    /// Many-valued categories that the trees see by target encoding: each one's mean label and count.
    pub by_statistics: Vec<String>,
    /// Pairs of categorical columns whose combinations the trees see in the same way.
    pub crosses: Vec<[String; 2]>,
    /// Dates and times whose parts or differences the trees see.
    pub dates: Vec<String>,
    /// Columns whose words they see, by a linear score.
    pub texts: Vec<String>,
    /// Columns of whole numbers that they see as categories too.
    pub codes: Vec<String>,
    /// The models that were averaged, the heaviest kind first; or the only one.
    pub members: Vec<Member>,
}

/// One of the models whose margins were averaged.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Member {
    /// What sets it apart, such as `pairs` or `few features`; else `plain`.
    pub kind: &'static str,
    /// Its share of the average.
    pub weight: f64,
    /// Its boosting rounds.
    pub rounds: usize,
    /// Its learning rate.
    pub learning_rate: f64,
    /// The most leaves of its trees; 0 is no limit.
    pub max_leaves: usize,
    /// Whether each of its trees serves all outputs.
    pub vector_leaves: bool,
}

/// Scores on rows that the scored model did not train on. A small table is validated in several
/// folds, whose scores and curves are averaged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// How many rows were scored.
    pub rows: usize,
    /// How many models were scored, each on its own part of those rows.
    pub folds: usize,
    /// How they were held out; `None` if the plan gave them.
    pub scheme: Option<Scheme>,
    /// The parameters' `eval_metric`, or else the usual metrics of the objective; then your own.
    pub scores: Scores,
    /// The same scores for the constant that fits the scored model's training rows best.
    pub baseline: Scores,
    /// Each scored model with some of its rows, if [`Plan::sample`](super::Plan::sample) asks.
    pub sample: Vec<FoldSample>,
    /// The watched metrics after every round that was run. Of an average, its first member's.
    pub history: Vec<Curve>,
    /// Whether the scored model then gave way to one trained on all rows.
    pub retrained: bool,
    /// Each fold's held-out margins, which calibration takes.
    pub(super) margins: Vec<FoldMargins>,
}

/// A model that was validated, with a [sample](Task::sample) of the rows on each side.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoldSample {
    /// The model.
    pub model: Model,
    /// Rows that it never trained on.
    pub rows: Task<'static>,
    /// Rows that it did train on.
    pub trained_on: Task<'static>,
}
