//! A column of Python objects, whose type is that of its values or, if they are mixed, text.

use boskage_tensor_core::calendar::format_timestamp;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString};

use super::column::{Column, Dictionary};

#[derive(Clone, Copy)]
enum Value {
    Missing,
    Bool(bool),
    Integer(i64),
    /// Beyond `i64`, as its code in the dictionary.
    Digits(u32),
    Number(f64),
    Days(f64),
    /// Its code in the dictionary.
    Text(u32),
}

pub fn column(objects: &Bound<'_, PyList>) -> PyResult<Column> {
    let mut dictionary = Dictionary::default();
    let values = objects.iter().map(|object| Value::of(&object, &mut dictionary));
    let values = values.collect::<PyResult<Vec<_>>>()?;
    let all = |fits: fn(&Value) -> bool| {
        values.iter().all(|value| matches!(value, Value::Missing) || fits(value))
    };
    let floats = || values.iter().map(|value| value.to_f64());
    Ok(if all(|value| matches!(value, Value::Integer(_))) {
        let integer =
            |value: &Value| if let Value::Integer(own) = *value { Some(own) } else { None };
        Column::of_integers(values.iter().map(integer))
    } else if all(|value| matches!(value, Value::Bool(_))) {
        Column::Bools(floats().map(|value| value as f32).collect())
    } else if all(|value| matches!(value, Value::Number(_) | Value::Integer(_) | Value::Bool(_))) {
        Column::Doubles(floats().collect())
    } else if all(|value| matches!(value, Value::Days(_))) {
        Column::Days(floats().collect())
    } else {
        let codes = values.iter().map(|value| value.to_code(&mut dictionary)).collect();
        Column::Texts(dictionary.into_levels(), codes)
    })
}

impl Value {
    fn of(object: &Bound<'_, PyAny>, dictionary: &mut Dictionary) -> PyResult<Self> {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(value) = Self::of_plain(object, dictionary)? {
            return Ok(value);
        }
        let plain = PLAIN.import(object.py(), "boskage._data", "plain_value")?.call1((object,))?;
        match Self::of_plain(&plain, dictionary)? {
            Some(value) => Ok(value),
            None => plain.extract().map(|(days,)| Self::Days(days)),
        }
    }

    fn of_plain(object: &Bound<'_, PyAny>, dictionary: &mut Dictionary) -> PyResult<Option<Self>> {
        Ok(Some(if let Ok(number) = object.cast::<PyFloat>() {
            if number.value().is_nan() { Self::Missing } else { Self::Number(number.value()) }
        } else if let Ok(text) = object.cast::<PyString>() {
            Self::Text(dictionary.code(&text.to_string_lossy()))
        } else if let Ok(truth) = object.cast::<PyBool>() {
            Self::Bool(truth.is_true())
        } else if object.is_instance_of::<PyInt>() {
            match object.extract() {
                Ok(integer) => Self::Integer(integer),
                Err(_) => Self::Digits(dictionary.code(object.str()?.to_str()?)),
            }
        } else if object.is_none() {
            Self::Missing
        } else {
            return Ok(None);
        }))
    }

    fn to_f64(self) -> f64 {
        match self {
            Self::Bool(truth) => truth.into(),
            Self::Integer(integer) => integer as f64,
            Self::Number(number) | Self::Days(number) => number,
            Self::Missing | Self::Digits(_) | Self::Text(_) => f64::NAN,
        }
    }

    fn to_code(self, dictionary: &mut Dictionary) -> f32 {
        let text = match self {
            Self::Missing => return f32::NAN,
            Self::Digits(code) | Self::Text(code) => return code as f32,
            Self::Bool(truth) => truth.to_string(),
            Self::Integer(integer) => integer.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Days(days) => format_timestamp(days),
        };
        dictionary.code(&text) as f32
    }
}
