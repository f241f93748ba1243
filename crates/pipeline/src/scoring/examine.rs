//! Evaluation in detail: scores by segment, and the sample that a report is drawn from.

use std::path::PathBuf;

use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::{Drift, Scorer};
use boskage_gbdt_core::task::{Evaluator, Scores, Task};
use boskage_tensor_core::{Field, Kind, Schema, Table};
use ndarray::Array2;
use serde::Serialize;

use super::{Scoring, segments};
use crate::data::{DataRows, Opened};
use crate::error::advice;
use crate::training::sample_rows;
use crate::{ColumnSource, ReadOptions, Result};

/// What [`Scoring::examine`] is to find.
#[derive(Clone, Debug, Default)]
pub struct EvalOptions {
    /// The metrics, as for [`Scoring::evaluate`].
    pub metrics: Vec<String>,
    /// Also score each value, or band of values, of this column. It need not be a feature.
    pub by: Option<ColumnSource>,
    /// Keep a sample of the rows and compare them with training, for a report.
    pub keep_sample: bool,
}

/// The outcome of [`Scoring::examine`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of labelled rows.
    pub rows: usize,
    /// The scores on all of them.
    pub scores: Scores,
    /// The scores by segment, if they were asked for.
    pub by: Option<Breakdown>,
    /// Some of the rows, if they were asked for.
    #[serde(skip)]
    pub sample: Option<Task<'static>>,
    /// With a sample, how the columns compare with training, if the model can tell.
    #[serde(skip)]
    pub drift: Option<Drift>,
    /// The model, with the rounds and the threshold that were used.
    #[serde(skip)]
    pub model: Model,
    /// The data files, unless the rows were in memory.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

/// Scores for each value, or band of values, of one column.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// The column's name.
    pub column: String,
    /// The weighted mean label of all the rows, if the segments have theirs.
    pub actual: Option<f64>,
    /// Their weighted mean prediction, likewise.
    pub predicted: Option<f64>,
    /// In the order of their values.
    pub segments: Vec<Segment>,
}

/// The rows with one value, or in one band.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Segment {
    /// That value or band.
    pub value: String,
    /// The number of its rows.
    pub rows: usize,
    /// Their weighted mean label, if the model predicts one value or probability.
    pub actual: Option<f64>,
    /// Their weighted mean prediction, likewise.
    pub predicted: Option<f64>,
    /// Their scores.
    pub scores: Scores,
}

impl Scoring<'_> {
    /// As [`evaluate`](Self::evaluate), with what the options add. All rows are in memory at once.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate), and when the data lacks the column to divide it by.
    pub fn examine(mut self, options: &EvalOptions) -> Result<Evaluation> {
        self.reads_whole = true;
        self.keeps_new_levels = true;
        let given = options.by.as_ref().map(|by| self.column_to_divide_by(by)).transpose()?;
        let model = self.model.clone();
        let files = std::mem::take(&mut self.files);
        let names = Vec::from_iter(options.metrics.iter().map(String::as_str));
        let (mut count, mut by, mut sample, mut drift) = (0, None, None, None);
        let scores = self.measure(&names, |rows, task, evaluator| {
            count = task.rows();
            if let Some(given) = &given {
                let column = typed(given.clone().map_or_else(|| kept_column(rows), Ok)?, &model);
                if column.rows() != rows.len() {
                    let (rows, found) = (rows.len(), column.rows());
                    return Err(advice!(
                        Data,
                        "the data has {rows} rows, but {by} has {found}",
                        by
                    ));
                }
                by = Some(breakdown(&column, task, &model, evaluator)?);
            }
            if options.keep_sample {
                sample = Some(task.sample(sample_rows(task), 0)?);
                drift = model.drift(task.dataset().features()).ok();
            }
            Ok(())
        })?;
        for segment in by.iter_mut().flat_map(|by: &mut Breakdown| &mut by.segments) {
            // The metrics go by the names that the user gave.
            for ((name, _), (given, _)) in segment.scores.0.iter_mut().zip(&scores.0) {
                name.clone_from(given);
            }
        }
        Ok(Evaluation { rows: count, scores, by, sample, drift, model, files })
    }

    /// The column, unless the reader is to give it with the rows.
    fn column_to_divide_by(&mut self, by: &ColumnSource) -> Result<Option<Table>> {
        let refusal = |needs: &'static str| advice!(Options, "{by} needs {needs}", by);
        match by {
            ColumnSource::Name(name) if self.data.is_table_file() => {
                self.options.keep = self.data.keep(std::slice::from_ref(name))?;
                if self.options.keep.len() == 1 { Ok(None) } else { Err(refusal("one column")) }
            }
            ColumnSource::Name(name) => match self.data.column_in_memory(name)? {
                None => Err(refusal("a column of a table, or an array of values")),
                column => Ok(column),
            },
            ColumnSource::Values(data) => {
                let column = Opened::new(data.clone(), &ReadOptions::default().reader())?;
                let column = column.into_columns("by", self.context)?.0;
                if column.schema().len() == 1 {
                    Ok(Some(column))
                } else {
                    Err(refusal("one column"))
                }
            }
        }
    }
}

fn kept_column(rows: &DataRows) -> Result<Table> {
    let name = rows.kept_names().next().unwrap_or_default();
    let cell = |row| rows.kept(row).next().map(str::trim).filter(|cell| !cell.is_empty());
    Ok(Table::builder().categories(name, (0..rows.len()).map(cell)).build()?)
}

/// Text as the model's column of that name reads it, or else as numbers or dates if it all is.
fn typed(column: Table, model: &Model) -> Table {
    let own = &column.schema().fields()[0];
    let Kind::Category(levels) = &own.kind else { return column };
    let known = model.schema().position(&own.name).map(|at| &model.schema().fields()[at]);
    // Long numbers are codes, which rounding would merge.
    let are_codes = levels.iter().all(|level| level.len() > 7 && level.parse::<u64>().is_ok());
    let candidates = match known {
        Some(field) if field.kind.is_categorical() => Vec::new(),
        Some(field) => vec![field.clone()],
        None if are_codes => Vec::new(),
        None => {
            [Kind::Number, Kind::Timestamp { origin: 0 }].map(|k| Field::new(&own.name, k)).into()
        }
    };
    let read = |field| column.align(&Schema::new(vec![field])).ok().map(|aligned| aligned.table);
    candidates.into_iter().find_map(read).unwrap_or(column)
}

fn breakdown(
    column: &Table,
    task: &Task<'_>,
    model: &Model,
    evaluator: &Evaluator<'_>,
) -> Result<Breakdown> {
    const MOST_SEGMENTS: usize = 200;
    let field = &column.schema().fields()[0];
    let cells = Vec::from_iter((0..task.rows()).map(|row| column.encoded(0)[task.input_row(row)]));
    let parts = model.parts();
    let is_probability = parts.takes_threshold() && parts.link == parts.objective.metric_link();
    let has_means = model.outputs() == 1 && (parts.predicts_one_amount() || is_probability);
    let columns = has_means.then(|| [exact_labels(task), evaluator.exact_predictions()]);
    let weights = task.dataset().targets().weights();
    let weight = |row: usize| weights.map_or(1.0, |all| f64::from(all[row]));
    let means = |rows: &[usize]| {
        let mean = |values: &Array2<f64>| {
            let total: f64 = rows.iter().map(|&row| weight(row) * values[[row, 0]]).sum();
            total / rows.iter().map(|&row| weight(row)).sum::<f64>()
        };
        columns.as_ref().map(|[labels, predictions]| (mean(labels), mean(predictions))).unzip()
    };
    let segment = |(value, rows): (String, Vec<usize>)| {
        let (actual, predicted) = means(&rows);
        let scores = evaluator.scores_of(task, &rows)?;
        Ok(Segment { value, rows: rows.len(), actual, predicted, scores })
    };
    let segments = segments(field, &cells, MOST_SEGMENTS).into_iter().map(segment);
    let segments = segments.collect::<Result<_>>()?;
    let (actual, predicted) = means(&Vec::from_iter(0..task.rows()));
    Ok(Breakdown { column: field.name.clone(), actual, predicted, segments })
}

/// A scorer that starts from the offsets of these rows, if they have any.
pub fn scorer_for<'a>(model: &'a Model, rows: &'a Task<'_>) -> Scorer<'a> {
    rows.dataset().targets().base_margins().into_iter().fold(model.scorer(), Scorer::base_margins)
}

/// The labels of these rows, with the digits that `f32` would lose of those far from zero.
pub fn exact_labels(rows: &Task<'_>) -> Array2<f64> {
    let targets = rows.dataset().targets();
    targets
        .exact_labels()
        .map_or_else(|| targets.labels().mapv(f64::from), |exact| exact.to_owned())
}
