//! Shared values that can be sliced without a copy.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

/// A range of values that clones share. They may lie in another library's memory.
#[derive(Clone)]
pub struct Buffer<T> {
    owner: Owner<T>,
    range: Range<usize>,
}

/// A vector is kept apart so that reading it takes no virtual call.
#[derive(Clone)]
enum Owner<T> {
    Vec(Arc<Vec<T>>),
    Foreign(Arc<dyn AsRef<[T]> + Send + Sync>),
}

impl<T: Copy> Buffer<T> {
    /// Keeps `owner` alive, and reads its values in place.
    pub fn from_owner(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Owner::Foreign(Arc::new(owner)) }
    }

    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        let start = self.range.start + range.start;
        Self { owner: self.owner.clone(), range: start..start + self[range].len() }
    }

    pub(super) fn take(&self, rows: &[usize]) -> Self {
        let values = &**self;
        rows.iter().map(|&row| values[row]).collect()
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.owner {
            Owner::Vec(all) => &all[self.range.clone()],
            Owner::Foreign(all) => &(**all).as_ref()[self.range.clone()],
        }
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self { range: 0..values.len(), owner: Owner::Vec(Arc::new(values)) }
    }
}

impl<T> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
