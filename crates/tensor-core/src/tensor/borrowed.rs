//! What writers take: a tensor, an ndarray or a slice, without copying it.

use std::borrow::Cow;
use std::fmt;

use ndarray::{ArrayBase, ArrayView, Data, Dimension};

use super::reorder::Reorder;
use super::{Buffer, ByteOrder, Element, Layout, Tensor, TensorError};
use crate::{DType, Shape, ShapeError};

/// Several tasks' worth, yet small beside a tensor that is worth streaming.
const BLOCK_BYTES: usize = 8 << 20;

/// A borrowed tensor of any type and layout.
#[derive(Clone)]
pub struct TensorRef<'a> {
    layout: Layout,
    bytes: Cow<'a, [u8]>,
}

impl fmt::Debug for TensorRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorRef").field("layout", &self.layout).finish_non_exhaustive()
    }
}

impl TensorRef<'_> {
    /// The element type, shape, strides and byte order.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Passes the elements to `take` in C order and the given byte order. Where they lie
    /// otherwise, they are rearranged a block at a time.
    ///
    /// # Errors
    /// The first from `take`, or when a block cannot be allocated.
    pub fn for_each_block<E: From<TensorError>>(
        &self,
        byte_order: ByteOrder,
        mut take: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (layout, size) = (&self.layout, self.layout.size());
        if size == 0 {
            return Ok(());
        }
        if layout.is_c_order() && layout.byte_order() == byte_order && layout.dtype() != DType::Bool
        {
            return take(&self.bytes[..size]);
        }
        let reorder = Reorder::new(layout, byte_order);
        let mut buffer = Buffer::zeroed(reorder.run_bytes(BLOCK_BYTES))?;
        let block_bytes = buffer.len();
        for start in (0..size).step_by(block_bytes) {
            let block = &mut buffer[..block_bytes.min(size - start)];
            reorder.fill(&self.bytes, start, block);
            take(block)?;
        }
        Ok(())
    }
}

/// Whatever can be written as a tensor: a [`Tensor`], an ndarray, a slice or a vector.
pub trait AsTensor {
    /// Borrows the elements. Only an ndarray with gaps or negative strides is copied.
    ///
    /// # Errors
    /// When the shape is past the limits of [`Shape`].
    fn as_tensor(&self) -> Result<TensorRef<'_>, ShapeError>;

    /// The element type and the shape, without ever copying.
    ///
    /// # Errors
    /// As [`as_tensor`](Self::as_tensor).
    fn dtype_and_shape(&self) -> Result<(DType, Shape), ShapeError> {
        self.as_tensor().map(|tensor| (tensor.layout.dtype(), tensor.layout.shape().clone()))
    }
}

impl AsTensor for Tensor {
    fn as_tensor(&self) -> Result<TensorRef<'_>, ShapeError> {
        Ok(TensorRef { layout: self.layout.clone(), bytes: Cow::Borrowed(&self.bytes) })
    }
}

impl<T: Element, S: Data<Elem = T>, D: Dimension> AsTensor for ArrayBase<S, D> {
    fn as_tensor(&self) -> Result<TensorRef<'_>, ShapeError> {
        let shape = Shape::new(self.shape())?;
        Ok(borrow_contiguous(self.view(), &shape).unwrap_or_else(|| {
            let mut bytes = Vec::with_capacity(self.len() * size_of::<T>());
            self.iter().for_each(|value| bytes.extend_from_slice(bytemuck::bytes_of(value)));
            TensorRef { layout: Layout::c_order(T::DTYPE, shape), bytes: Cow::Owned(bytes) }
        }))
    }

    fn dtype_and_shape(&self) -> Result<(DType, Shape), ShapeError> {
        Ok((T::DTYPE, Shape::new(self.shape())?))
    }
}

fn borrow_contiguous<'a, T: Element, D: Dimension>(
    array: ArrayView<'a, T, D>,
    shape: &Shape,
) -> Option<TensorRef<'a>> {
    let strides: Option<_> = array.strides().iter().map(|&step| step.try_into().ok()).collect();
    let layout = Layout::strided(T::DTYPE, shape.clone(), strides?).ok()?;
    Some(TensorRef { layout, bytes: bytemuck::cast_slice(array.to_slice_memory_order()?).into() })
}

impl<T: Element> AsTensor for [T] {
    fn as_tensor(&self) -> Result<TensorRef<'_>, ShapeError> {
        let layout = Layout::c_order(T::DTYPE, Shape::new([self.len()])?);
        Ok(TensorRef { layout, bytes: bytemuck::cast_slice(self).into() })
    }
}

impl<T: Element> AsTensor for Vec<T> {
    fn as_tensor(&self) -> Result<TensorRef<'_>, ShapeError> {
        self[..].as_tensor()
    }
}

impl<A: AsTensor + ?Sized> AsTensor for &A {
    fn as_tensor(&self) -> Result<TensorRef<'_>, ShapeError> {
        (**self).as_tensor()
    }

    fn dtype_and_shape(&self) -> Result<(DType, Shape), ShapeError> {
        (**self).dtype_and_shape()
    }
}
