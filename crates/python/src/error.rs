//! The libraries' errors as exceptions, and their notes as warnings.

use std::io;

use boskage_pipeline::{Error, ErrorKind, Note, Setting};
use pyo3::exceptions::{
    PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyUserWarning, PyValueError,
};
use pyo3::prelude::*;

pyo3::create_exception!(
    boskage,
    BoskageWarning,
    PyUserWarning,
    "A guess about the data, some data that was left out, or a reason to doubt a result."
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
    let message = with_row_index(error.worded(&spell));
    match error.kind() {
        ErrorKind::Io(kind) => io::Error::new(kind, message).into(),
        ErrorKind::Memory => PyMemoryError::new_err(message),
        ErrorKind::System => PyRuntimeError::new_err(message),
        ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// A note's message, with options spelt as keyword arguments.
pub fn worded(note: &Note) -> String {
    with_row_index(note.worded(&spell))
}

/// The reader of text counts rows from 1, as in a file, and all else here counts from 0.
fn with_row_index(message: String) -> String {
    let renumbered = message.split_once("the table, row ").and_then(|(before, rest)| {
        let after = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let row = rest[..rest.len() - after.len()].parse::<u64>().ok()?.checked_sub(1)?;
        Some(format!("{before}row index {row}{after}"))
    });
    renumbered.unwrap_or(message)
}

/// An option as an estimator's argument.
pub fn spell(setting: &Setting) -> String {
    const LISTS: [&str; 6] = ["categorical", "drop", "missing", "not_missing", "numeric", "text"];
    let name = match setting.name {
        "rounds" => "n_estimators",
        "early_stopping" => "early_stopping_rounds",
        "valid" => "eval_set",
        "weight" => "sample_weight",
        "group" => "groups",
        "month_first" => return "`day_first=False`".to_owned(),
        "day_first" => return "`day_first=True`".to_owned(),
        "drop_missing_labels" => return "only the rows that have one".to_owned(),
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
