//! What a `DMatrix` holds, as the libraries' features and data sets.

use std::collections::BTreeMap;

use boskage_pipeline::gbdt::{Dataset, Features, Kind};
use boskage_pipeline::ndarray::{ArrayView2, Ix2};
use boskage_pipeline::{Absent, Model, Table};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::data::Input;
use crate::error::OrRaise;

/// `Features` of `_features.py`, which describes the fields.
#[derive(FromPyObject)]
pub struct Matrix {
    #[pyo3(from_py_with = input)]
    values: Input,
    missing: f64,
    levels: BTreeMap<usize, Vec<String>>,
    categorical: Vec<usize>,
}

fn input(values: &Bound<'_, PyAny>) -> PyResult<Input> {
    Input::new(values, None)
}

impl Matrix {
    /// Calls `work` on the features, with NaN for `missing`. Call it inside a job.
    pub fn with_features<T>(&self, work: impl FnOnce(Features<'_>) -> PyResult<T>) -> PyResult<T> {
        let given = self.values.features()?;
        // In XGBoost the marker belongs to the matrix, so the model must not come to remember it.
        let marker = Some(self.missing).filter(|marker| !marker.is_nan());
        let unlabelled = Dataset::new(given.view(), Vec::<f32>::new());
        let cleaned = unlabelled.missing(marker).or_raise()?;
        match cleaned.features() {
            Features::Dense(array) if !self.levels.is_empty() => work((&self.table(array)?).into()),
            features => work(features),
        }
    }

    /// Numbered columns, whose categories a model can match by name.
    fn table(&self, array: ArrayView2<'_, f32>) -> PyResult<Table> {
        let columns = (0..array.ncols()).into_par_iter().map(|at| array.column(at).to_vec());
        let mut table = Table::builder();
        for (at, values) in columns.collect::<Vec<_>>().into_iter().enumerate() {
            let kind = match self.levels.get(&at) {
                Some(levels) => Kind::Category(levels.iter().cloned().collect()),
                None => Kind::Number,
            };
            table = table.column(at.to_string(), kind, values);
        }
        table.build().or_raise()
    }
}

/// Refuses a category that training never saw, as XGBoost does.
pub fn check_categories(model: &Model, features: Features<'_>) -> PyResult<()> {
    let Features::Table(table) = features else { return Ok(()) };
    match model.unseen_categories(table).or_raise()?.first() {
        None => Ok(()),
        Some((column, cells)) => Err(PyValueError::new_err(format!(
            "Found a category not in the training set, in {cells} rows of column {column} (from 0); \
             make those values missing"
        ))),
    }
}

/// A matrix of `f32` in Python's memory, with a row for each row of features.
pub struct Floats(Input);

impl<'py> FromPyObject<'_, 'py> for Floats {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        input(&array).map(Self)
    }
}

impl Floats {
    pub fn view(&self) -> PyResult<ArrayView2<'_, f32>> {
        match &self.0 {
            Input::Array(array) => array.view::<f32, Ix2>().or_raise(),
            _ => Err(PyTypeError::new_err("expected an array")),
        }
    }
}

/// Features, labels, weights, base margins and the sizes of the queries.
#[derive(FromPyObject)]
pub struct Rows(Matrix, Floats, Option<Floats>, Option<Floats>, Option<Vec<usize>>);

impl Rows {
    /// Calls `work` on the rows. Call it inside a job.
    pub fn with_dataset<T>(&self, work: impl FnOnce(&Dataset<'_>) -> PyResult<T>) -> PyResult<T> {
        let Self(matrix, labels, weights, base_margins, groups) = self;
        matrix.with_features(|features| {
            let mut rows = Dataset::new(features, labels.view()?).absent(Absent::Missing);
            rows = rows.categorical(&matrix.categorical);
            if let Some(weights) = weights {
                rows = rows.weights(weights.view()?);
            }
            if let Some(margins) = base_margins {
                rows = rows.base_margins(margins.view()?);
            }
            if let Some(sizes) = groups {
                rows = rows.groups(&sizes[..]);
            }
            work(&rows)
        })
    }
}
