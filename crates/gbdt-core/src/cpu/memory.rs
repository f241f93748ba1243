//! Bytes that are read in scattered order.

use std::ops::{Deref, DerefMut, Range};

use boskage_tensor_core::tensor::Buffer;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Bytes that start on a cache line or, if they fill most of one, on a huge page. Scattered reads
/// of small pages spend more time on translating addresses than on the reads.
pub(super) struct Aligned {
    buffer: Buffer,
    used: Range<usize>,
}

impl Aligned {
    pub(super) fn zeroed(len: usize) -> Self {
        let is_large = len >= HUGE_PAGE * 3 / 4;
        let alignment = if is_large { HUGE_PAGE } else { CACHE_LINE };
        let buffer = Buffer::zeroed(len.next_multiple_of(alignment) + alignment).expect("memory");
        let start = buffer.as_ptr().addr().wrapping_neg() % alignment;
        Self { buffer, used: start..start + len }
    }

    /// Changes the length, to be overwritten: the contents are unspecified.
    pub(super) fn reuse(&mut self, len: usize) {
        if self.used.start + len > self.buffer.len() {
            *self = Self::zeroed(len);
        }
        self.used.end = self.used.start + len;
    }
}

impl Deref for Aligned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.used.clone()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.used.clone()]
    }
}
