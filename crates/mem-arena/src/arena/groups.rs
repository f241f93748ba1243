//! Slots that an optimiser treats alike, and slots that it leaves alone.

use std::ops::Range;

use bytemuck::Pod;

use super::{Arena, Handle, Slot};
use crate::Error;

/// Neighbouring slots of one group, none of them frozen.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run<'a, T> {
    /// Their group.
    pub group: Option<&'a str>,
    /// Where they lie in a row, to index an optimiser's own flat state.
    pub span: Range<usize>,
    /// Their weights.
    pub weights: &'a mut [T],
    /// Their gradients.
    pub gradients: &'a mut [T],
}

impl<T: Pod> Arena<T> {
    /// Puts a slot in a group, such as those that share a learning rate.
    ///
    /// # Errors
    /// When the handle is foreign.
    pub fn set_group<D>(&mut self, handle: Handle<D>, group: &str) -> Result<(), Error> {
        self.slot_mut(handle).map(|slot| slot.group = Some(group.into()))
    }

    /// Freezes or thaws a slot.
    ///
    /// # Errors
    /// When the handle is foreign.
    pub fn set_frozen<D>(&mut self, handle: Handle<D>, frozen: bool) -> Result<(), Error> {
        self.slot_mut(handle).map(|slot| slot.frozen = frozen)
    }

    /// Freezes or thaws the slots that are now in a group.
    ///
    /// # Errors
    /// When there are none.
    pub fn set_group_frozen(&mut self, group: &str, frozen: bool) -> Result<(), Error> {
        if self.slots.iter().all(|slot| slot.group() != Some(group)) {
            return Err(Error::NoSuchGroup { name: group.to_owned() });
        }
        let members = self.slots.iter_mut().filter(|slot| slot.group() == Some(group));
        members.for_each(|slot| slot.frozen = frozen);
        self.runs = None;
        Ok(())
    }

    /// The slots that are not frozen, in as few flat pieces as their groups allow: just one, if
    /// there are no groups and nothing is frozen.
    pub fn trainable(&mut self) -> impl Iterator<Item = Run<'_, T>> {
        let slots = &self.slots;
        let runs = &*self.runs.get_or_insert_with(|| runs_of(slots));
        let pieces = self.storage.pieces_mut(runs.iter().map(|(_, span)| span.clone()));
        runs.iter().zip(pieces).map(|((first, span), (weights, gradients))| Run {
            group: slots[*first].group(),
            span: span.clone(),
            weights,
            gradients,
        })
    }

    fn slot_mut<D>(&mut self, handle: Handle<D>) -> Result<&mut Slot, Error> {
        let index = self.position(handle)?;
        self.runs = None;
        Ok(&mut self.slots[index])
    }
}

fn runs_of(slots: &[Slot]) -> Vec<(usize, Range<usize>)> {
    let mut runs = Vec::new();
    let mut first = 0;
    for alike in slots.chunk_by(|a, b| a.frozen == b.frozen && a.group == b.group) {
        if !alike[0].frozen {
            runs.push((first, alike[0].span.start..alike[alike.len() - 1].span.end));
        }
        first += alike.len();
    }
    runs
}
