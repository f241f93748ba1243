//! The forms in which users hold their feature values.

use std::sync::Arc;

use boskage_tensor_core::{Batch, Csr, CsrView, Table};
use ndarray::{Array2, ArrayBase, ArrayView2, Ix2, ViewRepr};
use serde::{Deserialize, Serialize};

/// What an entry that a sparse row does not store stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Absent {
    /// The value 0, as in SciPy and LightGBM.
    #[default]
    Zero,
    /// A missing value, as in XGBoost.
    Missing,
}

impl Absent {
    /// The value that a dense matrix would hold there.
    pub fn value(self) -> f32 {
        match self {
            Self::Zero => 0.0,
            Self::Missing => f32::NAN,
        }
    }
}

/// Borrowed feature values, a row per example. NaN is a missing value.
#[derive(Clone, Copy, Debug)]
pub enum Features<'a> {
    /// An array in any layout; columns are matched by position.
    // `ArrayView2` spelt out, because the alias would keep the lifetime from shrinking.
    Dense(ArrayBase<ViewRepr<&'a f32>, Ix2, f32>),
    /// Named columns; they and their categories are matched by name.
    Table(&'a Table),
    /// A sparse matrix; columns are matched by position.
    Sparse(CsrView<'a>),
}

impl Features<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Dense(array) => array.nrows(),
            Self::Table(table) => table.rows(),
            Self::Sparse(matrix) => matrix.rows(),
        }
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        match self {
            Self::Dense(array) => array.ncols(),
            Self::Table(table) => table.schema().len(),
            Self::Sparse(matrix) => matrix.columns(),
        }
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Features<'a> {
    fn from(array: ArrayView2<'a, f32>) -> Self {
        Self::Dense(array)
    }
}

impl<'a> From<&'a Array2<f32>> for Features<'a> {
    fn from(array: &'a Array2<f32>) -> Self {
        Self::Dense(array.view())
    }
}

impl<'a, const COLUMNS: usize> From<&'a [[f32; COLUMNS]]> for Features<'a> {
    fn from(rows: &'a [[f32; COLUMNS]]) -> Self {
        Self::Dense(ndarray::aview2(rows))
    }
}

impl<'a> From<&'a Table> for Features<'a> {
    fn from(table: &'a Table) -> Self {
        Self::Table(table)
    }
}

impl<'a> From<CsrView<'a>> for Features<'a> {
    fn from(matrix: CsrView<'a>) -> Self {
        Self::Sparse(matrix)
    }
}

impl<'a> From<&'a Csr> for Features<'a> {
    fn from(matrix: &'a Csr) -> Self {
        Self::Sparse(matrix.view())
    }
}

impl<'a> From<&'a Batch> for Features<'a> {
    fn from(batch: &'a Batch) -> Self {
        batch.sparse.as_ref().map_or(Self::Table(&batch.table), Self::from)
    }
}

/// Feature values that may be borrowed or owned. Clones share them.
#[derive(Clone, Debug)]
pub enum FeatureData<'a> {
    /// Values that the caller holds.
    Borrowed(Features<'a>),
    /// An array, rows by columns.
    Dense(Arc<Array2<f32>>),
    /// Named columns.
    Table(Table),
    /// A sparse matrix.
    Sparse(Arc<Csr>),
}

impl FeatureData<'_> {
    /// Borrows the values.
    pub fn view(&self) -> Features<'_> {
        match self {
            Self::Borrowed(features) => *features,
            Self::Dense(array) => Features::Dense(array.view()),
            Self::Table(table) => Features::Table(table),
            Self::Sparse(matrix) => Features::Sparse(matrix.view()),
        }
    }

    /// The same values with no borrow. A borrowed array or matrix is copied.
    pub fn into_owned(self) -> FeatureData<'static> {
        match self {
            Self::Borrowed(Features::Dense(array)) => {
                FeatureData::Dense(Arc::new(array.to_owned()))
            }
            Self::Borrowed(Features::Table(table)) => FeatureData::Table(table.clone()),
            Self::Borrowed(Features::Sparse(matrix)) => {
                FeatureData::Sparse(Arc::new(matrix.take(&Vec::from_iter(0..matrix.rows()))))
            }
            Self::Dense(array) => FeatureData::Dense(array),
            Self::Table(table) => FeatureData::Table(table),
            Self::Sparse(matrix) => FeatureData::Sparse(matrix),
        }
    }
}

impl<'a> From<&'a FeatureData<'_>> for Features<'a> {
    fn from(data: &'a FeatureData<'_>) -> Self {
        data.view()
    }
}
