//! What can be wrong with a tensor.

use crate::{DType, Shape, ShapeError};

/// A tensor cannot be made, viewed or converted as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum TensorError {
    #[error(transparent)]
    Shape(#[from] ShapeError),
    #[error("the strides {strides:?} do not suit the shape {shape}")]
    Strides { shape: Shape, strides: Vec<usize> },
    #[error("the shape {shape} needs {needed} bytes of data, but there are only {found}")]
    ShortData { shape: Shape, needed: usize, found: usize },
    #[error("the tensor holds {found}, not {expected}; cast it first")]
    WrongType { expected: DType, found: DType },
    #[error("expected {expected} axes, but the shape is {shape}")]
    WrongRank { expected: usize, shape: Shape },
    #[error("the elements cannot be viewed in place, because {reason}; use `array`, which copies")]
    NotViewable { reason: &'static str },
    #[error("the shape {from} cannot become {to}, which has another number of elements")]
    Reshape { from: Shape, to: Shape },
    #[error("there is no row {row} in the shape {shape}")]
    NoSuchRow { row: usize, shape: Shape },
    #[error("the value {value} at index {index:?} does not fit {to}")]
    Cast { value: String, index: Vec<usize>, to: DType },
    #[error("cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
}
