//! How to train: for how long, against which rows, and where.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Solo;
use serde::Serialize;

use super::{Scheme, Task, TaskError, Threshold};
use crate::device::Device;
use crate::model::Format;
use crate::train::ThreadPool;
use crate::{
    BoxError, Checkpoint, CustomMetric, CustomObjective, MemoryLimit, Model, Options, Params, Round,
};

/// How to train. The default holds out some rows, chooses by them whatever the parameters leave
/// open, and then trains on all rows.
///
/// The fields from `continuing` to `cancel` are the [`Options`] of each of its fits.
#[derive(Clone, Copy, Default)]
pub struct Plan<'a> {
    /// Exactly this many rounds or, with `early_stopping`, at most this many.
    pub rounds: Option<usize>,
    /// Stop after this many rounds without gain on the evaluation data.
    pub early_stopping: Option<usize>,
    /// Evaluation data, which the model never trains on.
    pub valid: Option<Valid<'a>>,
    /// How rows are held out. Default: by a serial number if there is one, else [`Task::scheme`].
    pub scheme: Option<Scheme>,
    /// How much work may go into what the parameters leave open.
    pub effort: Effort,
    /// Choose only what this format can hold. Default: our own, which holds everything.
    pub format: Option<Format>,
    /// For two classes: the probability from which a row has the positive one, or how the held-out
    /// rows choose it. The model keeps it.
    pub threshold: Option<&'a Threshold>,
    /// Fit the logarithm of the label, or of 1 more if there are zeros. The model predicts the label
    /// itself, and is scored on it.
    pub log_label: bool,
    /// A model to add rounds to, for a task from [`Task::for_model`]. Held-out rows give an honest
    /// score only if it never trained on them either.
    pub continuing: Option<&'a Model>,
    /// Where to train. Default: the CPU.
    pub device: Option<&'a dyn Device>,
    /// The ranks that train together on a task that each has whole, and of which the plan cuts the
    /// shares. A task that is [a share already](super::Input::share_of) brings its own ranks.
    pub collective: Option<&'a dyn Collective>,
    /// The most memory that a task of streamed rows may take.
    pub memory: Option<&'a MemoryLimit>,
    /// Records the rounds of every fit, and replays those that it holds.
    pub checkpoint: Option<&'a Checkpoint>,
    /// A loss of your own. The task's objective still gives the outputs, intercept, link and default
    /// metric; make the task with [`Objective::Custom`](crate::Objective::Custom) to have none.
    pub objective: Option<&'a dyn CustomObjective>,
    /// Metrics of your own, after those of the parameters. The last one guides every choice.
    pub metrics: &'a [&'a dyn CustomMetric],
    /// Once this is set, from any thread and on any rank, training ends on all ranks with
    /// [`Error::Cancelled`](crate::Error::Cancelled).
    pub cancel: Option<&'a AtomicBool>,
    /// How many rows [`Validation::sample`](super::Validation::sample) may keep, to plot or look into. Default: none.
    pub sample: Option<usize>,
    /// Called after every round of one fit at a time: of folds the first, and of fits that run side
    /// by side, those of one thread.
    pub on_round: Option<&'a (dyn Fn(Progress<'_>) + Sync)>,
    /// Called after every round of every fit and fold, perhaps on several threads at once. Breaking
    /// ends that fit and keeps its rounds, and an error ends all training.
    pub callback: Option<&'a Callback<'a>>,
}

/// The type of [`Plan::callback`].
pub type Callback<'a> = dyn Fn(Progress<'_>) -> Result<ControlFlow<()>, BoxError> + Sync + 'a;

impl<'a> Plan<'a> {
    pub(super) fn collective(&self) -> &'a dyn Collective {
        self.collective.unwrap_or(&Solo)
    }

    /// The plan with the task's own collective, if the task is one rank's share.
    pub(super) fn among(&self, task: &Task<'a>) -> Self {
        let own = Some(task.ranks).filter(|ranks| !ranks.is_alone());
        Self { collective: own.map(|ranks| ranks.0).or(self.collective), ..*self }
    }

    /// The evaluation rows, if they are not the task's own.
    pub(super) fn valid_rows(&self) -> Option<&'a Task<'a>> {
        if let Some(Valid::Rows(valid)) = self.valid { Some(valid) } else { None }
    }

    pub(super) fn is_for_xgboost(&self) -> bool {
        self.format.is_some_and(Format::is_xgboost)
    }

    /// Whether its format holds the score of a text.
    pub(super) fn may_read_text(&self) -> bool {
        self.format.is_none_or(|format| format == Format::Boskage)
    }

    pub(super) fn options(&self) -> Options<'a> {
        Options {
            device: self.device.unwrap_or(Options::default().device),
            collective: self.collective(),
            memory: self.memory.cloned(),
            checkpoint: self.checkpoint,
            continuing: self.continuing,
            objective: self.objective,
            metrics: self.metrics.to_vec(),
            cancel: self.cancel,
        }
    }

    /// Runs `work` on the thread pool that all its fits share, and ends the job if it fails.
    pub(super) fn run<T: Send>(
        &self,
        params: &Params,
        work: impl FnOnce() -> Result<T, TaskError> + Send,
    ) -> Result<T, TaskError> {
        let attempt = || {
            self.options().check_cancelled()?;
            ThreadPool::new(params)?.install(work)
        };
        attempt().inspect_err(|error| match error {
            TaskError::Train(error) => self.options().abort(error),
            other => self.collective().abort(&other.to_string()),
        })
    }
}

/// How much work training may spend on its choices. Work is counted and never timed, so the model
/// is the same on any machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// A few trials, and one model of the best.
    Low,
    /// More trials, and an average of a few unlike models if held-out rows favour it.
    #[default]
    Medium,
    /// More folds and more models, for the last percent.
    High,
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
    /// In a search, the share of all its fits' work that is done. It is an estimate, and may fall.
    pub done: Option<f64>,
}

impl Progress<'_> {
    /// Estimates how much longer a search will take, once it has done 1% of its work.
    pub fn time_left(&self, elapsed: Duration) -> Option<Duration> {
        let done = self.done.filter(|&done| done >= 0.01)?;
        Some(elapsed.mul_f64((1.0 - done) / done))
    }
}
