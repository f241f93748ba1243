//! The device and the ranks that work runs on, and the callbacks that it reports to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use boskage_datasets::table;
use boskage_gbdt_core::device::Device;
use boskage_gbdt_core::model::Accelerator;
use boskage_gbdt_core::task::Progress;
use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::{Ranks, Solo};

use crate::{Error, ErrorKind, Note, Result};

/// A device that both trains and scores. Front ends name it even in builds without GPU support.
pub trait Gpu: Device + Accelerator {}

impl<T: Device + Accelerator> Gpu for T {}

/// Where the work runs, and where its notes and progress go. Nothing here changes a result.
///
/// The default runs alone on the CPU, and keeps its notes for [`take_notes`](Self::take_notes).
#[derive(Default)]
#[must_use]
pub struct Context<'a> {
    pub(crate) gpu: Option<&'a dyn Gpu>,
    pub(crate) on_progress: Option<&'a (dyn Fn(Progress<'_>) + Sync)>,
    collective: Option<&'a dyn Collective>,
    /// Whether data in memory is only this rank's share.
    pub(crate) holds_a_share: bool,
    on_note: Option<&'a (dyn Fn(Note) + Sync)>,
    pub(crate) cancelled: Option<&'a AtomicBool>,
    notes: Mutex<Vec<Note>>,
}

impl<'a> Context<'a> {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trains and scores on this GPU, or with `None` on the CPU.
    pub fn on(self, gpu: Option<&'a dyn Gpu>) -> Self {
        Self { gpu, ..self }
    }

    /// Trains as one rank of this job. Every rank names all the data, and reads its own share.
    pub fn as_rank_of(self, collective: &'a dyn Collective) -> Self {
        Self { collective: Some(collective), holds_a_share: false, ..self }
    }

    /// Trains as one rank of this job, where data in memory is already this rank's share. The shares
    /// are taken in rank order, and all ranks' tables must have the same schema and categories.
    pub fn with_share_of(self, collective: &'a dyn Collective) -> Self {
        Self { collective: Some(collective), holds_a_share: true, ..self }
    }

    /// Calls `listener` with each note as it arises, instead of keeping the notes.
    pub fn on_note(self, listener: &'a (dyn Fn(Note) + Sync)) -> Self {
        Self { on_note: Some(listener), ..self }
    }

    /// Reports each round of training.
    pub fn on_progress(self, listener: &'a (dyn Fn(Progress<'_>) + Sync)) -> Self {
        Self { on_progress: Some(listener), ..self }
    }

    /// Ends the work with [`ErrorKind::Cancelled`] at the next round or batch once this is set.
    pub fn cancelled_by(self, flag: &'a AtomicBool) -> Self {
        Self { cancelled: Some(flag), ..self }
    }

    /// The notes since the last call.
    pub fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn collective(&self) -> &'a dyn Collective {
        self.collective.unwrap_or(&Solo)
    }

    /// The ranks that each have a part of any data in memory.
    pub(crate) fn sharing_memory(&self) -> Ranks<'a> {
        if self.holds_a_share { Ranks(self.collective()) } else { Ranks::default() }
    }

    pub(crate) fn note(&self, note: Note) {
        match self.on_note {
            Some(listener) => listener(note),
            None => self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(note),
        }
    }

    pub(crate) fn note_reading(&self, notes: &[table::Note]) {
        notes.iter().cloned().for_each(|note| self.note(Note::Reading(note)));
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        match self.cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            true => Err(Error::new(ErrorKind::Cancelled, "the work was cancelled")),
            false => Ok(()),
        }
    }
}
