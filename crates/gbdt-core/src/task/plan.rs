//! Training with a hold-out: how many rounds, and how good the model is.

use std::ops::ControlFlow;

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Solo;

use super::screen::screen;
use super::{Scheme, Scores, Task, TaskError};
use crate::device::Device;
use crate::{Checkpoint, Curve, Error, Fit, MemoryLimit, Model, Params, Round, Trainer};

/// The share of rows that chooses the number of rounds when no evaluation data is given.
const HELD_OUT: f64 = 0.2;
const MAX_ROUNDS: usize = 5000;
const PATIENCE: usize = 50;

/// With fewer rows than this, a hold-out says too little to choose the rounds by.
const FEWEST_TO_HOLD_OUT: usize = 20;
const ROUNDS_UNCHOSEN: usize = 100;

/// How to train. The default holds out a fifth of the rows, stops when they stop improving, and
/// then trains for that many rounds on all rows.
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
    /// How many rows [`Validation::sample`] may keep, to plot or look into. Default: none.
    pub sample: Option<usize>,
    /// Called after every round of every fit.
    pub on_round: Option<&'a (dyn Fn(Progress<'_>) + Sync)>,
}

/// Evaluation data.
#[derive(Clone, Copy, Debug)]
pub enum Valid<'a> {
    /// This share of the task's own rows.
    Share(f64),
    /// Other rows, from [`Task::sibling`]. Errors in them come as [`Error::EvalSet`].
    Rows(&'a Task<'a>),
}

/// Which of a plan's fits is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The one that only chooses the number of rounds.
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

/// The outcome of [`Task::train`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The model.
    pub model: Model,
    /// How many rows it learnt from.
    pub rows: usize,
    /// Its scores, if any rows were held out.
    pub validation: Option<Validation>,
    /// The many-valued categorical features that it does not use, because held-out rows scored no
    /// worse without them.
    pub ignored: Vec<String>,
}

/// Scores on rows that the scored model did not train on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// How many rows were scored.
    pub rows: usize,
    /// The parameters' `eval_metric`, or else the usual metrics of the objective.
    pub scores: Scores,
    /// The same scores for the constant that fits the scored model's training rows best.
    pub baseline: Scores,
    /// The scored model with some of its rows, if [`Plan::sample`] asks.
    pub sample: Vec<Scored>,
    /// The watched metrics after every round that was run.
    pub history: Vec<Curve>,
    /// Whether the scored model then gave way to one trained on all rows.
    pub retrained: bool,
}

/// A model that was validated, with a [sample](Task::sample) of the rows on each side.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scored {
    /// The model.
    pub model: Model,
    /// Rows that it never trained on.
    pub rows: Task<'static>,
    /// Rows that it did train on.
    pub trained_on: Task<'static>,
}

impl Task<'_> {
    /// Trains a model of this task's objective, unless `params` name another for a continued model.
    ///
    /// # Errors
    /// When the rows hold a bad value, do not suit the parameters, or cannot be divided as asked.
    pub fn train(&self, params: &Params, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let asked = params.objective().filter(|_| plan.continuing.is_some());
        let params =
            params.to_builder().objective(asked.unwrap_or(&self.objective).clone()).build()?;
        let patience = plan.early_stopping.or(plan.rounds.is_none().then_some(PATIENCE));
        let rounds = plan.rounds.unwrap_or(MAX_ROUNDS);
        let run = Run { params: &params, plan, stage: Stage::Training, rounds, patience, held: 0 };
        let on_all = |params: &Params, rounds| {
            let model = Run { params, rounds, patience: None, ..run }.fit(self, None)?.model;
            Ok::<_, TaskError>(Trained {
                model,
                rows: self.rows(),
                validation: None,
                ignored: Vec::new(),
            })
        };
        let validated = |params: &Params| match (plan.valid, Run { params, ..run }) {
            (Some(Valid::Rows(valid)), run) => Ok(Some(run.validated(self, valid)?)),
            (Some(Valid::Share(share)), run) => run.held_out(self, share).map(Some),
            (None, _) if patience.is_none() => Ok(None),
            (None, run) => Run { stage: Stage::Choosing, ..run }.probe(self),
        };
        let Some(first) = validated(&params)? else {
            return on_all(&params, patience.map_or(rounds, |_| rounds.min(ROUNDS_UNCHOSEN)));
        };

        let is_free = plan.rounds.is_none() && plan.continuing.is_none();
        let (best, params) = match params.settings.ignored_features {
            None if is_free => screen(first, params.clone(), validated)?,
            _ => (first, params.clone()),
        };
        if plan.valid.is_some() {
            return Ok(best);
        }
        let added = best.model.rounds() - plan.continuing.map_or(0, Model::rounds);
        let validation = best.validation.map(|scored| Validation { retrained: true, ..scored });
        drop(best.model);
        Ok(Trained { validation, ignored: best.ignored, ..on_all(&params, added)? })
    }
}

/// One fit of a plan.
#[derive(Clone, Copy)]
struct Run<'a> {
    params: &'a Params,
    plan: &'a Plan<'a>,
    stage: Stage,
    rounds: usize,
    patience: Option<usize>,
    /// The bytes of the task that this fit's rows were taken from.
    held: usize,
}

const VALID: &str = "valid";

impl Run<'_> {
    /// The fit that a hold-out stops, unless there are too few rows or groups to tell.
    fn probe(self, task: &Task<'_>) -> Result<Option<Trained>, TaskError> {
        if task.rows() < FEWEST_TO_HOLD_OUT {
            return Ok(None);
        }
        let trained = match self.held_out(task, HELD_OUT) {
            Err(TaskError::TooFewToSplit { .. }) => return Ok(None),
            trained => trained?,
        };
        // A metric such as AUC is undefined when a rare class has no held-out row.
        let is_defined = |held_out: &Validation| {
            held_out.history.last().is_some_and(|curve| curve.values.iter().all(|v| !v.is_nan()))
        };
        Ok(trained.validation.as_ref().is_some_and(is_defined).then_some(trained))
    }

    fn held_out(self, task: &Task<'_>, share: f64) -> Result<Trained, TaskError> {
        let scheme = self.plan.scheme.unwrap_or_else(|| task.scheme());
        let parts = task.hold_out(share, scheme, self.params.seed())?;
        // Both parts come from one input, so an error needs no word of which holds the row.
        let (train, test) = (task.take(&parts.train)?, task.take(&parts.test)?);
        drop(parts);
        Self { held: task.bytes(), ..self }.validated(&train, &test).map_err(|e| match e {
            Error::EvalSet { source, .. } => TaskError::Train(*source),
            other => other.into(),
        })
    }

    fn validated(self, train: &Task<'_>, valid: &Task<'_>) -> Result<Trained, Error> {
        let Fit { model, history, .. } = self.fit(train, Some(valid))?;
        let mut evaluator = super::Evaluator::of_training(&model, self.params);
        let collective = self.plan.collective.unwrap_or(&Solo);
        let share = valid.share(collective)?;
        let own = share.as_ref().unwrap_or(valid);
        let scored = evaluator.score(own).map_err(|error| in_valid(own, error));
        scored.inspect_err(|error| collective.abort(&error.to_string()))?;
        let (rows, scores) = (valid.rows(), evaluator.finish(collective)?);
        let own_train = train.share(collective)?;
        let baseline =
            own_train.as_ref().unwrap_or(train).baseline(own, &model, self.params, collective)?;
        let sample = self.plan.sample.map(|most| {
            let seed = self.params.seed();
            let (rows, trained_on) = (valid.sample(most, seed)?, train.sample(most, seed)?);
            Ok::<_, Error>(Scored { model: model.clone(), rows, trained_on })
        });
        let sample = Vec::from_iter(sample.transpose()?);
        let validation =
            Some(Validation { rows, scores, baseline, sample, history, retrained: false });
        Ok(Trained { model, rows: train.rows(), validation, ignored: Vec::new() })
    }

    fn fit(self, train: &Task<'_>, valid: Option<&Task<'_>>) -> Result<Fit, Error> {
        let (stage, rounds) = (self.stage, self.patience.is_none().then_some(self.rounds));
        let collective = self.plan.collective.unwrap_or(&Solo);
        let mut held = self.held + train.bytes() + valid.map_or(0, Task::bytes);
        let own_train = train.share(collective)?;
        let own_valid = valid.map(|valid| valid.share(collective)).transpose()?.flatten();
        held += own_train.iter().chain(&own_valid).map(Task::bytes).sum::<usize>();
        let (train, valid) = (own_train.as_ref().unwrap_or(train), own_valid.as_ref().or(valid));

        let mut trainer = Trainer::new(self.params).collective(collective);
        if let Some(limit) = self.plan.memory {
            // The trainer counts the targets that it is given.
            let given = valid.into_iter().chain([train]).map(|task| task.dataset.targets().bytes());
            trainer = trainer.memory_limit(limit.clone().beside(held - given.sum::<usize>()));
        }
        if let Some(checkpoint) = self.plan.checkpoint {
            trainer = trainer.checkpoint(checkpoint);
        }
        if let Some(device) = self.plan.device {
            trainer = trainer.device(device);
        }
        if let Some(model) = self.plan.continuing {
            trainer = trainer.continuing(model);
        }
        if let Some(valid) = valid {
            trainer = trainer.watch(VALID, &valid.dataset);
        }
        if let Some(patience) = self.patience {
            trainer = trainer.early_stopping(patience);
        }
        if let Some(on_round) = self.plan.on_round {
            trainer = trainer.on_round(move |&round| {
                on_round(Progress { fold: None, stage, round, rounds });
                ControlFlow::Continue(())
            });
        }
        trainer.fit(&train.dataset, self.rounds).map_err(|error| match (error, valid) {
            (Error::EvalSet { source, .. }, Some(valid)) => in_valid(valid, *source),
            (error, _) => train.relocated(error),
        })
    }
}

fn in_valid(valid: &Task<'_>, error: Error) -> Error {
    Error::EvalSet { name: VALID.to_owned(), source: valid.relocated(error).into() }
}
