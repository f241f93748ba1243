//! Names for slots that need no lookup and borrow nothing.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use ndarray::IxDyn;

/// One of an arena's two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Row {
    /// Row 0.
    Weights,
    /// Row 1.
    Gradients,
}

/// Identifies an arena. Clearing or cloning an arena gives it a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Owner(u64);

impl Owner {
    pub(super) fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The weights or the gradient of one slot, with its number of axes as ndarray's type `D`.
///
/// It stays valid when its arena grows, is cloned, or is merged into another.
#[derive(PartialEq, Eq, Hash)]
pub struct Handle<D = IxDyn> {
    pub(super) owner: Owner,
    pub(super) index: usize,
    row: Row,
    axes: PhantomData<fn() -> D>,
}

impl<D> Handle<D> {
    pub(super) fn new(owner: Owner, index: usize, row: Row) -> Self {
        Self { owner, index, row, axes: PhantomData }
    }

    /// The handle of the same slot's gradient.
    #[must_use]
    pub fn gradient(self) -> Self {
        Self { row: Row::Gradients, ..self }
    }

    /// Which row it refers to.
    pub fn row(self) -> Row {
        self.row
    }

    /// The same handle with its number of axes left to run time, to keep beside others.
    pub fn into_dyn(self) -> Handle {
        Handle::new(self.owner, self.index, self.row)
    }
}

// A derive would require `D: Copy`.
impl<D> Copy for Handle<D> {}

impl<D> Clone for Handle<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D> fmt::Debug for Handle<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Handle({:?} of slot {})", self.row, self.index)
    }
}
