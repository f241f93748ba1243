//! Users' rows, matched to a model's features.

use boskage_tensor_core::{CsrView, Table};
use ndarray::ArrayView2;

use crate::Features;
use crate::model::{Model, ModelError};

pub(super) enum Rows<'a> {
    Dense(ArrayView2<'a, f32>),
    Table(Table),
    Sparse(CsrView<'a>, f32),
}

impl<'a> Rows<'a> {
    pub(super) fn new(model: &Model, features: Features<'a>) -> Result<Self, ModelError> {
        let (expected, found) = (model.schema().len(), features.columns());
        let rows = match features {
            Features::Dense(array) if found == expected => Self::Dense(array),
            Features::Dense(_) => return Err(ModelError::FeatureCount { expected, found }),
            Features::Table(table) => Self::Table(table.align(model.schema())?.table),
            Features::Sparse(matrix) => Self::Sparse(matrix, model.parts().absent.value()),
        };
        for row in 0..rows.len() {
            if let Some(at) = (0..expected).find(|&at| rows.value(row, at).is_infinite()) {
                let column = model.schema().fields()[at].name.clone();
                return Err(ModelError::Infinite { row, column });
            }
        }
        Ok(rows)
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Dense(array) => array.nrows(),
            Self::Table(table) => table.rows(),
            Self::Sparse(matrix, _) => matrix.rows(),
        }
    }

    pub(super) fn value(&self, row: usize, feature: usize) -> f32 {
        match self {
            Self::Dense(array) => array[[row, feature]],
            Self::Table(table) => table.values(feature)[row],
            Self::Sparse(matrix, absent) => {
                let (columns, values) = matrix.row(row);
                columns.binary_search(&(feature as u32)).map_or(*absent, |at| values[at])
            }
        }
    }
}
