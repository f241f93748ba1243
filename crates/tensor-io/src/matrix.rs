//! Any array file as the `f32` matrix that models take.

use std::path::Path;

use boskage_tensor_core::{Csr, DType, Tensor};
use ndarray::ArrayView2;

use crate::error::in_file;
use crate::{Error, Result, TensorFile};

/// Rows of features.
#[derive(Clone, Debug)]
pub enum Matrix {
    /// From an array with two axes, or one, which becomes a column.
    Dense(DenseMatrix),
    /// From a SciPy matrix.
    Sparse(Csr),
}

/// An `f32` matrix that is mapped from its file where the file allows it.
#[derive(Clone, Debug)]
pub struct DenseMatrix(Tensor);

impl DenseMatrix {
    /// A matrix, or a vector as one column. Any other type than `f32` is rounded to it.
    ///
    /// # Errors
    /// When the tensor has another rank, or a finite value beyond the range of `f32`.
    pub fn new(tensor: &Tensor) -> Result<Self> {
        Ok(Self(Self::shaped(tensor)?.cast_rounding(DType::F32)?.to_native()?))
    }

    /// The tensor with two axes, in its own type.
    ///
    /// # Errors
    /// When it is neither a vector nor a matrix.
    pub fn shaped(tensor: &Tensor) -> Result<Tensor> {
        // The file's size does not bound the shape of an empty matrix, and callers allocate by it.
        if tensor.shape().elements() == 0 {
            let longest = tensor.shape().iter().copied().max().unwrap_or(0);
            Error::check_limit("the other side of an empty matrix", longest, 1 << 20)?;
        }
        Ok(match tensor.shape()[..] {
            [rows] => tensor.reshape(&[rows, 1])?,
            [_, _] => tensor.clone(),
            _ => {
                let found = format!("the shape {}", tensor.shape());
                return Err(Error::mismatch("a vector, or a matrix of rows by columns", found));
            }
        })
    }

    /// The values. A mapped file keeps its strides, so this need not be in C order.
    pub fn view(&self) -> ArrayView2<'_, f32> {
        self.0.view().expect("`new` makes a native f32 matrix")
    }
}

/// Opens a file that holds one array as an `f32` matrix.
///
/// Aligned, native `f32` is [mapped](crate::Access::Mapped); any other type is rounded to it.
///
/// # Errors
/// When the file cannot be read, holds several arrays or one of another rank, or has a finite
/// value beyond the range of `f32`.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<Matrix> {
    let path = path.as_ref();
    let file = TensorFile::open(path)?;
    #[cfg(feature = "npz")]
    if file.sparse_format().is_some() {
        return Ok(Matrix::Sparse(file.read_sparse()?));
    }
    let tensor = file.map_verified(file.only_name()?)?;
    in_file(path, || Ok(Matrix::Dense(DenseMatrix::new(&tensor)?)))
}
