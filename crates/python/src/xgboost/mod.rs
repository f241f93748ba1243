//! The native classes of `boskage.xgboost`.

use pyo3::prelude::*;

/// Adds the classes to `boskage._native.xgboost`.
pub fn register(_module: &Bound<'_, PyModule>) -> PyResult<()> {
    Ok(())
}
