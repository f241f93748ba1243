//! An estimator's arguments, which Python sends as JSON, as the options of training.

use std::collections::BTreeMap;

use boskage_pipeline::gbdt::task::Threshold;
use boskage_pipeline::gbdt::{Error, ParamInfo};
use boskage_pipeline::{
    Choice, ColumnSource, DateOrder, Params, ReadOptions, RoleOptions, TrainOptions,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::OrRaise;

/// Raises an error that suggests the nearest name, unless this is a parameter's.
#[pyfunction]
pub fn check_parameter(name: &str) -> PyResult<()> {
    ParamInfo::find(name).map(drop).or_raise()
}

/// The options, except for roles that are given as arrays. Positions refer to the columns `names`.
pub fn options(json: &str, names: &[String]) -> PyResult<TrainOptions> {
    let mut given = Given(serde_json::from_str(json).map_err(refusal)?);
    let named = |column: ColumnRef| column.name(names);
    let mut columns = |name| -> PyResult<Vec<String>> {
        let columns = given.take::<Vec<ColumnRef>>(name, "a list of names or positions")?;
        Ok(columns.into_iter().flatten().map(named).collect())
    };
    let drop = columns("drop")?;
    let categorical = columns("categorical")?;
    let text = columns("text")?;
    let numeric = columns("numeric")?;

    let order =
        |is_day_first| if is_day_first { DateOrder::DayFirst } else { DateOrder::MonthFirst };
    Ok(TrainOptions {
        drop,
        categorical,
        text,
        positive: given.take("positive", "a class")?,
        time: given.take("time", "a column's name or position")?.map(named),
        absent: given.choose("absent")?,
        effort: given.choose("effort")?.unwrap_or_default(),
        format: given.choose("for_format")?.unwrap_or_default(),
        split: given.choose("split")?,
        rounds: given.take("n_estimators", "a whole number from 0")?,
        early_stopping: given
            .take::<std::num::NonZeroUsize>("early_stopping_rounds", "a whole number from 1")?
            .map(usize::from),
        reading: ReadOptions {
            numeric,
            missing: given.take("missing", "a list of values")?.unwrap_or_default(),
            not_missing: given.take("not_missing", "a list of words")?.unwrap_or_default(),
            decimal: given.choose("decimal")?,
            date_order: given.take("day_first", "True or False")?.map(order),
            date_format: given.take("date_format", "text such as \"%d-%m-%y\"")?,
            ..ReadOptions::default()
        },
        roles: RoleOptions {
            exposure: given.take("exposure", "a column's name")?.map(ColumnSource::Name),
            ..RoleOptions::default()
        },
        threshold: given.threshold()?,
        log_label: given.take("log_label", "True or False")?.unwrap_or_default(),
        checkpoint: given.take("checkpoint", "a file's path")?,
        keep_sample: true,
        params: given.into_params()?,
        ..TrainOptions::default()
    })
}

fn refusal(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The arguments that have not been taken yet.
struct Given(Map<String, Value>);

impl Given {
    /// What is left must be parameters, each under one of its names.
    fn into_params(self) -> PyResult<Params> {
        let mut seen = BTreeMap::new();
        for name in self.0.keys() {
            let parameter = match ParamInfo::find(name) {
                Ok(parameter) => parameter,
                // Its advice may name an option, which must be spelt as a keyword.
                Err(foreign @ Error::ForeignParam { .. }) => return Err(foreign).or_raise(),
                Err(_) => continue,
            };
            if let Some(alias) = seen.insert(parameter.name, name) {
                let message = format!("{alias} and {name} are the same parameter; give one");
                return Err(PyValueError::new_err(message));
            }
        }
        Params::deserialize(Value::Object(self.0)).map_err(refusal)
    }

    fn threshold(&mut self) -> PyResult<Option<Threshold>> {
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        self.0.remove("threshold").map(|value| text(value).parse()).transpose().or_raise()
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str, expected: &str) -> PyResult<Option<T>> {
        let read =
            |value: Value| T::deserialize(&value).map_err(|_| bad_value(name, &value, expected));
        self.0.remove(name).map(read).transpose()
    }

    fn choose<T: Choice>(&mut self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.remove(name) else { return Ok(None) };
        let chosen = value.as_str().and_then(T::named).map(Some);
        let words = Vec::from_iter(T::NAMES.iter().map(|(word, _)| format!("{word:?}")));
        chosen.ok_or_else(|| bad_value(name, &value, &words.join(" or ")))
    }
}

fn bad_value(name: &str, value: &Value, expected: &str) -> PyErr {
    PyValueError::new_err(format!("{name} cannot be {value}: expected {expected}"))
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ColumnRef {
    Name(String),
    Number(usize),
}

impl ColumnRef {
    /// A number is the column that is named so, as in a frame without a header, or else a position.
    fn name(self, names: &[String]) -> String {
        match self {
            Self::Name(name) => name,
            Self::Number(at) if at >= names.len() || names.contains(&at.to_string()) => {
                at.to_string()
            }
            Self::Number(at) => names[at].clone(),
        }
    }
}
