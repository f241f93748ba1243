//! Python's arrays, sparse matrices and frames as the libraries' rows.
//!
//! `boskage/_data.py` tells what an object is and takes it apart; here its memory is borrowed.

mod arrow;
mod borrowed;
mod column;
mod frame;
mod objects;
mod shares;

use std::sync::Arc;

use boskage_pipeline::Model;
use boskage_pipeline::gbdt::model::{FeatureData, IntoFeatures};
use boskage_pipeline::ndarray::Ix2;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::table::Buffer;
use boskage_tensor_core::{Csr, CsrView, DType, Field, Kind, Table, Tensor};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::OrRaise;
pub use borrowed::single_row;
pub use frame::Frame;

/// Rows in Python's memory, which they keep alive. Clones share them.
#[derive(Clone)]
pub enum Input {
    /// A matrix of `f32` or `f64`.
    Array(Tensor),
    Frame(Frame),
    Sparse(Sparse),
}

/// A SciPy matrix in compressed rows.
#[derive(Clone)]
pub struct Sparse {
    offsets: Arc<[usize]>,
    indices: Buffer<u32>,
    values: Buffer<f32>,
    columns: usize,
}

impl Sparse {
    /// A copy that owns its entries.
    pub fn to_csr(&self) -> PyResult<Csr> {
        let (indices, values) = (self.indices.to_vec(), self.values.to_vec());
        Csr::new(self.offsets.to_vec(), indices, values, self.columns).map_err(broken)
    }

    /// Checks every entry, so call it once.
    pub fn view(&self) -> PyResult<CsrView<'_>> {
        CsrView::new(&self.offsets, &self.indices, &self.values, self.columns).map_err(broken)
    }
}

fn broken(error: boskage_tensor_core::CsrError) -> PyErr {
    PyValueError::new_err(format!("the sparse matrix is broken: {error}"))
}

impl Input {
    /// Any matrix of features. For a `model`, a frame's other columns are left alone.
    pub fn new(data: &Bound<'_, PyAny>, model: Option<&Model>) -> PyResult<Self> {
        static ROWS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(matrix) = borrowed::matrix(data) {
            return Ok(Self::Array(matrix));
        }
        let describe = ROWS.import(data.py(), "boskage._data", "rows")?;
        Self::described(&describe.call1((data, model.is_some()))?, model)
    }

    /// Labels, weights or the like: a vector, which is one column, or a matrix. `what` names them.
    pub fn per_row(values: &Bound<'_, PyAny>, what: &str) -> PyResult<Self> {
        let module = values.py().import("boskage._data")?;
        Self::described(&module.call_method1("per_row", (values, what))?, None)
    }

    fn described(description: &Bound<'_, PyAny>, model: Option<&Model>) -> PyResult<Self> {
        let (form, parts): (String, Bound<'_, PyAny>) = description.extract()?;
        Ok(match form.as_str() {
            "array" => Self::Array(borrowed::matrix(&parts).ok_or_else(borrowed::misaligned)?),
            "arrow" => Self::Frame(Frame::of_arrow(&parts)?),
            "columns" => Self::Frame(Frame::of_columns(&parts, model)?),
            _ => {
                let offsets = borrowed::vector::<i64>(&parts.get_item(0)?)?;
                Self::Sparse(Sparse {
                    offsets: offsets.iter().map(|&offset| offset as usize).collect(),
                    indices: borrowed::vector(&parts.get_item(1)?)?,
                    values: borrowed::vector(&parts.get_item(2)?)?,
                    columns: parts.get_item(3)?.extract()?,
                })
            }
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Array(array) => array.shape()[0],
            Self::Frame(frame) => frame.rows(),
            Self::Sparse(matrix) => matrix.offsets.len().saturating_sub(1),
        }
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        match self {
            Self::Array(array) => array.shape()[1],
            Self::Frame(frame) => frame.names().len(),
            Self::Sparse(matrix) => matrix.columns,
        }
    }

    /// The rows to train on, with no guesses: text is categories, and booleans are 0 and 1.
    /// Call it inside a [job](crate::job::run).
    pub fn features(&self) -> PyResult<FeatureData<'_>> {
        match self {
            Self::Array(array) if array.dtype() == DType::F32 => {
                array.view::<f32, Ix2>().or_raise()?.into_features().or_raise()
            }
            Self::Array(array) => array.view::<f64, Ix2>().or_raise()?.into_features().or_raise(),
            Self::Frame(frame) => frame.as_given(Ranks::default()).map(FeatureData::Table),
            Self::Sparse(matrix) => matrix.view()?.into_features().or_raise(),
        }
    }

    /// The values of [`per_row`](Self::per_row) as columns. Those of an array are named after
    /// `what`. Call it inside a [job](crate::job::run).
    pub fn to_table(&self, what: &str, ranks: Ranks<'_>) -> PyResult<Table> {
        let array = match self {
            Self::Array(array) => array.cast(DType::F64).or_raise()?,
            Self::Frame(frame) => return frame.as_given(ranks),
            Self::Sparse(_) => {
                return Err(PyValueError::new_err(format!("{what} cannot be sparse")));
            }
        };
        let array = array.view::<f64, Ix2>().or_raise()?;
        let mut table = Table::builder();
        for (at, column) in array.columns().into_iter().enumerate() {
            let name = if array.ncols() == 1 { what.to_owned() } else { format!("{what}_{at}") };
            let is_rounded = |&value: &f64| f64::from(value as f32) != value && !value.is_nan();
            table = match ranks.any(column.iter().any(is_rounded)).or_raise()? {
                true => table.exact(Field::new(name, Kind::Number), column.to_vec()),
                false => table.numbers(name, column.iter().map(|&value| value as f32)),
            };
        }
        shares::with_common_rules(&table.build().or_raise()?, ranks)
    }
}
