//! Parameters on XGBoost's defaults.

use std::collections::BTreeMap;

use boskage_pipeline::Params;
use boskage_pipeline::gbdt::{Error, NamedMetric, Objective};
use pyo3::prelude::*;

use super::OrRefuse;

/// The engine's own name for each parameter and alias.
#[pyfunction]
pub fn parameter_names() -> BTreeMap<&'static str, &'static str> {
    let mut names = BTreeMap::new();
    for info in Params::describe() {
        names.extend(info.aliases.iter().chain([&info.name]).map(|&name| (name, info.name)));
    }
    names
}

/// Checked parameters, which always name an objective.
#[pyclass(frozen, module = "boskage._native.xgboost")]
pub struct Settings {
    pub params: Params,
    /// The parameters that were left out because they would change nothing.
    #[pyo3(get)]
    idle: Vec<&'static str>,
}

impl Settings {
    pub fn objective(&self) -> &Objective {
        self.params.objective().unwrap_or(&Objective::SquaredError)
    }
}

#[pymethods]
impl Settings {
    /// `pairs` go by the engine's own names.
    #[new]
    fn new(mut pairs: Vec<(String, String)>) -> PyResult<Self> {
        let mut idle = Vec::new();
        loop {
            match Params::xgboost().set_all(pairs.clone()).and_then(|builder| builder.build()) {
                Err(Error::Idle { name, .. }) if !idle.contains(&name) => {
                    pairs.retain(|(given, _)| given != name);
                    idle.push(name);
                }
                built => return Ok(Self { params: built.or_refuse()?, idle }),
            }
        }
    }

    /// The metrics' names in the evaluation log.
    #[getter]
    fn metrics(&self) -> Vec<String> {
        self.params.metrics(self.objective()).iter().map(NamedMetric::label).collect()
    }

    /// For each metric, whether a higher value is better.
    #[getter]
    fn maximized(&self) -> Vec<bool> {
        self.params.metrics(self.objective()).iter().map(NamedMetric::higher_is_better).collect()
    }

    fn get(&self, name: &str) -> PyResult<Option<String>> {
        self.params.get(name).or_refuse()
    }
}
