//! A model on new rows: scores, drift and explanations. Each result is JSON.

use std::path::PathBuf;

use boskage_pipeline::{Context, EvalOptions, Note, ScoreOptions, Scoring, outputs};
use boskage_report::Report;
use boskage_tensor_core::atomic;
use pyo3::prelude::*;

use crate::error::{OrRaise, worded};
use crate::job;
use crate::model::PyModel;
use crate::rows::PyRows;

/// Runs `work` on the rows, opened for the model.
fn with_scoring<T: Send>(
    py: Python<'_>,
    model: &PyModel,
    rows: &PyRows,
    threads: Option<usize>,
    work: impl FnOnce(Scoring<'_>) -> PyResult<T> + Send,
) -> PyResult<T> {
    job::run(py, threads, |job| {
        let roles = rows.roles(Some(&model.0), Default::default())?;
        let options = ScoreOptions { roles, ..ScoreOptions::default() };
        let tell = |note: Note| {
            if let Note::Drifted(_) = note {
                job.warn(worded(&note));
            }
        };
        let context = Context::new().on_note(&tell).cancelled_by(job.cancel_flag());
        let data = rows.data(|frame| frame.for_evaluation(&model.0))?;
        work(Scoring::new(&model.0, data, &options, &context).or_raise()?)
    })
}

/// The scores on labelled rows, also by any column that is attached as `by`. An HTML report is
/// written to `report`, if there is one.
#[pyfunction]
pub fn examine(
    py: Python<'_>,
    model: &PyModel,
    rows: &PyRows,
    metrics: Vec<String>,
    report: Option<PathBuf>,
    #[pyo3(from_py_with = job::thread_count)] threads: Option<usize>,
) -> PyResult<String> {
    with_scoring(py, model, rows, threads, |scoring| {
        report.iter().try_for_each(|path| outputs::check(path, [])).or_raise()?;
        let options = EvalOptions {
            metrics,
            by: rows.attached("by", Default::default())?,
            keep_sample: report.is_some(),
        };
        let evaluation = scoring.examine(&options).or_raise()?;
        if let Some(path) = report {
            let page = boskage_report::evaluation_html(&evaluation).or_raise()?;
            atomic::write(path, page.as_bytes()).or_raise()?;
        }
        Ok(evaluation.json())
    })
}

/// How each column compares with training.
#[pyfunction]
pub fn drift(
    py: Python<'_>,
    model: &PyModel,
    rows: &PyRows,
    #[pyo3(from_py_with = job::thread_count)] threads: Option<usize>,
) -> PyResult<String> {
    with_scoring(py, model, rows, threads, |scoring| Ok(scoring.drift().or_raise()?.json()))
}

/// Each row's predictions, and the `most` features with the largest SHAP values.
#[pyfunction]
pub fn explanations(
    py: Python<'_>,
    model: &PyModel,
    rows: &PyRows,
    most: usize,
    #[pyo3(from_py_with = job::thread_count)] threads: Option<usize>,
) -> PyResult<String> {
    with_scoring(py, model, rows, threads, |scoring| {
        let all = scoring.explanations(most).or_raise()?;
        Ok(serde_json::to_string(&all).expect("every key is text"))
    })
}
