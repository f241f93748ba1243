//! The rows that an estimator trains on or evaluates, with their labels and other roles.

use std::sync::Mutex;

use boskage_pipeline::{ColumnSource, Data, Model, RoleOptions};
use boskage_tensor_core::Table;
use boskage_tensor_core::collective::Ranks;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::data::{Frame, Input};
use crate::job;

/// Features, and the labels and other values that are attached to them.
#[pyclass(name = "Rows", module = "boskage._native", frozen)]
pub struct PyRows {
    pub features: Input,
    /// Each with its role and the name of its column.
    attached: Mutex<Vec<(String, String, Input)>>,
}

#[pymethods]
impl PyRows {
    #[new]
    fn new(features: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { features: Input::new(features, None)?, attached: Mutex::default() })
    }

    /// Gives the rows their `label`, `weight`, `offset`, `exposure`, `group` or `by`, under a name
    /// for messages.
    fn attach(&self, role: String, name: String, values: &Bound<'_, PyAny>) -> PyResult<()> {
        let values = Input::per_row(values, &name)?;
        let (rows, found) = (self.features.rows(), values.rows());
        if found != rows {
            return Err(PyValueError::new_err(format!(
                "X has {rows} rows, but {name} has {found}"
            )));
        }
        job::lock(&self.attached).push((role, name, values));
        Ok(())
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.features.rows(), self.features.columns())
    }

    /// The names of a frame's columns; none for a matrix.
    #[getter]
    pub fn names(&self) -> Vec<String> {
        if let Input::Frame(frame) = &self.features { frame.names().to_vec() } else { Vec::new() }
    }
}

impl PyRows {
    pub fn data(&self, table: impl FnOnce(&Frame) -> PyResult<Table>) -> PyResult<Data> {
        Ok(match &self.features {
            Input::Array(array) => Data::Array(array.clone()),
            Input::Frame(frame) => table(frame)?.into(),
            Input::Sparse(matrix) => matrix.to_csr()?.into(),
        })
    }

    /// The values that were attached in this role.
    pub fn attached(&self, role: &str, ranks: Ranks<'_>) -> PyResult<Option<ColumnSource>> {
        let attached = job::lock(&self.attached);
        let found = attached.iter().find(|(own, ..)| own == role);
        found
            .map(|(_, name, values)| Ok(ColumnSource::Values(values.to_table(name, ranks)?.into())))
            .transpose()
    }

    /// The attached roles. Without attached weights, rows are weighted only if they have the column
    /// that weighted the training of `model`.
    pub fn roles(&self, model: Option<&Model>, ranks: Ranks<'_>) -> PyResult<RoleOptions> {
        let column = model.and_then(|model| model.parts().columns.weight.as_ref());
        let weight = self.attached("weight", ranks)?;
        Ok(RoleOptions {
            label: Vec::from_iter(self.attached("label", ranks)?),
            unweighted: weight.is_none() && !column.is_some_and(|name| self.names().contains(name)),
            weight,
            offset: self.attached("offset", ranks)?,
            exposure: self.attached("exposure", ranks)?,
            group: self.attached("group", ranks)?,
            ..RoleOptions::default()
        })
    }
}
