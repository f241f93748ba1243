//! What a training runs with, beside its parameters and rows.

use std::sync::atomic::{AtomicBool, Ordering};

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::{Ranks, Solo};

use super::{Checkpoint, CustomMetric, MemoryLimit};
use crate::device::Device;
use crate::{Cpu, CustomObjective, Error, Model, Result};

/// The options that a [`Trainer`](super::Trainer) and a [`Plan`](crate::task::Plan) both collect,
/// and that a [`Session`](super::Session) takes. The trainer's methods describe them.
///
/// `device`, `memory` and `continuing` act when rows are binned, so a session takes those from its
/// rows.
#[derive(Clone)]
pub struct Options<'a> {
    /// Where to train. Default: the CPU.
    pub device: &'a dyn Device,
    /// The ranks that train together, each on its own rows. Default: this process alone.
    pub collective: &'a dyn Collective,
    /// The most memory that training on streamed rows may take.
    pub memory: Option<MemoryLimit>,
    /// Records each round, and replays those that it holds.
    pub checkpoint: Option<&'a Checkpoint>,
    /// A model to add rounds to.
    pub continuing: Option<&'a Model>,
    /// A loss of your own.
    pub objective: Option<&'a dyn CustomObjective>,
    /// Metrics of your own, after those of the parameters.
    pub metrics: Vec<&'a dyn CustomMetric>,
    /// Once this is set on any rank, training ends on all with [`Error::Cancelled`].
    pub cancel: Option<&'a AtomicBool>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        const CPU: &Cpu = &Cpu::new();
        Self {
            device: CPU,
            collective: &Solo,
            memory: None,
            checkpoint: None,
            continuing: None,
            objective: None,
            metrics: Vec::new(),
            cancel: None,
        }
    }
}

impl<'a> Options<'a> {
    pub(crate) fn ranks(&self) -> Ranks<'a> {
        Ranks(self.collective)
    }

    /// Fails on every rank if any was cancelled, so all must call it together.
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        let is_cancelled = self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed));
        if self.ranks().any(is_cancelled)? { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// The same check for a place that ranks do not reach together. In a job it does nothing.
    pub(crate) fn check_cancelled_if_alone(&self) -> Result<()> {
        if self.collective.ranks() == 1 { self.check_cancelled() } else { Ok(()) }
    }

    /// Ends the job for the other ranks, which would otherwise wait for this one for ever.
    pub(crate) fn abort(&self, error: &Error) {
        // All ranks learn of a cancellation together.
        if !matches!(error, Error::Cancelled) {
            self.collective.abort(&error.to_string());
        }
    }
}
