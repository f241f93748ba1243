//! NumPy's memory, read in place.
//!
//! As with every native library, the user must not write to an array while a call is reading it.
#![allow(unsafe_code)]

use boskage_tensor_core::table::Buffer;
use boskage_tensor_core::tensor::{Bytes, Layout};
use boskage_tensor_core::{DType, Shape, Tensor};
use numpy::{Element, PyArray1, PyArray2, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Values in an array's memory, and the reference that keeps it alive.
struct Borrowed<T> {
    _array: Py<PyAny>,
    first: *const T,
    len: usize,
}

// SAFETY: the values are only read, and `Py` may be dropped on any thread.
unsafe impl<T: Sync> Send for Borrowed<T> {}
// SAFETY: likewise.
unsafe impl<T: Sync> Sync for Borrowed<T> {}

impl<T> AsRef<[T]> for Borrowed<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: both constructors check the alignment and take the length from the array, which
        // NumPy neither frees nor resizes while another reference to it exists.
        unsafe { std::slice::from_raw_parts(self.first, self.len) }
    }
}

pub fn misaligned() -> PyErr {
    PyValueError::new_err("the array's memory is not aligned; pass a copy of it")
}

/// A contiguous vector of exactly this type of number.
pub fn vector<T: Element + bytemuck::Pod + Sync>(data: &Bound<'_, PyAny>) -> PyResult<Buffer<T>> {
    let array = data.cast::<PyArray1<T>>()?;
    let (first, len) = (array.data().cast_const(), array.len());
    if len == 0 {
        return Ok(Vec::new().into());
    } else if !array.is_c_contiguous() || !first.is_aligned() {
        return Err(misaligned());
    }
    Ok(Buffer::from_owner(Borrowed { _array: data.clone().unbind(), first, len }))
}

/// A plain matrix of `f32` or `f64`, unless its strides are negative or split its values.
pub fn matrix(data: &Bound<'_, PyAny>) -> Option<Tensor> {
    // A subclass may mean something else by its values, as a masked array does.
    if !data.is_exact_instance_of::<PyUntypedArray>() {
        return None;
    }
    matrix_of::<f32>(data, DType::F32).or_else(|| matrix_of::<f64>(data, DType::F64))
}

fn matrix_of<T: Element>(data: &Bound<'_, PyAny>, dtype: DType) -> Option<Tensor> {
    let array = data.cast::<PyArray2<T>>().ok().filter(|array| array.data().is_aligned())?;
    let in_values = |&bytes: &isize| {
        let bytes = usize::try_from(bytes).ok()?;
        bytes.is_multiple_of(dtype.size()).then_some(bytes / dtype.size())
    };
    let strides = array.strides().iter().map(in_values).collect::<Option<_>>()?;
    let layout = Layout::strided(dtype, Shape::new(array.shape()).ok()?, strides).ok()?;
    let first = array.data().cast_const().cast::<u8>();
    let bytes = match layout.span() {
        0 => Bytes::new([]),
        len => Bytes::new(Borrowed { _array: data.clone().unbind(), first, len }),
    };
    Tensor::new(layout, &bytes).ok()
}

/// Calls `read` on the values of a plain matrix with one contiguous row of this type. It must not
/// call Python.
pub fn single_row<T: Element, R>(
    data: &Bound<'_, PyAny>,
    read: impl FnOnce(&[T]) -> R,
) -> Option<R> {
    if !data.is_exact_instance_of::<PyUntypedArray>() {
        return None;
    }
    let array = data.cast::<PyArray2<T>>().ok()?;
    if array.shape()[0] != 1 || !array.data().is_aligned() {
        return None;
    }
    // SAFETY: the GIL is held, and no Python code runs until `read` returns.
    unsafe { array.as_slice() }.ok().map(read)
}
