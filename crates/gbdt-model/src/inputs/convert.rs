//! Every form of feature values that scoring and training take.

use std::sync::Arc;

use boskage_tensor_core::cell::{Coding, CodingSample};
use boskage_tensor_core::{Csr, Table};
use ndarray::{Array2, ArrayView1, ArrayView2, CowArray, Ix2, aview2};

use crate::{FeatureData, Features, ModelError, parallel};

/// Feature values in any of the usual forms: a [`Table`], a [`Csr`] matrix, or an array, slice or
/// `Vec` of rows of `f32` or `f64`. Values in `f64` meet their column's rule before any rounding.
pub trait IntoFeatures<'a>: Sized {
    #[doc(hidden)]
    fn into_given(self) -> Result<Given<'a>, ModelError>;

    /// The values as training takes them. `f64` is rounded to `f32`, unless that would merge the
    /// values of a column; then the result is a table of numbered columns that keeps them apart.
    ///
    /// # Errors
    /// When the rows differ in length.
    fn into_features(self) -> Result<FeatureData<'a>, ModelError> {
        match self.into_given()? {
            Given::F32(data) => Ok(data),
            Given::F64(array) => narrow(array.view()),
        }
    }
}

/// Feature values at the precision in which the user holds them.
#[doc(hidden)]
pub enum Given<'a> {
    F32(FeatureData<'a>),
    F64(CowArray<'a, f64, Ix2>),
}

impl Given<'_> {
    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::F64(array) => array.nrows(),
            Self::F32(data) => data.view().rows(),
        }
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        let Self::F32(data) = self else { return None };
        if let Features::Table(table) = data.view() { Some(table) } else { None }
    }
}

fn narrow(array: ArrayView2<'_, f64>) -> Result<FeatureData<'static>, ModelError> {
    let is_plain = |column: &ArrayView1<'_, f64>| {
        let mut sample = CodingSample::default();
        sample.push(&column.to_vec());
        sample.coding() == Coding::Plain
    };
    let columns = Vec::from_iter(array.columns());
    if !parallel::map(&columns, is_plain).contains(&false) {
        return Ok(FeatureData::Dense(Arc::new(array.mapv(|value| value as f32))));
    }
    let mut table = Table::builder();
    for (position, column) in columns.into_iter().enumerate() {
        table = table.numbers(position.to_string(), column);
    }
    Ok(FeatureData::Table(table.build()?))
}

fn stack<N: Copy>(rows: &[impl AsRef<[N]>]) -> Result<Array2<N>, ModelError> {
    let expected = rows.first().map_or(0, |row| row.as_ref().len());
    let mut values = Vec::new();
    for (row, cells) in rows.iter().map(AsRef::as_ref).enumerate() {
        if cells.len() != expected {
            return Err(ModelError::RaggedRows { row, expected, found: cells.len() });
        }
        values.extend_from_slice(cells);
    }
    Ok(Array2::from_shape_vec((rows.len(), expected), values).expect("the rows are alike"))
}

impl<'a, T: Into<Features<'a>>> IntoFeatures<'a> for T {
    fn into_given(self) -> Result<Given<'a>, ModelError> {
        Ok(Given::F32(FeatureData::Borrowed(self.into())))
    }
}

/// Implements [`IntoFeatures`] for each `[generics] type` by an expression of the value.
macro_rules! into_features {
    ($([$($generics:tt)*] $source:ty: |$value:ident| $given:expr;)*) => {$(
        impl<'a, $($generics)*> IntoFeatures<'a> for $source {
            fn into_given(self) -> Result<Given<'a>, ModelError> {
                let $value = self;
                $given
            }
        }
    )*};
}

into_features! {
    [] FeatureData<'a>: |data| Ok(Given::F32(data));
    [] Array2<f32>: |array| FeatureData::Dense(Arc::new(array)).into_given();
    [] Table: |table| FeatureData::Table(table).into_given();
    [] Csr: |matrix| FeatureData::Sparse(Arc::new(matrix)).into_given();
    [] Array2<f64>: |array| Ok(Given::F64(array.into()));
    [] ArrayView2<'a, f64>: |array| Ok(Given::F64(array.into()));
    [] &'a Array2<f64>: |array| array.view().into_given();
    [const N: usize] &'a [[f64; N]]: |rows| aview2(rows).into_given();
}

macro_rules! rows_into_features {
    ($($float:ty),*) => {$(into_features! {
        [const N: usize, const M: usize] &'a [[$float; N]; M]: |rows| aview2(rows).into_given();
        [const N: usize] &'a Vec<[$float; N]>: |rows| aview2(rows).into_given();
        [] &[Vec<$float>]: |rows| stack::<$float>(rows)?.into_given();
        [] &[&[$float]]: |rows| stack::<$float>(rows)?.into_given();
        [] &Vec<Vec<$float>>: |rows| stack::<$float>(rows)?.into_given();
        [] &Vec<&[$float]>: |rows| stack::<$float>(rows)?.into_given();
        [const M: usize] &[Vec<$float>; M]: |rows| stack::<$float>(rows)?.into_given();
    })*};
}
rows_into_features!(f32, f64);
