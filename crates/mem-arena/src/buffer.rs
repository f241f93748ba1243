//! Zeroed, aligned memory whose allocation can fail.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;

use crate::Error;

/// Buffers start on a cache line at least.
pub(crate) const CACHE_LINE: usize = 64;

/// A fixed number of elements. The system supplies a page only when it is first touched.
pub(crate) struct Buffer<T> {
    // Aligned by hand, because the allocator zeroes an over-aligned block by touching every page.
    bytes: Box<[u8]>,
    used: Range<usize>,
    elements: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn zeroed(len: usize, alignment: usize) -> Result<Self, Error> {
        let alignment = alignment.max(align_of::<T>()).max(CACHE_LINE);
        let size = len.checked_mul(size_of::<T>()).ok_or(Error::Overflow)?;
        let padded = size.checked_add(alignment).filter(|&bytes| isize::try_from(bytes).is_ok());
        let bytes = bytemuck::try_zeroed_slice_box::<u8>(padded.ok_or(Error::Overflow)?)
            .map_err(|()| Error::Allocation { bytes: size })?;
        let start = bytes.as_ptr().addr().wrapping_neg() % alignment;
        Ok(Self { bytes, used: start..start + size, elements: PhantomData })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.used.clone()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes[self.used.clone()])
    }
}
