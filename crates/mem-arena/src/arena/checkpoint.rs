//! An arena's weights as a safetensors file: one tensor for each slot, under its name.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use boskage_tensor_core::Element;
use boskage_tensor_io::{Entry, TensorFile, Value, safetensors};
use bytemuck::Pod;
use ndarray::IxDyn;

use super::{Arena, Handle, Row};
use crate::Error;

const VERSION_KEY: &str = "boskage_arena_format";
const VERSION: &str = "1";
/// The format keeps no order, so this lists each slot's position, in the order of their names.
const ORDER_KEY: &str = "boskage_arena_order";

/// Checkpoints, with the `checkpoint` feature. They hold weights; gradients and groups stay out.
impl<T: Pod + Element> Arena<T> {
    /// Replaces `path` atomically with the weights and any named text, such as an epoch or a
    /// metric's state.
    ///
    /// # Errors
    /// When writing fails.
    pub fn save(&self, path: impl AsRef<Path>, notes: &[(&str, &str)]) -> Result<(), Error> {
        let mut order: Vec<usize> = (0..self.slots.len()).collect();
        order.sort_by_key(|&index| &self.slots[index].name);
        let order = order.iter().map(usize::to_string).collect::<Vec<_>>().join(" ");
        let ours = [(VERSION_KEY, VERSION), (ORDER_KEY, &order)];
        let notes = notes.iter().chain(&ours);
        let notes = notes.map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
        let tensors = self.slots.iter().enumerate().map(|(index, slot)| {
            (&slot.name, self.view(Handle::<IxDyn>::new(self.owner, index, Row::Weights)))
        });
        Ok(safetensors::write(path, tensors, &notes)?)
    }

    /// A new arena with a slot for each tensor of a file, in the order that they were saved.
    ///
    /// # Errors
    /// When the file cannot be read, or holds another element type or a later format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = TensorFile::open(&path)?;
        let mut arena = Self::with_capacity(0)?;
        let len = |entry: &Entry| entry.layout().map_or(0, |layout| layout.shape().elements());
        arena.set_capacity(file.entries().iter().map(len).fold(0, usize::saturating_add))?;
        for entry in in_saved_order(&file) {
            arena.add(entry.name(), &entry.layout()?.shape()[..])?;
        }
        arena.fill(&file, path.as_ref()).map(|_| arena)
    }

    /// Overwrites each slot with the file's tensor of its name, and returns the file's notes.
    ///
    /// # Errors
    /// Unless the file holds exactly the arena's names, shapes and element type. Nothing is then
    /// overwritten.
    pub fn restore(&mut self, path: impl AsRef<Path>) -> Result<BTreeMap<String, String>, Error> {
        self.fill(&TensorFile::open(&path)?, path.as_ref())
    }

    fn fill(&mut self, file: &TensorFile, path: &Path) -> Result<BTreeMap<String, String>, Error> {
        let refuse = |problem: String| Error::Checkpoint { path: path.to_owned(), problem };
        let mut notes = notes_of(file);
        notes.remove(ORDER_KEY);
        if let Some(found) = notes.remove(VERSION_KEY).filter(|found| found != VERSION) {
            return Err(refuse(format!(
                "it is of format {found}, but this release reads {VERSION}"
            )));
        }
        let is_slot = |name| matches!(self.lookup(name), Some((_, Row::Weights)));
        if let Some(stray) = file.entries().iter().map(Entry::name).find(|name| !is_slot(name)) {
            return Err(refuse(format!("the arena has no slot for its tensor {stray:?}")));
        }
        let tensors: Vec<_> =
            self.slots.iter().map(|slot| file.read(&slot.name)).collect::<Result<_, _>>()?;
        let mut arrays = Vec::new();
        for (slot, tensor) in self.slots.iter().zip(&tensors) {
            let misfit = |why: &dyn Display| refuse(format!("tensor {:?}: {why}", slot.name));
            let array = tensor.array::<T, IxDyn>().map_err(|error| misfit(&error))?;
            if array.shape() != slot.shape() {
                let found = array.shape();
                let expected = slot.shape();
                return Err(misfit(&format!(
                    "its shape is {found:?}, but the slot's is {expected:?}"
                )));
            }
            arrays.push(array);
        }
        self.iter_mut().zip(arrays).for_each(|((_, mut weights, _), array)| weights.assign(&array));
        Ok(notes)
    }
}

fn notes_of(file: &TensorFile) -> BTreeMap<String, String> {
    let text = |(name, value): &(String, Value)| match value {
        Value::Text(text) => Some((name.clone(), text.clone())),
        _ => None,
    };
    file.values().iter().filter_map(text).collect()
}

/// Another program's file states no order, and keeps that of its names.
fn in_saved_order(file: &TensorFile) -> impl Iterator<Item = &Entry> {
    let order = notes_of(file).remove(ORDER_KEY).unwrap_or_default();
    let mut positions = order.split(' ').map(|position| position.parse::<usize>().ok());
    let mut entries: Vec<_> = file.entries().iter().map(|entry| (None, entry)).collect();
    entries.sort_by_key(|(_, entry)| entry.name());
    entries.iter_mut().for_each(|(position, _)| *position = positions.next().flatten());
    entries.sort_by_key(|&(position, _)| position);
    entries.into_iter().map(|(_, entry)| entry)
}
