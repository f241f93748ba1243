//! Named, shaped slots in one growable buffer.
//!
//! Invariants: slots lie in the order of their records and never move within their row; memory
//! past the last slot is zero.

mod builder;
#[cfg(feature = "checkpoint")]
mod checkpoint;
mod groups;
mod handle;
mod merge;
mod storage;
mod views;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use boskage_tensor_core::Shape;
use bytemuck::Pod;
use ndarray::{Dimension, IntoDimension, IxDyn};

use crate::Error;
use crate::layout::Layout;
pub use builder::Builder;
pub use groups::Run;
use handle::Owner;
pub use handle::{Handle, Row};
pub use merge::{Member, MergeError};
use storage::Storage;
pub use views::Handles;

/// What precedes a slot's name to name its gradient.
const GRADIENT_PREFIX: &str = "d_";

/// Named, shaped slots at consecutive offsets in one buffer of two rows: the weights, and their
/// gradients at the same offsets. Everything starts as zero.
///
/// A [`Handle`] stays valid as the buffer grows. A view borrows the arena, so it cannot go stale:
///
/// ```compile_fail,E0502
/// let mut arena = boskage_mem_arena::Arena::<f32>::new();
/// let bias = arena.add("b", 5).unwrap();
/// let view = arena.view(bias);
/// arena.add("W", (500, 10)).unwrap();
/// println!("{view}");
/// ```
pub struct Arena<T = f32> {
    storage: Storage<T>,
    layout: Layout,
    slots: Vec<Slot>,
    names: HashMap<String, (usize, Row)>,
    owner: Owner,
    /// For each arena that this one merged or is a clone of, the indices of its slots here.
    former_owners: HashMap<Owner, Range<usize>>,
    members: HashMap<String, Range<usize>>,
    /// The spans that an optimiser steps over, each beside its first slot; `None` when outdated.
    runs: Option<Vec<(usize, Range<usize>)>>,
}

/// What an arena records about a slot.
#[derive(Clone, Debug)]
pub struct Slot {
    name: String,
    span: Range<usize>,
    shape: Box<[usize]>,
    group: Option<Arc<str>>,
    frozen: bool,
}

impl Slot {
    /// Its name; in a merged arena, that of a child's slot starts with the child's and a dot.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it starts in either row, in elements.
    pub fn offset(&self) -> usize {
        self.span.start
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The group that it was put in.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// Whether [`Arena::trainable`] skips it.
    pub fn is_frozen(&self) -> bool {
        self.frozen
    }
}

impl<T: Pod> Arena<T> {
    /// An arena with room for 128 elements, no padding and no limit.
    pub fn new() -> Self {
        Self::builder().build().expect("the default arena is small")
    }

    /// An arena with room for exactly this many elements, given as any integer type.
    ///
    /// # Errors
    /// When the capacity is negative, overflows or is refused by the system.
    pub fn with_capacity(capacity: impl TryInto<usize> + ToString) -> Result<Self, Error> {
        Self::builder().capacity(capacity).build()
    }

    /// Starts an arena with other settings.
    pub fn builder() -> Builder<T> {
        Builder::new()
    }

    /// Adds a slot of zeros behind the others, growing the buffer if it does not fit. A shape is
    /// anything that ndarray takes for one: `5`, `(5, 10)`, `()`, `vec![2, 3]`.
    ///
    /// # Errors
    /// When the name is taken or starts with `d_`, the arena is merged, or the size overflows,
    /// passes the limit or is refused by the system.
    pub fn add<S: IntoDimension>(&mut self, name: &str, shape: S) -> Result<Handle<S::Dim>, Error> {
        self.check_resizable()?;
        self.check_name(name)?;
        let shape: Box<[usize]> = shape.into_dimension().slice().into();
        let len = Shape::new(&*shape)?.elements();
        let mut layout = self.layout;
        let span = layout.place(len)?;
        self.storage.grow(self.used(), span.end, len)?;
        self.layout = layout;
        self.record(Slot { name: name.to_owned(), span, shape, group: None, frozen: false });
        Ok(Handle::new(self.owner, self.slots.len() - 1, Row::Weights))
    }

    /// [`add`](Self::add) for a shape that comes from a file or a user, in any integer type.
    ///
    /// # Errors
    /// As `add`, and when a length is negative.
    pub fn add_configured(
        &mut self,
        name: &str,
        shape: &[impl TryInto<usize> + ToString + Copy],
    ) -> Result<Handle<IxDyn>, Error> {
        let shape: Result<Vec<usize>, _> = shape.iter().copied().map(builder::size).collect();
        self.add(name, shape?)
    }

    /// Gives a slot's gradient a name, besides `d_<slot>`, which it always has.
    ///
    /// # Errors
    /// When the name means something else already or starts with `d_`, or the handle is foreign.
    pub fn name_gradient<D>(&mut self, name: &str, handle: Handle<D>) -> Result<(), Error> {
        let gradient = (self.position(handle)?, Row::Gradients);
        if self.lookup(name) != Some(gradient) {
            self.check_name(name)?;
            self.names.insert(name.to_owned(), gradient);
        }
        Ok(())
    }

    /// The handle of a slot, or of its gradient for `d_<slot>`; `None` if there is no such name,
    /// or the slot has another number of axes than `D`.
    pub fn handle<D: Dimension>(&self, name: &str) -> Option<Handle<D>> {
        let (index, row) = self.lookup(name)?;
        let fits = D::NDIM.is_none_or(|axes| axes == self.slots[index].shape.len());
        fits.then(|| Handle::new(self.owner, index, row))
    }

    /// Whether a slot or a gradient has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.lookup(name).is_some()
    }

    /// The record of the slot that a name, or its gradient's, refers to.
    pub fn slot(&self, name: &str) -> Option<&Slot> {
        self.lookup(name).map(|(index, _)| &self.slots[index])
    }

    /// Every slot, in the order of their offsets.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// How many elements of a row are in use, padding included.
    pub fn used(&self) -> usize {
        self.layout.end()
    }

    /// How many elements a row has room for.
    pub fn capacity(&self) -> usize {
        self.storage.capacity()
    }

    /// Whether slots can be added, which they can until the arena is [merged](Self::merge).
    pub fn is_resizable(&self) -> bool {
        self.members.is_empty()
    }

    /// Moves the arena to a buffer of exactly this capacity, or of its used size if that is more.
    ///
    /// # Errors
    /// When the arena is merged, or the size overflows, passes the limit or is refused.
    pub fn set_capacity(&mut self, capacity: usize) -> Result<(), Error> {
        self.check_resizable()?;
        self.storage.reallocate(self.used(), capacity.max(self.used()), 1)
    }

    /// Forgets every slot but keeps the buffer. Earlier handles become foreign.
    pub fn clear(&mut self) {
        let (weights, gradients) = self.rows_mut();
        bytemuck::fill_zeroes(weights);
        bytemuck::fill_zeroes(gradients);
        self.layout.clear();
        self.slots.clear();
        self.names.clear();
        self.former_owners.clear();
        self.members.clear();
        (self.owner, self.runs) = (Owner::unique(), None);
    }

    fn record(&mut self, slot: Slot) {
        self.names.insert(slot.name.clone(), (self.slots.len(), Row::Weights));
        self.slots.push(slot);
        self.runs = None;
    }

    fn lookup(&self, name: &str) -> Option<(usize, Row)> {
        match name.strip_prefix(GRADIENT_PREFIX) {
            None => self.names.get(name).copied(),
            Some(slot) => match self.names.get(slot)? {
                &(index, Row::Weights) => Some((index, Row::Gradients)),
                (_, Row::Gradients) => None,
            },
        }
    }

    fn check_name(&self, name: &str) -> Result<(), Error> {
        if name.starts_with(GRADIENT_PREFIX) {
            return Err(Error::ReservedName { name: name.to_owned() });
        }
        if self.names.contains_key(name) {
            return Err(Error::DuplicateName { name: name.to_owned() });
        }
        Ok(())
    }

    fn check_resizable(&self) -> Result<(), Error> {
        if self.is_resizable() { Ok(()) } else { Err(Error::Sealed) }
    }

    /// The position of a handle's slot among the records.
    #[inline]
    fn position<D>(&self, handle: Handle<D>) -> Result<usize, Error> {
        if handle.owner == self.owner {
            return Ok(handle.index);
        }
        let slots = self.former_owners.get(&handle.owner);
        slots.and_then(|slots| slots.clone().nth(handle.index)).ok_or(Error::ForeignHandle)
    }

    /// Every owner whose handles work here, with the positions of its slots.
    fn owners(&self) -> HashMap<Owner, Range<usize>> {
        let mut owners = self.former_owners.clone();
        owners.insert(self.owner, 0..self.slots.len());
        owners
    }
}

/// The handles that exist so far work on both arenas; a later one works only on its own.
impl<T: Pod> Clone for Arena<T> {
    fn clone(&self) -> Self {
        Self {
            storage: self.storage.duplicate(self.used()),
            layout: self.layout,
            slots: self.slots.clone(),
            names: self.names.clone(),
            owner: Owner::unique(),
            former_owners: self.owners(),
            members: self.members.clone(),
            runs: None,
        }
    }
}

impl<T: Pod> Default for Arena<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Arena<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arena").field("slots", &self.slots).finish_non_exhaustive()
    }
}
