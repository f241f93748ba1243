//! Where each element of a tensor lies among its bytes.

use super::TensorError;
use crate::{DType, Shape};

/// The order of the bytes within an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// Least significant first.
    Little,
    /// Most significant first.
    Big,
}

impl ByteOrder {
    /// This machine's order.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// A tensor less its data: element type, shape, strides and byte order.
///
/// Strides count elements. The bytes that they span are known to fit an `isize`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    dtype: DType,
    shape: Shape,
    strides: Vec<usize>,
    byte_order: ByteOrder,
}

impl Layout {
    /// Contiguous, with the last axis fastest.
    pub fn c_order(dtype: DType, shape: Shape) -> Self {
        let mut strides = running_products(shape.iter().rev());
        strides.reverse();
        Self { dtype, shape, strides, byte_order: ByteOrder::NATIVE }
    }

    /// Contiguous, with the first axis fastest.
    pub fn fortran_order(dtype: DType, shape: Shape) -> Self {
        Self { strides: running_products(shape.iter()), ..Self::c_order(dtype, shape) }
    }

    /// Any strides; zero repeats an element along its axis.
    ///
    /// # Errors
    /// When there is not one stride per axis, or they reach past what memory can address.
    pub fn strided(dtype: DType, shape: Shape, strides: Vec<usize>) -> Result<Self, TensorError> {
        let mut layout = Self::c_order(dtype, shape);
        let fits = strides.len() == layout.shape.rank()
            && span(dtype, &layout.shape, &strides).is_some_and(|n| isize::try_from(n).is_ok());
        if !fits {
            return Err(TensorError::Strides { shape: layout.shape, strides });
        }
        // A stride that is never stepped along may be anything, so it keeps a harmless value.
        if layout.shape.elements() > 0 {
            for axis in (0..strides.len()).filter(|&axis| layout.shape[axis] > 1) {
                layout.strides[axis] = strides[axis];
            }
        }
        Ok(layout)
    }

    /// The same layout with another byte order; the constructors give the native one.
    #[must_use]
    pub fn with_byte_order(self, byte_order: ByteOrder) -> Self {
        if self.dtype.size() == 1 { self } else { Self { byte_order, ..self } }
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The elements between neighbours along each axis.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// The order of the bytes within an element.
    pub fn byte_order(&self) -> ByteOrder {
        self.byte_order
    }

    /// The bytes of a contiguous copy.
    pub fn size(&self) -> usize {
        self.shape.elements() * self.dtype.size()
    }

    /// The bytes from the start of the first element to the end of the last.
    pub fn span(&self) -> usize {
        span(self.dtype, &self.shape, &self.strides).expect("the constructors check the span")
    }

    /// Whether the elements are contiguous, with the last axis fastest.
    pub fn is_c_order(&self) -> bool {
        self.is_contiguous_along((0..self.shape.rank()).rev())
    }

    /// Whether the elements are contiguous, with the first axis fastest.
    pub fn is_fortran_order(&self) -> bool {
        self.is_contiguous_along(0..self.shape.rank())
    }

    fn is_contiguous_along(&self, mut fastest_first: impl Iterator<Item = usize>) -> bool {
        let mut expected = 1;
        self.shape.elements() == 0
            || fastest_first.all(|axis| {
                let follows = self.shape[axis] == 1 || self.strides[axis] == expected;
                expected *= self.shape[axis];
                follows
            })
    }
}

fn running_products<'a>(lengths: impl Iterator<Item = &'a usize>) -> Vec<usize> {
    lengths.scan(1, |next, &len| Some(std::mem::replace(next, *next * len.max(1)))).collect()
}

fn span(dtype: DType, shape: &Shape, strides: &[usize]) -> Option<usize> {
    if shape.elements() == 0 {
        return Some(0);
    }
    let reach = |end: usize, (len, stride): (&usize, &usize)| {
        end.checked_add((len - 1).checked_mul(*stride)?)
    };
    shape.iter().zip(strides).try_fold(1, reach)?.checked_mul(dtype.size())
}
