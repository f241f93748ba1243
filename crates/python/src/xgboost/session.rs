//! A training that Python steps, so that callbacks run between its rounds as plain Python.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use boskage_pipeline::gbdt::model::Link;
use boskage_pipeline::gbdt::{self, Options, Pair};
use boskage_pipeline::ndarray::{Array2, Zip};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use super::bins::{Bins, EvalBins};
use super::forest::Forest;
use super::rows::Floats;
use super::settings::Settings;
use super::{OrRefuse, XGBoostError, run};
use crate::error::OrRaise;
use crate::job::SIGNAL_INTERVAL;

/// The engine's session, on its own threads.
#[pyclass(module = "boskage._native.xgboost")]
pub struct Session {
    /// Python needs a class to be `Sync`. It already lends this one to one caller at a time.
    session: Mutex<gbdt::Session<'static>>,
    cancelled: &'static AtomicBool,
    /// Whether the last round was too short to be worth interrupting for Ctrl-C.
    is_brief: bool,
    watched: usize,
    link: Link,
    /// With those of a continued model.
    #[pyo3(get)]
    rounds: usize,
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        settings: &Settings,
        bins: &Bins,
        watched: Vec<PyRef<'_, EvalBins>>,
    ) -> PyResult<Self> {
        let sets = Vec::from_iter(watched.iter().map(|set| set.0.clone()));
        // The session borrows its flag for as long as Python likes, which costs one byte.
        let cancelled = &*Box::leak(Box::new(AtomicBool::new(false)));
        run(py, settings.params.thread_limit(), |_| {
            let options = Options { cancel: Some(cancelled), ..Options::default() };
            let session = gbdt::Session::new(&settings.params, &bins.rows, &sets, options);
            let session = session.or_raise()?;
            let start = session.model().or_raise()?;
            Ok(Self {
                session: session.into(),
                cancelled,
                is_brief: false,
                watched: sets.len(),
                link: start.parts().link,
                rounds: start.rounds(),
            })
        })
    }

    fn set_settings(&mut self, py: Python<'_>, settings: &Settings) -> PyResult<()> {
        py.detach(|| self.session().set_params(&settings.params)).or_refuse()
    }

    /// Adds a round, from these gradients and hessians if there are any.
    fn step(&mut self, py: Python<'_>, gradients: Option<(Floats, Floats)>) -> PyResult<()> {
        let pairs = gradients.as_ref().map(|(grad, hess)| pairs(grad, hess)).transpose()?;
        let (cancelled, is_brief) = (self.cancelled, self.is_brief);
        let mut round = || {
            let started = Instant::now();
            match &pairs {
                Some(pairs) => self.session().step_with(pairs.view())?,
                None => self.session().step()?,
            }
            self.rounds += 1;
            self.is_brief = started.elapsed() < SIGNAL_INTERVAL;
            Ok::<_, gbdt::Error>(())
        };
        py.detach(|| if is_brief { Ok(round()) } else { interruptible(cancelled, round) })?
            .or_refuse()
    }

    /// Each metric's present value, for each watched set.
    fn evaluate(&mut self, py: Python<'_>) -> PyResult<Vec<Vec<f64>>> {
        let sets = self.watched;
        let values = py.detach(|| {
            let curves = self.session().evaluate()?.iter();
            Ok::<Vec<_>, gbdt::Error>(
                curves.filter_map(|curve| curve.values.last().copied()).collect(),
            )
        });
        let values = values.or_refuse()?;
        let metrics = values.len() / sets.max(1);
        Ok((0..sets).map(|set| values[set * metrics..][..metrics].to_vec()).collect())
    }

    /// The present predictions of a watched set, or else of the training rows.
    fn predictions<'py>(
        &mut self,
        py: Python<'py>,
        watched: Option<usize>,
        as_margins: bool,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let link = if as_margins { Link::Identity } else { self.link };
        let values = py.detach(|| {
            let mut values = match watched {
                Some(set) => self.session().eval_margins(set)?,
                None => self.session().margins()?,
            };
            if !values.is_standard_layout() {
                values = values.as_standard_layout().into_owned();
            }
            let outputs = values.ncols();
            link.apply(values.as_slice_mut().expect("it was made row-major"), outputs);
            Ok::<_, gbdt::Error>(values)
        });
        Ok(values.or_refuse()?.into_pyarray(py))
    }

    fn model(&mut self, py: Python<'_>) -> PyResult<Forest> {
        run(py, Some(1), |_| Forest::of_training(self.session().model().or_raise()?).or_raise())
    }
}

impl Session {
    fn session(&mut self) -> &mut gbdt::Session<'static> {
        self.session.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

fn pairs(gradients: &Floats, hessians: &Floats) -> PyResult<Array2<Pair>> {
    let (gradients, hessians) = (gradients.view()?, hessians.view()?);
    if gradients.dim() != hessians.dim() {
        return Err(XGBoostError::new_err(format!(
            "the gradients have the shape {:?}, but the hessians {:?}",
            gradients.dim(),
            hessians.dim()
        )));
    }
    Ok(Zip::from(gradients).and(hessians).map_collect(|&grad, &hess| Pair { grad, hess }))
}

/// Runs `work` on another thread, and sets `cancelled` if a signal raises an exception meanwhile.
fn interruptible<T: Send>(cancelled: &AtomicBool, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        let worker = scope.spawn(move || drop(sender.send(work())));
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                    .inspect_err(|_| cancelled.store(true, Ordering::Relaxed))?,
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(worker.join().expect_err("it sent nothing"));
                }
            }
        }
    })
}
