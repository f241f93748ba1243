//! Scores configurations on rows that they do not train on.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::configuration::{Binning, Configuration};
use super::fit::{BinnedRows, Run, in_valid};
use super::schedule::Schedule;
use crate::task::calibration::FoldMargins;
use crate::task::evaluate::reported_metrics;
use crate::task::split::{Division, Splitter};
use crate::task::{FoldSample, Plan, Scheme, Scores, Stage, Task, TaskError, Valid, Validation};
use crate::train::BestSoFar;
use crate::{Curve, Error, Fit, Model};

/// With fewer rows than this, held-out ones say too little to choose anything by.
const FEWEST_ROWS: usize = 20;
/// A fifth of the rows is held out, but no more than this many, which are enough to choose by.
const FOLDS: usize = 5;
const MOST_HELD_OUT: usize = 100_000;
/// A small table is scored in as many folds as make up this many rows.
const WANTED_ROWS: usize = 1200;
/// A row of a rare class or with a rare event tells as much as this many rows of another task.
const ROWS_PER_EVENT: usize = 10;
/// Up to this share, copies may well recur among new rows too, and a model that knows them gains.
/// So settings are chosen as if there were none, and only the score keeps them together.
const NATURAL_SHARE_OF_COPIES: f64 = 1.0 / 3.0;

pub(super) struct Validator<'a> {
    pub(super) task: &'a Task<'a>,
    pub(super) plan: &'a Plan<'a>,
    folds: Vec<Fold<'a>>,
    /// Other divisions for the final score, if those of the folds separate copies.
    for_scoring: Vec<Division>,
    /// `None` if the plan gives the evaluation rows.
    scheme: Option<Scheme>,
    seed: u64,
}

struct Fold<'a> {
    held_out: HeldOut<'a>,
    /// The bins of the last trial, which the next one may share.
    binned: Mutex<Option<(Binning, BinnedRows<'static>)>>,
}

impl<'a> Fold<'a> {
    fn new(held_out: HeldOut<'a>) -> Self {
        Self { held_out, binned: Mutex::default() }
    }
}

enum HeldOut<'a> {
    OtherRows(&'a Task<'a>),
    OwnRows(Division),
}

/// How a configuration did. A fold whose metric is undefined, such as an AUC of one class, does not
/// count.
pub(super) struct Trial {
    pub(super) config: Configuration,
    /// Each fold's.
    models: Vec<Model>,
    /// The mean of the folds' curves.
    history: Vec<Curve>,
    /// The watched metric at its best, turned so that lower is better.
    pub(super) loss: f64,
    /// The rounds that led there.
    pub(super) rounds: usize,
}

impl Trial {
    pub(super) fn is_defined(&self) -> bool {
        !self.loss.is_nan()
    }

    /// Whether its loss is lower than another's by the share `gain`.
    pub(super) fn beats(&self, other: &Self, gain: f64) -> bool {
        self.loss < other.loss - gain * other.loss.abs()
    }

    /// That of the first fold.
    pub(super) fn model(&self) -> &Model {
        &self.models[0]
    }
}

impl<'a> Validator<'a> {
    /// `None` if the plan gives no evaluation data, and the task has too few rows, groups or events
    /// to spare.
    pub(super) fn new(
        task: &'a Task<'a>,
        plan: &'a Plan<'a>,
        seed: u64,
    ) -> Result<Option<Self>, TaskError> {
        let mut for_scoring = Vec::new();
        let (held_out, scheme) = if let Some(Valid::Rows(valid)) = plan.valid {
            (vec![HeldOut::OtherRows(valid)], None)
        } else {
            let mut splitter = Splitter::new(task, task.scheme_for(plan)?, seed)?;
            let mut divisions = match plan.valid {
                Some(Valid::Share(share)) => vec![splitter.hold_out(share)?],
                _ => own_divisions(&splitter)?,
            };
            let copies = splitter.copies.take();
            let are_few = copies.is_some_and(|copies| copies.share < NATURAL_SHARE_OF_COPIES);
            if are_few && plan.valid.is_none() && !divisions.is_empty() {
                for_scoring = std::mem::replace(&mut divisions, own_divisions(&splitter)?);
            }
            (divisions.into_iter().map(HeldOut::OwnRows).collect(), Some(splitter.scheme))
        };
        let folds = Vec::from_iter(held_out.into_iter().map(Fold::new));
        Ok((!folds.is_empty()).then_some(Self { task, plan, folds, for_scoring, scheme, seed }))
    }

    /// How many rows the first fold trains on.
    pub(super) fn trained_rows(&self) -> usize {
        match &self.folds[0].held_out {
            HeldOut::OtherRows(_) => self.task.rows(),
            HeldOut::OwnRows(division) => division.train().count(),
        }
    }

    /// Whether folds run side by side, a thread each. They are too small to share among threads, but
    /// ranks, a card, a checkpoint and a memory limit each take one fit at a time.
    fn runs_folds_at_once(&self) -> bool {
        let Plan { device, checkpoint, memory, .. } = self.plan;
        self.folds.len() > 1
            && self.task.rows() < WANTED_ROWS * FOLDS
            && self.plan.collective().ranks() == 1
            && (device.is_none() && checkpoint.is_none() && memory.is_none())
    }

    /// Whether bins stay from one trial to the next. A memory limit is divided anew for each fit,
    /// and a card may have memory for only one fold.
    fn keeps_bins(&self) -> bool {
        let is_on_gpu = self.plan.device.is_some_and(|device| device.is_gpu());
        self.plan.memory.is_none() && (self.folds.len() == 1 || !is_on_gpu)
    }

    /// The results of `visit` on each fold's number.
    fn each_fold<T: Send>(
        &self,
        visit: impl Fn(usize) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, TaskError> {
        let one = |fold: usize| match visit(fold) {
            // Both parts come from one input, so an error needs no word of which holds the row.
            Err(Error::EvalSet { source, .. }) if self.scheme.is_some() => Err(*source),
            other => other,
        };
        // A thread that waits for a fit would take up another, so there are only as many lanes as
        // threads. They are collected in full, so that an error is always the first fold's.
        let lanes = if self.runs_folds_at_once() { rayon::current_num_threads() } else { 1 };
        let lanes = (0..self.folds.len()).into_par_iter().chunks(self.folds.len().div_ceil(lanes));
        let outcomes: Vec<Result<Vec<T>, _>> =
            lanes.map(|lane| lane.into_iter().map(one).collect()).collect();
        Ok(outcomes.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Shows `visit` a fold's training rows and held-out rows, which are copied for the purpose.
    fn with_rows<T>(
        &self,
        fold: usize,
        visit: impl FnOnce(&Task<'_>, &Task<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match &self.folds[fold].held_out {
            HeldOut::OtherRows(valid) => visit(self.task, valid),
            HeldOut::OwnRows(division) => {
                let train = self.task.select(&Vec::from_iter(division.train()))?;
                let test = self.task.select(&Vec::from_iter(division.test()))?;
                visit(&train, &test)
            }
        }
    }

    fn fit(&self, fold: usize, run: Run<'_>, config: &Configuration) -> Result<Fit, Error> {
        if !self.keeps_bins() {
            return self.with_rows(fold, |train, valid| run.fit(config, train, Some(valid)));
        }
        let mut kept = self.folds[fold].binned.lock().unwrap_or_else(PoisonError::into_inner);
        let binning = config.binning();
        // Other bins are freed before the new ones are made.
        let shared = kept.take().filter(|(own, _)| *own == binning);
        let rows = match shared {
            Some((_, rows)) => rows,
            None => self.with_rows(fold, |train, valid| run.bin(config, train, valid))?,
        };
        run.fit_binned(config, &kept.insert((binning, rows)).1)
    }

    pub(super) fn try_out(
        &self,
        config: Configuration,
        mut schedule: Schedule,
        stage: Stage,
    ) -> Result<Trial, TaskError> {
        // Folds that each kept their own best round would flatter the score. But trees that dropout
        // has reweighed cannot be cut back to a common one.
        let keeps_all = self.folds.len() > 1
            && schedule.early_stopping.is_some()
            && !config.params.settings.drops_trees();
        if let Some(early_stopping) = &mut schedule.early_stopping {
            early_stopping.keeps_all = keeps_all;
        }
        let on_one_thread = self
            .runs_folds_at_once()
            .then(|| Configuration { params: config.params.on_one_thread(), ..config.clone() });
        let fits = self.each_fold(|fold| {
            let plan = Plan { on_round: self.plan.on_round.filter(|_| fold == 0), ..*self.plan };
            let run = Run { plan, schedule, stage, fitted: None };
            self.fit(fold, run, on_one_thread.as_ref().unwrap_or(&config))
        })?;
        let history = Vec::from_iter((0..fits[0].history.len()).map(|at| mean_curve(&fits, at)));
        let best = history.last().map(BestSoFar::of).unwrap_or_default();
        let rounds = best.round + 1;
        let cut_back = |Fit { model, .. }| {
            if !keeps_all {
                return Ok(model);
            }
            let mut parts = model.into_parts();
            parts.rounds.truncate(self.plan.continuing.map_or(0, Model::rounds) + rounds);
            Model::new(parts)
        };
        let models = fits.into_iter().map(cut_back).collect::<Result<_, _>>()?;
        Ok(Trial { config, models, history, loss: best.loss(), rounds })
    }

    /// A trial's scores in full.
    pub(super) fn validation(mut self, mut trial: Trial) -> Result<Validation, TaskError> {
        if !self.for_scoring.is_empty() {
            self.folds = self.for_scoring.drain(..).map(HeldOut::OwnRows).map(Fold::new).collect();
            trial = self.try_out(trial.config, Schedule::exactly(trial.rounds), Stage::Choosing)?;
        }
        self.folds.iter_mut().for_each(|fold| fold.binned = Mutex::default());
        let mut folds = self.each_fold(|fold| {
            self.with_rows(fold, |train, valid| self.score(&trial, fold, train, valid))
        })?;
        let margins = folds.iter_mut().map(|fold| std::mem::take(&mut fold.margins)).collect();
        let mean_of = |scores: Vec<&Scores>| Scores::over(&scores, |values| mean(values.iter()));
        Ok(Validation {
            rows: folds.iter().map(|fold| fold.rows).sum(),
            folds: folds.len(),
            scheme: self.scheme,
            scores: mean_of(folds.iter().map(|fold| &fold.scores).collect()),
            baseline: mean_of(folds.iter().map(|fold| &fold.baseline).collect()),
            sample: folds.into_iter().filter_map(|fold| fold.sample).collect(),
            history: trial.history,
            retrained: false,
            margins,
        })
    }

    fn score(
        &self,
        trial: &Trial,
        fold: usize,
        train: &Task<'_>,
        valid: &Task<'_>,
    ) -> Result<FoldScores, Error> {
        let (model, params) = (&trial.models[fold], &trial.config.params);
        let collective = self.plan.collective();
        let (own_train, own_valid) = (train.share(collective)?, valid.share(collective)?);
        let own_train = own_train.as_ref().unwrap_or(train);
        let own_valid = own_valid.as_ref().unwrap_or(valid);
        let metrics = reported_metrics(model, params, self.plan.metrics);
        let margins = own_valid.margins(model).map_err(|error| in_valid(own_valid, error))?;
        let kept = match &self.folds[fold].held_out {
            HeldOut::OtherRows(_) => FoldMargins::new(model, 0..valid.rows(), &margins, self.plan),
            HeldOut::OwnRows(rows) => FoldMargins::new(model, rows.test(), &margins, self.plan),
        }?;
        let scores = Scores::of(&metrics, margins, own_valid.dataset.targets(), collective);
        let sample = |most: usize| {
            let most = most.div_ceil(trial.models.len());
            let rows = valid.sample(most, self.seed)?;
            let trained_on = train.sample(most, self.seed)?;
            Ok::<_, Error>(FoldSample { model: model.clone(), rows, trained_on })
        };
        Ok(FoldScores {
            rows: valid.rows(),
            margins: kept,
            scores: scores.map_err(|error| in_valid(own_valid, error))?,
            baseline: own_train.baseline_in(&metrics, own_valid, model, self.seed, collective)?,
            sample: self.plan.sample.map(sample).transpose()?,
        })
    }
}

struct FoldScores {
    rows: usize,
    margins: FoldMargins,
    scores: Scores,
    baseline: Scores,
    sample: Option<FoldSample>,
}

/// Some folds of a small task, one hold-out of a large one, or none if it has too little to spare.
fn own_divisions(splitter: &Splitter<'_>) -> Result<Vec<Division>, TaskError> {
    let task = splitter.task;
    if task.rows() < FEWEST_ROWS {
        return Ok(Vec::new());
    }
    let events = task.rare_events();
    let telling_rows = match &events {
        Some(events) => task.rows().min(ROWS_PER_EVENT * events.len()),
        None => task.rows(),
    };
    let folds = (WANTED_ROWS * FOLDS).div_ceil(telling_rows.max(1)).min(FOLDS);
    // Folds by time train on few rows, and so would choose too few rounds.
    if folds > 1 && splitter.scheme != Scheme::ByTime {
        match splitter.folds(FOLDS) {
            Ok(divisions) => return Ok(divisions.take(folds).collect()),
            Err(TaskError::TooFewToSplit { .. }) => {}
            Err(other) => return Err(other),
        }
    }
    let share = (1.0 / FOLDS as f64).min(MOST_HELD_OUT as f64 / task.rows() as f64);
    let division = match splitter.hold_out(share) {
        Err(TaskError::TooFewToSplit { .. }) => return Ok(Vec::new()),
        other => other?,
    };
    // Held-out rows without an event would favour the model that predicts none.
    let has_event = events.is_none_or(|events| events.iter().any(|&row| division.tests(row)));
    Ok(if has_event { vec![division] } else { Vec::new() })
}

/// Of the values that are defined.
fn mean<'v>(values: impl Iterator<Item = &'v f64>) -> f64 {
    let defined = Vec::from_iter(values.copied().filter(|value| !value.is_nan()));
    defined.iter().sum::<f64>() / defined.len() as f64
}

/// A fold that stopped before the others stays at its last value.
fn mean_curve(fits: &[Fit], metric: usize) -> Curve {
    let folds = || fits.iter().map(|fit| &fit.history[metric].values);
    let at = |round: usize| mean(folds().filter_map(|values| values.get(round).or(values.last())));
    let rounds = folds().map(Vec::len).max().unwrap_or(0);
    Curve { values: (0..rounds).map(at).collect(), ..fits[0].history[metric].clone() }
}
