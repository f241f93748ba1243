//! The native classes of `boskage.xgboost`, which keeps names, attributes and parameters in Python.
//!
//! Models here always have numbered features, because XGBoost matches columns by position.

mod bins;
mod files;
mod forest;
mod rows;
mod session;
mod settings;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::job::{self, Job};

pyo3::import_exception!(boskage.xgboost._errors, XGBoostError);

/// Adds the classes to `boskage._native.xgboost`.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("HAS_GPU", cfg!(feature = "gpu"))?;
    module.add_class::<bins::Bins>()?;
    module.add_class::<bins::EvalBins>()?;
    module.add_class::<forest::Forest>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<settings::Settings>()?;
    module.add_function(wrap_pyfunction!(files::read_csv, module)?)?;
    module.add_function(wrap_pyfunction!(files::read_libsvm, module)?)?;
    module.add_function(wrap_pyfunction!(files::write_file, module)?)?;
    module.add_function(wrap_pyfunction!(settings::parameter_names, module)?)
}

/// A `ValueError` as the subclass that XGBoost's users catch.
fn as_xgboost_error(error: PyErr) -> PyErr {
    Python::attach(|py| {
        let is_plain = error.get_type(py).is(py.get_type::<PyValueError>());
        if is_plain { XGBoostError::new_err(error.value(py).to_string()) } else { error }
    })
}

/// [`job::run`], with that exception.
fn run<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Job) -> PyResult<T> + Send,
) -> PyResult<T> {
    job::run(py, threads, work).map_err(as_xgboost_error)
}

/// [`OrRaise`](crate::error::OrRaise) with that exception, for use outside [`run`].
trait OrRefuse<T> {
    fn or_refuse(self) -> PyResult<T>;
}

impl<T, R: crate::error::OrRaise<T>> OrRefuse<T> for R {
    fn or_refuse(self) -> PyResult<T> {
        self.or_raise().map_err(as_xgboost_error)
    }
}
