//! `boskage._native`, the part of the Python package that is written in Rust.
//!
//! It only translates. Every rule about data and models is in the libraries below it.

// What every entry point uses.
mod collective;
mod data;
mod device;
mod error;
mod job;

// The entry points.
mod command;
mod examine;
mod model;
mod rows;
mod score;
mod settings;
mod train;
mod xgboost;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("BoskageWarning", module.py().get_type::<error::BoskageWarning>())?;
    module.add_class::<model::PyModel>()?;
    module.add_class::<rows::PyRows>()?;
    module.add_class::<train::PyTraining>()?;
    module.add_function(wrap_pyfunction!(train::train, module)?)?;
    module.add_function(wrap_pyfunction!(examine::examine, module)?)?;
    module.add_function(wrap_pyfunction!(examine::drift, module)?)?;
    module.add_function(wrap_pyfunction!(examine::explanations, module)?)?;
    module.add_function(wrap_pyfunction!(settings::check_parameter, module)?)?;
    module.add_function(wrap_pyfunction!(command::run_command, module)?)?;

    // Python can import a native module's submodule only if it is in `sys.modules`.
    let xgboost = PyModule::new(module.py(), "boskage._native.xgboost")?;
    xgboost::register(&xgboost)?;
    module.py().import("sys")?.getattr("modules")?.set_item(xgboost.name()?, &xgboost)?;
    module.add("xgboost", xgboost)
}
