//! Training for the estimators, which goes through the same library as the command's.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use boskage_pipeline::gbdt::task::{Progress, Stage};
use boskage_pipeline::{Context, Note, TrainOptions, Training, ValidData, outputs};
use boskage_report::{Report, Summary};
use boskage_tensor_core::atomic;
use boskage_tensor_core::collective::Ranks;
use pyo3::prelude::*;

use crate::collective::PyCollective;
use crate::error::{OrRaise, spell, worded};
use crate::job::{self, Job};
use crate::model::PyModel;
use crate::rows::PyRows;
use crate::{device, settings};

/// Rows to validate on, or the share of the training rows to hold out.
#[derive(FromPyObject)]
pub enum Evaluation {
    Rows(Py<PyRows>),
    Share(f64),
}

/// Trains a model. `listener` is called after a round, at most once in `interval` seconds.
/// With a `collective`, the rows are one rank's share.
#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "Python's own function takes them by position")]
pub fn train(
    py: Python<'_>,
    rows: &PyRows,
    settings: &str,
    evaluation: Option<Evaluation>,
    earlier: Option<&PyModel>,
    #[pyo3(from_py_with = job::thread_count)] threads: Option<usize>,
    listener: Option<Py<PyAny>>,
    interval: f64,
    collective: Option<Bound<'_, PyAny>>,
) -> PyResult<PyTraining> {
    let options = settings::options(settings, &rows.names())?;
    let listener = listener.map(|callable| Listener {
        callable,
        interval: Duration::from_secs_f64(interval),
        start: Instant::now(),
        last_call: Mutex::new(Instant::now()),
    });
    let collective = collective.map(PyCollective::new).transpose()?;
    let ranks = collective.as_ref().map(|own| Ranks(own)).unwrap_or_default();
    let training = job::run(py, threads, |job| {
        let gpu = device::open(&options.params, job)?;
        let tell = |note: Note| job.warn(worded(&note));
        let show =
            |progress: Progress<'_>| listener.iter().for_each(|own| own.notify(progress, job));
        let context =
            Context::new().on_note(&tell).on_progress(&show).cancelled_by(job.cancel_flag());
        let context = context.with_share_of(ranks.0).on(gpu.as_deref());

        let continue_from = earlier.map(|model| model.0.clone());
        let mut roles = rows.roles(continue_from.as_ref(), ranks)?;
        roles.exposure = roles.exposure.or(options.roles.exposure.clone());
        let mut options = TrainOptions { roles, continue_from, ..options };
        let dropped = options.drop.clone();
        let data = rows.data(|frame| frame.for_training(&mut options, &tell, ranks))?;
        let valid = match &evaluation {
            None => None,
            Some(Evaluation::Share(share)) => Some(ValidData::Share(*share)),
            Some(Evaluation::Rows(valid)) => Some(ValidData::Rows {
                data: valid.get().data(|frame| {
                    frame.for_validation(&TrainOptions { drop: dropped, ..options.clone() }, ranks)
                })?,
                roles: valid.get().roles(options.continue_from.as_ref(), ranks)?.into(),
            }),
        };
        options.valid = valid;
        let training = boskage_pipeline::train(data, &options, &context).or_raise()?;
        training.warnings().into_iter().for_each(tell);
        training.remove_checkpoint().or_raise()?;
        Ok(PyTraining(training))
    });
    collective.and_then(PyCollective::into_exception).map_or(training, Err)
}

struct Listener {
    callable: Py<PyAny>,
    interval: Duration,
    start: Instant,
    last_call: Mutex<Instant>,
}

impl Listener {
    fn notify(&self, progress: Progress<'_>, job: &Job) {
        let mut last_call = job::lock(&self.last_call);
        if last_call.elapsed() < self.interval {
            return;
        }
        *last_call = Instant::now();
        let stage = if progress.stage == Stage::Choosing { "choosing" } else { "training" };
        let curves = progress.round.history.iter();
        let scores =
            Vec::from_iter(curves.filter_map(|own| Some((&own.metric, own.values.last()?))));
        let round = progress.round.index + 1;
        let left = progress.time_left(self.start.elapsed()).map(|left| left.as_secs_f64());
        let arguments = (stage, round, progress.rounds, scores, left);
        job.call(|py| self.callable.call1(py, arguments).map(drop));
    }
}

/// A model, and what its training found.
#[pyclass(name = "Training", module = "boskage._native", frozen)]
pub struct PyTraining(Training);

#[pymethods]
impl PyTraining {
    #[getter]
    fn model(&self) -> PyModel {
        PyModel(self.0.model().clone())
    }

    /// The summary as text and as JSON.
    fn summary(&self) -> (String, String) {
        let summary = Summary::new(&self.0);
        (summary.text(), summary.json())
    }

    /// The HTML report. It is also written to `path`, if there is one.
    fn report(
        &self,
        py: Python<'_>,
        path: Option<PathBuf>,
        #[pyo3(from_py_with = job::thread_count)] threads: Option<usize>,
    ) -> PyResult<String> {
        job::run(py, threads, |_| {
            path.iter().try_for_each(|path| outputs::check(path, [])).or_raise()?;
            let page = boskage_report::html(&self.0, &spell).or_raise()?;
            path.iter().try_for_each(|path| atomic::write(path, page.as_bytes())).or_raise()?;
            Ok(page)
        })
    }
}
