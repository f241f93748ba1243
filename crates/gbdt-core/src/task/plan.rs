//! How to train: for how long, against which rows, and where.

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Solo;

use super::{Scheme, Task};
use crate::device::Device;
use crate::{Checkpoint, MemoryLimit, Model, Round};

/// How to train. The default holds out some rows, chooses by them whatever the parameters leave
/// open, and then trains on all rows.
#[derive(Clone, Copy, Default)]
pub struct Plan<'a> {
    /// Exactly this many rounds or, with `early_stopping`, at most this many.
    pub rounds: Option<usize>,
    /// Stop after this many rounds without gain on the evaluation data.
    pub early_stopping: Option<usize>,
    /// Evaluation data, which the model never trains on.
    pub valid: Option<Valid<'a>>,
    /// How rows are held out. Default: [`Task::scheme`].
    pub scheme: Option<Scheme>,
    /// A model to add rounds to, for a task from [`Task::for_model`]. Held-out rows give an honest
    /// score only if it never trained on them either.
    pub continuing: Option<&'a Model>,
    /// Where to train. Default: the CPU.
    pub device: Option<&'a dyn Device>,
    /// The ranks that train together. Each has the whole task, and takes its own share of the rows.
    pub collective: Option<&'a dyn Collective>,
    /// The most memory that a task of streamed rows may take.
    pub memory: Option<&'a MemoryLimit>,
    /// Records the rounds of every fit, and replays those that it holds.
    pub checkpoint: Option<&'a Checkpoint>,
    /// How many rows [`Validation::sample`](super::Validation::sample) may keep, to plot or look into. Default: none.
    pub sample: Option<usize>,
    /// Called after every round of every fit; of a small table's folds, only the first.
    pub on_round: Option<&'a (dyn Fn(Progress<'_>) + Sync)>,
}

impl Plan<'_> {
    pub(super) fn collective(&self) -> &dyn Collective {
        self.collective.unwrap_or(&Solo)
    }
}

/// Evaluation data.
#[derive(Clone, Copy, Debug)]
pub enum Valid<'a> {
    /// This share of the task's own rows.
    Share(f64),
    /// Other rows, from [`Task::sibling`]. Errors in them come as [`Error::EvalSet`](crate::Error::EvalSet).
    Rows(&'a Task<'a>),
}

/// Which of a plan's fits is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// One that only serves to choose the rounds or other settings.
    Choosing,
    /// The one that gives the model.
    Training,
}

/// What [`Plan::on_round`] learns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The fold, from 0, in a cross-validation.
    pub fold: Option<usize>,
    /// Which fit this is.
    pub stage: Stage,
    /// The round just finished, and the history so far.
    pub round: Round<'a>,
    /// How many rounds the fit will run, unless it may stop early.
    pub rounds: Option<usize>,
}
