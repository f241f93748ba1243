//! An arena's settings.

use std::collections::HashMap;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Arena, Owner, Storage};
use crate::Error;
use crate::layout::Layout;

const DEFAULT_CAPACITY: usize = 128;

/// The settings of an [`Arena`] that is yet to be allocated.
#[derive(Debug)]
#[must_use]
pub struct Builder<T> {
    capacity: Option<Result<usize, Error>>,
    alignment: usize,
    byte_limit: Result<usize, Error>,
    elements: PhantomData<T>,
}

impl<T: Pod> Builder<T> {
    pub(super) fn new() -> Self {
        Self { capacity: None, alignment: 1, byte_limit: Ok(usize::MAX), elements: PhantomData }
    }

    /// How many elements there is room for at first: by default 128, or what the limit allows.
    pub fn capacity(self, elements: impl TryInto<usize> + ToString) -> Self {
        Self { capacity: Some(size(elements)), ..self }
    }

    /// Pads slots to start at a multiple of this many bytes, a power of two.
    pub fn alignment(self, bytes: usize) -> Self {
        Self { alignment: bytes, ..self }
    }

    /// The most that the two rows may take together. While the arena grows, the old buffer exists
    /// beside the new one.
    pub fn byte_limit(self, bytes: impl TryInto<usize> + ToString) -> Self {
        Self { byte_limit: size(bytes), ..self }
    }

    /// Allocates the arena.
    ///
    /// # Errors
    /// When a setting is out of range, or the capacity passes the limit or is refused.
    pub fn build(self) -> Result<Arena<T>, Error> {
        let layout = Layout::new::<T>(self.alignment)?;
        let limit = self.byte_limit?;
        let default = DEFAULT_CAPACITY.min(Storage::<T>::most_within(limit));
        Ok(Arena {
            storage: Storage::new(self.capacity.unwrap_or(Ok(default))?, self.alignment, limit)?,
            layout,
            slots: Vec::new(),
            names: HashMap::new(),
            owner: Owner::unique(),
            former_owners: HashMap::new(),
            members: HashMap::new(),
            runs: None,
        })
    }
}

pub(super) fn size(number: impl TryInto<usize> + ToString) -> Result<usize, Error> {
    let value = number.to_string();
    number.try_into().map_err(|_| Error::Size { value })
}
