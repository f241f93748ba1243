//! The memory behind tensors.

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use memmap2::MmapMut;

use super::{Element, TensorError};

/// Immutable bytes that clones and slices share, whoever allocated or mapped them.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    /// Shares the bytes of `owner`, such as a `Vec<u8>`, a [`Buffer`] or a memory map.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let range = 0..owner.as_ref().len();
        Self { owner: Arc::new(owner), range }
    }

    pub(super) fn from_values<T: Element>(values: Vec<T>) -> Self {
        struct Values<T>(Vec<T>);
        impl<T: Element> AsRef<[u8]> for Values<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        Self::new(Values(values))
    }

    /// A part of the bytes, or `None` when the range reaches outside them.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        let range = self.range.start + range.start..self.range.start + range.end;
        Some(Self { owner: Arc::clone(&self.owner), range })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

/// Zeroed bytes to fill, aligned for every element type.
pub struct Buffer(Memory);

enum Memory {
    Heap { words: Vec<u64>, len: usize },
    Pages(MmapMut),
}

impl Buffer {
    /// Two huge pages; the allocator serves smaller buffers faster than the kernel does.
    const LARGE: usize = 4 << 20;

    /// Allocates `len` bytes. Large buffers take up memory only as they are written.
    ///
    /// # Errors
    /// When the system refuses that much.
    pub fn zeroed(len: usize) -> Result<Self, TensorError> {
        if len < Self::LARGE {
            return Ok(Self(Memory::Heap { words: vec![0; len.div_ceil(8)], len }));
        }
        let pages = MmapMut::map_anon(len).map_err(|_| TensorError::OutOfMemory { bytes: len })?;
        // Faulting in 4 KiB pages costs more than filling them. A refusal only loses that gain.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self(Memory::Pages(pages)))
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Memory::Heap { words, len } => &bytemuck::cast_slice(words)[..*len],
            Memory::Pages(pages) => pages,
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.0 {
            Memory::Heap { words, len } => &mut bytemuck::cast_slice_mut(words)[..*len],
            Memory::Pages(pages) => pages,
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
