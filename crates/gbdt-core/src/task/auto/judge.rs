//! Scores recipes on rows that they do not train on.

use rayon::prelude::*;

use super::fit::{Run, in_valid};
use super::pace::{Pace, best};
use super::recipe::Recipe;
use crate::task::{
    Evaluator, FoldSample, Parts, Plan, Scheme, Scores, Stage, Task, TaskError, Valid, Validation,
};
use crate::{Curve, Error, Fit, Model};

/// With fewer rows than this, held-out ones say too little to choose anything by.
const FEWEST_ROWS: usize = 20;
/// A fifth of the rows is held out, but no more than this many, which tell recipes apart already.
const FOLDS: usize = 5;
const MOST_HELD_OUT: usize = 100_000;
/// A small table is scored in as many folds as make up this many rows.
const WANTED_ROWS: usize = 1200;

pub(super) struct Judge<'a> {
    pub(super) task: &'a Task<'a>,
    plan: &'a Plan<'a>,
    held_out: HeldOut<'a>,
    scheme: Scheme,
    seed: u64,
}

/// Divisions are made again for each trial, because keeping them would take memory by the row.
#[derive(Clone, Copy)]
enum HeldOut<'a> {
    Rows(&'a Task<'a>),
    Share(f64),
    /// The first so many of the folds.
    Folds(usize),
}

/// How a recipe did. A fold whose metric is undefined, such as an AUC of one class, does not count.
pub(super) struct Trial {
    pub(super) recipe: Recipe,
    /// Each fold's.
    models: Vec<Model>,
    /// The mean of the folds' curves.
    history: Vec<Curve>,
    /// The watched metric at its best, turned so that lower is better.
    pub(super) loss: f64,
    /// The rounds that led there.
    pub(super) rounds: usize,
    pub(super) trained_rows: usize,
}

impl Trial {
    pub(super) fn is_defined(&self) -> bool {
        !self.loss.is_nan()
    }

    /// That of the first fold.
    pub(super) fn model(&self) -> &Model {
        &self.models[0]
    }
}

impl<'a> Judge<'a> {
    /// `None` if the plan gives no evaluation data, and the task has too few rows or groups to spare.
    pub(super) fn new(
        task: &'a Task<'a>,
        plan: &'a Plan<'a>,
        seed: u64,
    ) -> Result<Option<Self>, TaskError> {
        let (rows, scheme) = (task.rows(), plan.scheme.unwrap_or_else(|| task.scheme()));
        let judge = |held_out| Ok(Some(Self { task, plan, held_out, scheme, seed }));
        match plan.valid {
            Some(Valid::Rows(valid)) => return judge(HeldOut::Rows(valid)),
            Some(Valid::Share(share)) => return judge(HeldOut::Share(share)),
            None if rows < FEWEST_ROWS => return Ok(None),
            None => {}
        }
        // Folds by time train on few rows, and so would choose too few rounds.
        let folds = (WANTED_ROWS * FOLDS).div_ceil(telling_rows(task).max(1)).min(FOLDS);
        if folds > 1 && scheme != Scheme::ByTime && task.folds(FOLDS, scheme, seed).is_ok() {
            return judge(HeldOut::Folds(folds));
        }
        let share = (1.0 / FOLDS as f64).min(MOST_HELD_OUT as f64 / rows as f64);
        match task.hold_out(share, scheme, seed) {
            Err(TaskError::TooFewToSplit { .. }) => Ok(None),
            parts => parts.and_then(|_| judge(HeldOut::Share(share))),
        }
    }

    /// Whether folds run side by side, a thread each. They are too small to share among threads, but
    /// ranks, a card, a checkpoint and a memory limit each take one fit at a time.
    fn runs_folds_at_once(&self) -> bool {
        let Plan { device, checkpoint, memory, .. } = self.plan;
        matches!(self.held_out, HeldOut::Folds(_))
            && self.task.rows() < WANTED_ROWS * FOLDS
            && self.plan.collective().ranks() == 1
            && (device.is_none() && checkpoint.is_none() && memory.is_none())
    }

    /// Shows `visit` each fold's number, training rows and held-out rows.
    fn each_fold<T: Send>(
        &self,
        visit: impl Fn(usize, &Task<'_>, &Task<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, TaskError> {
        let Self { task, scheme, seed, .. } = *self;
        let folds = match self.held_out {
            HeldOut::Rows(valid) => return Ok(vec![visit(0, task, valid)?]),
            HeldOut::Share(share) => vec![task.hold_out(share, scheme, seed)?],
            HeldOut::Folds(count) => task.folds(FOLDS, scheme, seed)?.drain(..count).collect(),
        };
        let one = |(fold, parts): (usize, Parts)| {
            let (train, test) = (task.take(&parts.train)?, task.take(&parts.test)?);
            drop(parts);
            // Both parts come from one input, so an error needs no word of which holds the row.
            visit(fold, &train, &test).map_err(|error| match error {
                Error::EvalSet { source, .. } => TaskError::Train(*source),
                other => other.into(),
            })
        };
        // A thread that waits for a fit would take up another, so there are only as many lanes as
        // threads. They are collected in full, so that an error is always the first fold's.
        let lanes = if self.runs_folds_at_once() { rayon::current_num_threads() } else { 1 };
        let lane = folds.len().div_ceil(lanes);
        let lanes = folds.into_par_iter().enumerate().chunks(lane);
        let outcomes: Vec<Result<Vec<T>, _>> =
            lanes.map(|lane| lane.into_iter().map(one).collect()).collect();
        Ok(outcomes.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    pub(super) fn try_out(
        &self,
        recipe: Recipe,
        pace: Pace,
        stage: Stage,
    ) -> Result<Trial, TaskError> {
        // Folds that each kept their own best round would flatter the score. But trees that dropout
        // has reweighed cannot be cut back to a common one.
        let keeps_all =
            matches!(self.held_out, HeldOut::Folds(_)) && !recipe.params.settings.drops_trees();
        let pace = Pace { keeps_all, ..pace };
        let alone = self
            .runs_folds_at_once()
            .then(|| Recipe { params: recipe.params.on_one_thread(), ..recipe.clone() });
        let outcomes = self.each_fold(|fold, train, valid| {
            let plan = Plan { on_round: self.plan.on_round.filter(|_| fold == 0), ..*self.plan };
            let recipe = alone.as_ref().unwrap_or(&recipe);
            Ok((Run { plan, pace, stage }.fit(recipe, train, Some(valid))?, train.rows()))
        })?;
        let trained_rows = outcomes[0].1;
        let fits = Vec::from_iter(outcomes.into_iter().map(|(fit, _)| fit));
        let history = Vec::from_iter((0..fits[0].history.len()).map(|at| mean_curve(&fits, at)));
        let (rounds, loss) = history.last().map_or((0, f64::NAN), |curve| best(curve, usize::MAX));
        let cut_back = |Fit { model, .. }| {
            if !keeps_all {
                return Ok(model);
            }
            let mut parts = model.into_parts();
            parts.rounds.truncate(self.plan.continuing.map_or(0, Model::rounds) + rounds);
            Model::new(parts)
        };
        let models = fits.into_iter().map(cut_back).collect::<Result<_, _>>()?;
        Ok(Trial { recipe, models, history, loss, rounds, trained_rows })
    }

    /// A trial's scores in full.
    pub(super) fn validation(&self, trial: Trial) -> Result<Validation, TaskError> {
        let (params, collective) = (&trial.recipe.params, self.plan.collective());
        let folds = self.each_fold(|fold, train, valid| {
            let model = &trial.models[fold];
            let (own_train, own_valid) = (train.share(collective)?, valid.share(collective)?);
            let (own_train, own) =
                (own_train.as_ref().unwrap_or(train), own_valid.as_ref().unwrap_or(valid));
            let mut evaluator = Evaluator::of_training(model, params);
            evaluator.score(own).map_err(|error| in_valid(own, error))?;
            let scores = [
                evaluator.finish(collective)?,
                own_train.baseline(own, model, params, collective)?,
            ];
            let sample = self.plan.sample.map(|most| {
                let most = most.div_ceil(trial.models.len());
                let (rows, trained_on) =
                    (valid.sample(most, self.seed)?, train.sample(most, self.seed)?);
                Ok::<_, Error>(FoldSample { model: model.clone(), rows, trained_on })
            });
            Ok((scores, valid.rows(), sample.transpose()?))
        })?;
        let [scores, baseline] = [0, 1].map(|side| {
            let each = Vec::from_iter(folds.iter().map(|fold| &fold.0[side]));
            Scores::over(&each, |values| mean(values.iter().copied()))
        });
        Ok(Validation {
            rows: folds.iter().map(|fold| fold.1).sum(),
            folds: folds.len(),
            scores,
            baseline,
            sample: folds.into_iter().filter_map(|fold| fold.2).collect(),
            history: trial.history,
            retrained: false,
        })
    }
}

/// How many rows the task is worth to judge by. With a rare class, it is that one's rows that tell.
fn telling_rows(task: &Task<'_>) -> usize {
    let labels = task.dataset.targets().labels();
    let positive = labels.column(0).fold(0, |rows, &label| rows + usize::from(label == 1.0));
    match task.classes().map(|classes| classes.len()) {
        Some(2) => task.rows().min(10 * positive.min(task.rows() - positive)),
        _ => task.rows(),
    }
}

/// Of the values that are defined.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let defined = Vec::from_iter(values.filter(|value| !value.is_nan()));
    defined.iter().sum::<f64>() / defined.len() as f64
}

/// A fold that stopped before the others stays at its last value.
fn mean_curve(fits: &[Fit], metric: usize) -> Curve {
    let folds = || fits.iter().map(|fit| &fit.history[metric].values);
    let at = |round: usize| {
        mean(folds().filter_map(|values| values.get(round).or(values.last()).copied()))
    };
    let rounds = folds().map(Vec::len).max().unwrap_or(0);
    Curve { values: (0..rounds).map(at).collect(), ..fits[0].history[metric].clone() }
}
