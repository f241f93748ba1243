//! Arrays whose element type is known only at run time.
//!
//! A [`Tensor`] describes bytes as they lie, in any stride, alignment and byte order, so that a
//! file can be mapped without being read. Arithmetic belongs to ndarray, which it hands views to.

mod borrowed;
mod bytes;
mod element;
mod error;
mod float8;
mod layout;
mod reorder;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use half::{bf16, f16};
use ndarray::{Array, ArrayView, CowArray, Dimension, IxDyn, ShapeBuilder};
use rayon::prelude::*;

pub use self::borrowed::{AsTensor, TensorRef};
pub use self::bytes::{Buffer, Bytes};
use self::element::Cast;
pub use self::element::Element;
pub use self::error::TensorError;
pub use self::float8::{F8E4M3, F8E5M2};
pub use self::layout::{ByteOrder, Layout};
use self::reorder::{Reorder, TASK_BYTES};
use crate::{DType, Shape};

/// An immutable array over owned or mapped bytes, which its clones and row ranges share.
#[derive(Clone, Debug)]
pub struct Tensor {
    layout: Layout,
    /// Exactly the layout's span.
    bytes: Bytes,
}

impl Tensor {
    /// The tensor whose first element starts `bytes`.
    ///
    /// # Errors
    /// When the layout reaches past the end of the bytes.
    pub fn new(layout: Layout, bytes: &Bytes) -> Result<Self, TensorError> {
        let (needed, found) = (layout.span(), bytes.len());
        match bytes.slice(0..needed) {
            Some(bytes) => Ok(Self { layout, bytes }),
            None => Err(TensorError::ShortData { shape: layout.shape().clone(), needed, found }),
        }
    }

    /// Takes values in C order, without copying them.
    ///
    /// # Errors
    /// When the shape has another number of elements.
    pub fn from_vec<T: Element>(shape: &[usize], values: Vec<T>) -> Result<Self, TensorError> {
        let layout = Layout::c_order(T::DTYPE, Shape::new([values.len()])?);
        Self { layout, bytes: Bytes::from_values(values) }.reshape(shape)
    }

    /// The element type, shape, strides and byte order.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.layout.dtype()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        self.layout.shape()
    }

    /// The bytes as they lie, from the first element to the last.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements in place, as in `tensor.view::<f32, Ix2>()`. `IxDyn` takes any rank.
    ///
    /// # Errors
    /// When the type or rank is another, or the bytes are not [native](Self::to_native).
    pub fn view<T: Element, D: Dimension>(&self) -> Result<ArrayView<'_, T, D>, TensorError> {
        self.expect_type(T::DTYPE)?;
        if let Some(reason) = self.why_not_native() {
            return Err(TensorError::NotViewable { reason });
        }
        let view = if self.bytes.is_empty() {
            ArrayView::from_shape(IxDyn(self.shape()), &[])
        } else {
            let shape = IxDyn(self.shape()).strides(IxDyn(self.layout.strides()));
            ArrayView::from_shape(shape, bytemuck::checked::cast_slice(&self.bytes))
        };
        view.expect("the bytes cover the layout").into_dimensionality().map_err(|_| {
            TensorError::WrongRank { expected: D::NDIM.unwrap_or(0), shape: self.shape().clone() }
        })
    }

    /// The elements in place where [`view`](Self::view) can give them, and otherwise a copy.
    ///
    /// # Errors
    /// When the type or rank is another.
    pub fn array<T: Element, D: Dimension>(&self) -> Result<CowArray<'_, T, D>, TensorError> {
        match self.view() {
            Err(TensorError::NotViewable { .. }) => Ok(self.to_array()?.into()),
            view => Ok(view?.into()),
        }
    }

    /// A copy of the elements as an ndarray in C order.
    ///
    /// # Errors
    /// When the type or rank is another.
    pub fn to_array<T: Element, D: Dimension>(&self) -> Result<Array<T, D>, TensorError> {
        let array = Array::from_shape_vec(IxDyn(self.shape()), self.to_vec()?);
        array.expect("there is a value for each element").into_dimensionality().map_err(|_| {
            TensorError::WrongRank { expected: D::NDIM.unwrap_or(0), shape: self.shape().clone() }
        })
    }

    /// A copy of the elements in C order.
    ///
    /// # Errors
    /// When the type is another.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>, TensorError> {
        self.expect_type(T::DTYPE)?;
        let mut values = Vec::new();
        let refused = TensorError::OutOfMemory { bytes: self.layout.size() };
        values.try_reserve_exact(self.shape().elements()).map_err(|_| refused)?;
        self.as_tensor()?.for_each_block(ByteOrder::NATIVE, |block| {
            values.extend(block.chunks_exact(size_of::<T>()).map(T::from_bytes));
            Ok::<_, TensorError>(())
        })?;
        Ok(values)
    }

    /// The tensor with bytes that can be viewed in place: aligned, in this machine's order, and
    /// 0 or 1 if boolean. It is copied only if they are not.
    ///
    /// # Errors
    /// When memory runs out.
    pub fn to_native(&self) -> Result<Self, TensorError> {
        if self.why_not_native().is_none() { Ok(self.clone()) } else { self.copy() }
    }

    /// The tensor [native](Self::to_native) and in C order. It is copied only if it is not.
    ///
    /// # Errors
    /// When memory runs out.
    pub fn to_c_order(&self) -> Result<Self, TensorError> {
        if self.layout.is_c_order() { self.to_native() } else { self.copy() }
    }

    /// A copy in memory of its own, [native](Self::to_native) and in C order.
    ///
    /// # Errors
    /// When memory runs out.
    pub fn copy(&self) -> Result<Self, TensorError> {
        let mut buffer = Buffer::zeroed(self.layout.size())?;
        if !buffer.is_empty() {
            Reorder::new(&self.layout, ByteOrder::NATIVE).fill(&self.bytes, 0, &mut buffer);
        }
        Self::new(Layout::c_order(self.dtype(), self.shape().clone()), &Bytes::new(buffer))
    }

    /// The same elements, taken in C order, in another shape. Other layouts are copied.
    ///
    /// # Errors
    /// When the shape has another number of elements.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self, TensorError> {
        let shape = Shape::new(shape)?;
        if shape.elements() != self.shape().elements() {
            return Err(TensorError::Reshape { from: self.shape().clone(), to: shape });
        }
        let flat = if self.layout.is_c_order() { self.clone() } else { self.copy()? };
        let layout = Layout::c_order(self.dtype(), shape).with_byte_order(flat.layout.byte_order());
        Self::new(layout, &flat.bytes)
    }

    /// A range of the first axis, without copying.
    ///
    /// # Errors
    /// When the range reaches past the last row, or the tensor is a scalar.
    pub fn rows(&self, rows: Range<usize>) -> Result<Self, TensorError> {
        let shape = self.shape_with_rows(rows.len(), rows.end.checked_sub(1))?;
        let start = rows.start.saturating_mul(self.row_step()).min(self.bytes.len());
        let layout = Layout::strided(self.dtype(), shape, self.layout.strides().to_vec())?;
        let bytes = self.bytes.slice(start..self.bytes.len()).expect("the start is clamped");
        Self::new(layout.with_byte_order(self.layout.byte_order()), &bytes)
    }

    /// A copy of the given rows in the given order. Of a mapped file, only those rows are read.
    ///
    /// # Errors
    /// When a row does not exist, or the tensor is a scalar.
    pub fn gather(&self, rows: &[usize]) -> Result<Self, TensorError> {
        let shape = self.shape_with_rows(rows.len(), rows.iter().copied().max())?;
        let layout = Layout::c_order(self.dtype(), shape);
        let mut buffer = Buffer::zeroed(layout.size())?;
        if !buffer.is_empty() {
            let first = self.rows(0..1)?.layout;
            let reorder = Reorder::new(&first, ByteOrder::NATIVE);
            let (bytes, step) = (self.bytes(), self.row_step());
            let is_plain = first.is_c_order()
                && first.byte_order() == ByteOrder::NATIVE
                && first.dtype() != DType::Bool;
            let targets = buffer.par_chunks_mut(first.size()).zip(rows);
            targets.with_min_len(TASK_BYTES / first.size().max(512)).for_each(|(target, row)| {
                if is_plain {
                    target.copy_from_slice(&bytes[row * step..][..target.len()]);
                } else {
                    reorder.fill(&bytes[row * step..], 0, target);
                }
            });
        }
        Self::new(layout, &Bytes::new(buffer))
    }

    /// The same values in another type.
    ///
    /// # Errors
    /// When any value would change.
    pub fn cast(&self, to: DType) -> Result<Self, TensorError> {
        self.convert(Cast { from: self.dtype(), to, may_round: false })
    }

    /// As [`cast`](Self::cast), but a floating-point type takes the nearest value that it has.
    ///
    /// # Errors
    /// When a finite value would become infinite, or an integer type cannot hold one exactly.
    pub fn cast_rounding(&self, to: DType) -> Result<Self, TensorError> {
        self.convert(Cast { from: self.dtype(), to, may_round: true })
    }

    fn convert(&self, cast: Cast) -> Result<Self, TensorError> {
        const TASK: usize = TASK_BYTES / 4;
        if cast.from == cast.to {
            return Ok(self.clone());
        }
        let (from, to) = (cast.from.size(), cast.to.size());
        let layout = Layout::c_order(cast.to, self.shape().clone());
        let mut buffer = Buffer::zeroed(layout.size())?;
        let mut done = 0;
        self.as_tensor()?.for_each_block(ByteOrder::NATIVE, |block| {
            let targets = buffer[done * to..].par_chunks_mut(TASK * to);
            let tasks = block.par_chunks(TASK * from).zip(targets).enumerate();
            let misfit = tasks.find_map_first(|(task, (source, target))| {
                let (at, value) = cast.apply(source, target).err()?;
                let steps = self.shape().iter().zip(layout.strides());
                let index = steps.map(|(len, step)| (done + task * TASK + at) / step % len);
                Some(TensorError::Cast { value, index: index.collect(), to: cast.to })
            });
            done += block.len() / from;
            misfit.map_or(Ok(()), Err)
        })?;
        Self::new(layout, &Bytes::new(buffer))
    }

    fn row_step(&self) -> usize {
        self.layout.strides()[0] * self.dtype().size()
    }

    fn shape_with_rows(&self, rows: usize, highest: Option<usize>) -> Result<Shape, TensorError> {
        match self.shape().split_first() {
            Some((&len, rest)) if highest.is_none_or(|row| row < len) => {
                Ok(Shape::new([&[rows], rest].concat())?)
            }
            _ => {
                let row = highest.unwrap_or(0);
                Err(TensorError::NoSuchRow { row, shape: self.shape().clone() })
            }
        }
    }

    fn expect_type(&self, expected: DType) -> Result<(), TensorError> {
        let found = self.dtype();
        if found == expected { Ok(()) } else { Err(TensorError::WrongType { expected, found }) }
    }

    fn why_not_native(&self) -> Option<&'static str> {
        if self.bytes.is_empty() {
            None
        } else if self.layout.byte_order() != ByteOrder::NATIVE {
            Some("their byte order is not this machine's")
        } else if !self.bytes.as_ptr().addr().is_multiple_of(self.dtype().size()) {
            Some("they are not aligned")
        } else if self.dtype() == DType::Bool && self.bytes.iter().fold(0, |all, b| all | b) > 1 {
            Some("some of the booleans are neither 0 nor 1")
        } else {
            None
        }
    }
}
