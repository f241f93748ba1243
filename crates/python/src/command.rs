//! The `boskage` command, for the script that the package puts on the path.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the command and returns its exit status. It takes over the process's signals.
#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| boskage::run(arguments))
}
