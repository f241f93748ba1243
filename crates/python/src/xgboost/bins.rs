//! Binned rows, which a `DMatrix` keeps for later trainings.

use std::sync::atomic::{AtomicU64, Ordering};

use boskage_pipeline::Gpu;
use boskage_pipeline::gbdt::{Binned, EvalSet, Options, Trainer};
use pyo3::prelude::*;

use super::forest::Forest;
use super::rows::{Rows, check_categories};
use super::run;
use super::settings::Settings;
use crate::device;
use crate::error::OrRaise;
use crate::job::Job;

/// Training rows on their device.
#[pyclass(frozen, module = "boskage._native.xgboost")]
pub struct Bins {
    pub rows: Binned<'static>,
    /// Tells these bins from all others, without keeping them alive.
    #[pyo3(get)]
    serial_number: u64,
}

/// Rows to evaluate on, under the cuts of some [`Bins`].
#[pyclass(frozen, module = "boskage._native.xgboost")]
pub struct EvalBins(pub EvalSet<'static>);

#[pymethods]
impl Bins {
    /// `base` is the model that training will continue.
    #[new]
    fn new(
        py: Python<'_>,
        settings: &Settings,
        rows: Rows,
        base: Option<&Forest>,
    ) -> PyResult<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let params = &settings.params;
        run(py, params.thread_limit(), |job| {
            let gpu = device::open(params, job)?;
            let continuing = base.map(|forest| &forest.model);
            let options = Options { continuing, ..options(gpu.as_deref(), job) };
            let trainer = Trainer::with_options(params, options);
            let rows = rows.with_dataset(|rows| Ok(trainer.bin(rows).or_raise()?.into_owned()))?;
            Ok(Self { rows, serial_number: MADE.fetch_add(1, Ordering::Relaxed) })
        })
    }

    /// `model` is one that was started on these bins.
    fn for_evaluation(
        &self,
        py: Python<'_>,
        settings: &Settings,
        name: &str,
        rows: Rows,
        model: &Forest,
    ) -> PyResult<EvalBins> {
        run(py, settings.params.thread_limit(), |job| {
            let gpu = device::open(&settings.params, job)?;
            let options = options(gpu.as_deref(), job);
            let trainer = Trainer::with_options(&settings.params, options);
            rows.with_dataset(|rows| {
                check_categories(&model.model, rows.features())?;
                Ok(EvalBins(trainer.bin_eval_set(&self.rows, name, rows).or_raise()?.into_owned()))
            })
        })
    }
}

fn options<'a>(gpu: Option<&'a dyn Gpu>, job: &'a Job) -> Options<'a> {
    let mut options = Options { cancel: Some(job.cancel_flag()), ..Options::default() };
    if let Some(gpu) = gpu {
        options.device = gpu;
    }
    options
}
