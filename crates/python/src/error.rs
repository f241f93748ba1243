//! The libraries' errors as exceptions, and their notes as warnings.

use std::io;

use boskage_pipeline::{Error, ErrorKind, Setting};
use pyo3::exceptions::{
    PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyUserWarning, PyValueError,
};
use pyo3::prelude::*;

pyo3::create_exception!(
    boskage,
    BoskageWarning,
    PyUserWarning,
    "A guess, a loss or a doubt in work that went ahead all the same."
);

/// Turns the error of any of our libraries into an exception. It needs no GIL.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error.into()))
    }
}

fn exception(error: &Error) -> PyErr {
    let message = error.worded(&spell);
    match error.kind() {
        ErrorKind::Io(kind) => io::Error::new(kind, message).into(),
        ErrorKind::Memory => PyMemoryError::new_err(message),
        ErrorKind::System => PyRuntimeError::new_err(message),
        ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// An option as an estimator's argument.
pub fn spell(setting: &Setting) -> String {
    const LISTS: [&str; 5] = ["categorical", "drop", "missing", "not_missing", "numeric"];
    let name = match setting.name {
        "rounds" => "n_estimators",
        "early_stopping" => "early_stopping_rounds",
        "valid" => "eval_set",
        "weight" => "sample_weight",
        "group" => "groups",
        "month_first" => return "`day_first=False`".to_owned(),
        "day_first" => return "`day_first=True`".to_owned(),
        other => other,
    };
    match &setting.value {
        None => format!("`{name}`"),
        Some(value) if LISTS.contains(&name) => format!("`{name}=[{value:?}]`"),
        Some(number) if number.parse::<f64>().is_ok() => format!("`{name}={number}`"),
        Some(text) => format!("`{name}={text:?}`"),
    }
}

/// Issues a `BoskageWarning` at the line that called the package.
pub fn warn(py: Python<'_>, message: impl ToString) -> PyResult<()> {
    py.import("boskage._warnings")?.call_method1("warn", (message.to_string(),))?;
    Ok(())
}
