//! An arena as a safetensors file: one tensor for each slot, under its name.
//!
//! An optimiser's state is also stored by slot, as `optimizer.<state>.<slot>`, so it can be restored
//! into an arena with another slot order or alignment.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::path::Path;

use boskage_tensor_core::{AsTensor, Element, Tensor};
use boskage_tensor_io::{Entry, TensorFile, Value, safetensors};
use bytemuck::Pod;
use ndarray::{ArrayViewD, Ix1};

use super::{Arena, Slot};
use crate::Error;

const VERSION_KEY: &str = "boskage_arena_format";
const WEIGHTS_ONLY: &str = "1";
const WITH_STATE: &str = "2";
/// Safetensors keeps no order, so this note lists the slots' positions, sorted by slot name.
const ORDER_KEY: &str = "boskage_arena_order";
const STATE_PREFIX: &str = "optimizer.";

type Notes = BTreeMap<String, String>;

/// Checkpoints, with the `checkpoint` feature. Gradients and groups are not saved.
///
/// Any file that [`TensorFile`] opens can be read. Tensors of another type are cast if no value
/// changes, so `bf16` weights fill an `f32` arena. If both the arena and the file hold floats, the
/// file's integer and boolean tensors are skipped as untrained buffers, such as `position_ids`.
/// Those whose name ends in `weight` are quantised parameters, and are cast with no scale.
///
/// ```
/// use boskage_mem_arena::Arena;
///
/// let path = std::env::temp_dir().join("boskage-backbone.safetensors");
/// let mut old = Arena::<f32>::new();
/// old.add("body", 2)?;
/// old.set_weights(&[1.0, 2.0])?;
/// let (mut m, mut v) = (vec![0.5f32; old.used()], vec![0.25; old.used()]);
/// old.save_with_state(&path, &[("step", "9")], &[("m", &m), ("v", &v)])?;
/// let notes = old.restore_with_state(&path, &mut [("m", &mut m), ("v", &mut v)])?;
/// assert_eq!(notes["step"], "9");
///
/// let mut new = Arena::<f32>::new();
/// new.add("head", 1)?;
/// new.add("backbone.body", 2)?;
/// new.restore_part(&path, |slot| slot.strip_prefix("backbone.").map(String::from))?;
/// assert_eq!(new.weights(), [0.0, 1.0, 2.0]);
/// # Ok::<(), boskage_mem_arena::Error>(())
/// ```
impl<T: Pod + Element> Arena<T> {
    /// Replaces `path` atomically with the weights and any named text, such as an epoch or a
    /// metric's state.
    ///
    /// # Errors
    /// When writing fails.
    pub fn save(&self, path: impl AsRef<Path>, notes: &[(&str, &str)]) -> Result<(), Error> {
        self.save_with_state::<T>(path, notes, &[])
    }

    /// As [`save`](Self::save), with an optimiser's named rows of state, such as Adam's two
    /// moments. Each is indexed as [`weights`](Self::weights) is.
    ///
    /// # Errors
    /// When a row has another length, a slot's name starts with `optimizer.`, or writing fails.
    pub fn save_with_state<S: Element>(
        &self,
        path: impl AsRef<Path>,
        notes: &[(&str, &str)],
        state: &[(&str, &[S])],
    ) -> Result<(), Error> {
        state.iter().try_for_each(|(_, row)| self.check_row(row.len()))?;
        let is_ambiguous = |slot: &&Slot| !state.is_empty() && slot.name.starts_with(STATE_PREFIX);
        if let Some(Slot { name, .. }) = self.slots.iter().find(is_ambiguous) {
            let problem =
                format!("the slot {name:?} would be read back as optimiser state; rename it");
            return Err(Error::Checkpoint { path: path.as_ref().to_owned(), problem });
        }
        let mut order: Vec<usize> = (0..self.slots.len()).collect();
        order.sort_by_key(|&index| &self.slots[index].name);
        let order = order.iter().map(usize::to_string).collect::<Vec<_>>().join(" ");
        let version = if state.is_empty() { WEIGHTS_ONLY } else { WITH_STATE };
        let ours = [(VERSION_KEY, version), (ORDER_KEY, &order)];
        let notes = notes.iter().chain(&ours);
        let notes = notes.map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();

        let mut tensors: Vec<(String, Box<dyn AsTensor>)> = Vec::new();
        for slot in &self.slots {
            tensors.push((slot.name.clone(), Box::new(slot.part_of(self.weights()))));
            for (name, row) in state {
                tensors.push((slot.state_name(name), Box::new(slot.part_of(row))));
            }
        }
        Ok(safetensors::write(path, tensors.iter().map(|(name, part)| (name, &**part)), &notes)?)
    }

    /// A new arena with a slot for each of a file's parameters, in the order that they were saved.
    ///
    /// # Errors
    /// When the file cannot be read, or holds a value that `T` cannot or a later format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let checkpoint = Checkpoint::open(path.as_ref())?;
        let entries = checkpoint.parameters::<T>();
        checkpoint.file.check_together(entries.iter().map(|entry| entry.name()))?;
        let len = |entry: &&Entry| entry.layout().map_or(0, |layout| layout.shape().elements());
        let mut arena =
            Self::with_capacity(entries.iter().map(len).fold(0, usize::saturating_add))?;
        for entry in entries {
            let shape = &entry.layout()?.shape()[..];
            let slot = arena.add(entry.name(), shape)?;
            let tensor = checkpoint.read::<T>(entry.name(), shape)?;
            copy(&tensor, arena.view_mut(slot).into_slice().expect("a slot is contiguous"));
        }
        Ok(arena)
    }

    /// Overwrites each slot with the file's tensor of its name, and returns the file's notes.
    ///
    /// # Errors
    /// Unless the file's parameters have exactly the arena's names and shapes. Nothing is then
    /// overwritten.
    pub fn restore(&mut self, path: impl AsRef<Path>) -> Result<Notes, Error> {
        self.restore_with_state::<T>(path, &mut [])
    }

    /// As [`restore`](Self::restore), and overwrites the named rows of an optimiser's state with
    /// what [`save_with_state`](Self::save_with_state) wrote.
    ///
    /// # Errors
    /// As `restore`, and when a row is not in the file or has another length than the weights.
    pub fn restore_with_state<S: Element>(
        &mut self,
        path: impl AsRef<Path>,
        state: &mut [(&str, &mut [S])],
    ) -> Result<Notes, Error> {
        state.iter().try_for_each(|(_, row)| self.check_row(row.len()))?;
        let checkpoint = Checkpoint::open(path.as_ref())?;
        let slots: HashSet<_> = self.slots.iter().map(Slot::name).collect();
        let mut names = checkpoint.parameters::<T>().into_iter().map(Entry::name);
        if let Some(stray) = names.find(|name| !slots.contains(name)) {
            return Err(
                checkpoint.refuse(format_args!("the arena has no slot for its tensor {stray:?}"))
            );
        }
        let weights = checkpoint.read_row::<T>(&self.slots, |slot| Some(slot.name.clone()))?;
        let rows = state.iter().map(|(name, _)| {
            checkpoint.read_row::<S>(&self.slots, |slot| Some(slot.state_name(name)))
        });
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        overwrite(self.rows_mut().0, &weights);
        state.iter_mut().zip(rows).for_each(|((_, row), parts)| overwrite(row, &parts));
        Ok(checkpoint.into_notes())
    }

    /// Overwrites only some slots, as for a new head on an old backbone. `source` is given each
    /// slot's name, and returns the name of its tensor in the file, or `None` to leave it as it is.
    ///
    /// # Errors
    /// When a tensor that it names is absent or has another shape, or it names none. Nothing is
    /// then overwritten.
    pub fn restore_part(
        &mut self,
        path: impl AsRef<Path>,
        mut source: impl FnMut(&str) -> Option<String>,
    ) -> Result<Notes, Error> {
        let checkpoint = Checkpoint::open(path.as_ref())?;
        let weights = checkpoint.read_row::<T>(&self.slots, |slot| source(&slot.name))?;
        if weights.is_empty() {
            return Err(checkpoint.refuse("no slot was chosen to restore; check the names"));
        }
        overwrite(self.rows_mut().0, &weights);
        Ok(checkpoint.into_notes())
    }
}

impl Slot {
    fn part_of<'a, T>(&self, row: &'a [T]) -> ArrayViewD<'a, T> {
        ArrayViewD::from_shape(self.shape(), &row[self.span.clone()])
            .expect("the span fits the shape")
    }

    fn state_name(&self, state: &str) -> String {
        format!("{STATE_PREFIX}{state}.{}", self.name)
    }
}

/// Puts each flat tensor at its offset.
fn overwrite<T: Element>(row: &mut [T], parts: &[(usize, Tensor)]) {
    parts.iter().for_each(|(offset, tensor)| copy(tensor, &mut row[*offset..]));
}

fn copy<T: Element>(flat: &Tensor, target: &mut [T]) {
    let view = flat.view::<T, Ix1>().ok().and_then(|view| view.to_slice());
    let values = view.expect("`read` gives a flat tensor of this type");
    target[..values.len()].copy_from_slice(values);
}

/// An open file whose format is known.
struct Checkpoint<'a> {
    path: &'a Path,
    file: TensorFile,
    notes: Notes,
}

impl<'a> Checkpoint<'a> {
    fn open(path: &'a Path) -> Result<Self, Error> {
        let file = TensorFile::open(path)?;
        let text = |(name, value): &(String, Value)| (name.clone(), value.to_string());
        let checkpoint = Self { path, notes: file.values().iter().map(text).collect(), file };
        match checkpoint.version() {
            WEIGHTS_ONLY | WITH_STATE => Ok(checkpoint),
            later => Err(checkpoint.refuse(format_args!(
                "it is of format {later}, but this release reads up to {WITH_STATE}"
            ))),
        }
    }

    fn version(&self) -> &str {
        self.notes.get(VERSION_KEY).map_or(WEIGHTS_ONLY, String::as_str)
    }

    /// The tensors that an arena of `T` has slots for, in the order that they were saved.
    fn parameters<T: Element>(&self) -> Vec<&Entry> {
        let mut entries = Vec::from_iter(self.file.entries());
        if self.version() == WITH_STATE {
            entries.retain(|entry| !entry.name().starts_with(STATE_PREFIX));
        }
        if T::DTYPE.is_float() && entries.iter().any(|entry| entry.is_float()) {
            let is_integer = |entry: &Entry| entry.layout().is_ok() && !entry.is_float();
            entries.retain(|entry| !is_integer(entry) || entry.name().ends_with("weight"));
        }
        let order = self.notes.get(ORDER_KEY).map_or("", String::as_str);
        let positions = Vec::from_iter(order.split(' ').flat_map(str::parse::<usize>));
        // Other programs' files have no such note, and a part of a checkpoint has that of the whole.
        if positions.len() != entries.len() {
            return entries;
        }
        let mut placed = Vec::from_iter(positions.into_iter().zip(entries));
        placed.sort_by_key(|&(position, _)| position);
        placed.into_iter().map(|(_, entry)| entry).collect()
    }

    /// The offset and the tensor of each slot for which `source` names one.
    fn read_row<T: Element>(
        &self,
        slots: &[Slot],
        mut source: impl FnMut(&Slot) -> Option<String>,
    ) -> Result<Vec<(usize, Tensor)>, Error> {
        let named = Vec::from_iter(slots.iter().filter_map(|slot| Some((slot, source(slot)?))));
        self.file.check_together(named.iter().map(|(_, name)| name.as_str()))?;
        let read = |(slot, name): (&Slot, String)| {
            Ok((slot.offset(), self.read::<T>(&name, slot.shape())?))
        };
        named.into_iter().map(read).collect()
    }

    /// A tensor of this shape, made flat.
    fn read<T: Element>(&self, name: &str, shape: &[usize]) -> Result<Tensor, Error> {
        let misfit = |why: &dyn Display| self.refuse(format_args!("tensor {name:?}: {why}"));
        let tensor = self.file.read(name)?;
        let found = &tensor.shape()[..];
        if found != shape {
            return Err(misfit(&format_args!(
                "its shape is {found:?}, but the slot's is {shape:?}"
            )));
        }
        let flat = tensor.cast(T::DTYPE).and_then(|cast| cast.reshape(&[cast.shape().elements()]));
        flat.map_err(|error| misfit(&error))
    }

    fn refuse(&self, problem: impl Display) -> Error {
        Error::Checkpoint { path: self.path.to_owned(), problem: problem.to_string() }
    }

    fn into_notes(mut self) -> Notes {
        self.notes.retain(|name, _| name != VERSION_KEY && name != ORDER_KEY);
        self.notes
    }
}
