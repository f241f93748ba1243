//! Buffers that are aligned for the caches.

use std::ops::{Deref, DerefMut, Range};

use boskage_tensor_core::tensor::Buffer;
use bytemuck::{Pod, Zeroable};

use crate::{Error, Result};

pub(super) const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Bytes that start on a cache line or, if they fill most of one, on a huge page. Scattered reads
/// of small pages spend more time on translating addresses than on the reads.
pub(super) struct AlignedBytes {
    buffer: Buffer,
    used: Range<usize>,
}

impl AlignedBytes {
    pub(super) fn zeroed(len: usize) -> Result<Self> {
        let is_large = len >= HUGE_PAGE * 3 / 4;
        let alignment = if is_large { HUGE_PAGE } else { CACHE_LINE };
        let buffer = Buffer::zeroed(len.next_multiple_of(alignment) + alignment)
            .map_err(|error| Error::Device(error.into()))?;
        let start = buffer.as_ptr().addr().wrapping_neg() % alignment;
        Ok(Self { buffer, used: start..start + len })
    }

    /// Changes the length, to be overwritten: the contents are unspecified.
    pub(super) fn reuse(&mut self, len: usize) -> Result<()> {
        if self.used.start + len > self.buffer.len() {
            *self = Self::zeroed(len)?;
        }
        self.used.end = self.used.start + len;
        Ok(())
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.used.clone()]
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.used.clone()]
    }
}

/// A buffer on whole cache lines, so that no vector in it lies across two. It starts as zeros.
#[derive(Default)]
pub(super) struct AlignedBuffer(Vec<Line>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; CACHE_LINE]);

impl AlignedBuffer {
    /// Its first `len` values, as they were left.
    #[inline(always)]
    pub(super) fn first<T: Pod>(&mut self, len: usize) -> &mut [T] {
        let lines = (len * size_of::<T>()).div_ceil(CACHE_LINE);
        if self.0.len() < lines {
            self.0.resize(lines, Line::zeroed());
        }
        &mut bytemuck::cast_slice_mut(&mut self.0)[..len]
    }
}
