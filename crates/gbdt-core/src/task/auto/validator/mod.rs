//! Scores configurations on rows that they do not train on.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

use ndarray::Array2;

use super::budget::{Budget, Cost};
use super::configuration::{Binning, Configuration};
use super::derive::{Recipe, RecipeCache};
use super::fit::{BinnedRows, Run, in_valid};
use super::folds::own_divisions;
use super::workers::{self, Worker};

use super::trial::{Attempt, Trial};
use crate::parallel::lock;
use crate::task::evaluate::mean_of_defined;
use crate::task::split::{Division, Splitter};
use crate::task::{Plan, Scheme, Stage, Task, TaskError, Valid};
use crate::train::Metrics;
use crate::{Error, Fit, Params, Targets};

mod scores;

/// Up to this share, duplicates probably occur among new rows too, so a model gains by fitting
/// them. Settings are then chosen on an ordinary split, and only the reported score keeps them
/// together.
const NATURAL_SHARE_OF_COPIES: f64 = 1.0 / 3.0;

pub(super) struct Validator<'a> {
    pub(super) task: &'a Task<'a>,
    pub(super) plan: &'a Plan<'a>,
    pub(super) budget: &'a Budget,
    /// The parameters as they were given. Their seed divides the rows.
    params: Params,
    folds: Vec<Fold<'a>>,
    /// Other divisions for the final score, if those of the folds separate copies.
    for_scoring: Vec<Division>,
    /// `None` if the plan gives the evaluation rows.
    scheme: Option<Scheme>,
}

struct Fold<'a> {
    held_out: HeldOut<'a>,
    /// How many rows it trains on, and how many it holds out.
    rows: [usize; 2],
    /// The bins of an earlier trial, which later ones may share.
    binned: Mutex<Option<(Binning, Arc<BinnedRows<'static>>)>>,
    fitted: RecipeCache,
    /// The targets of this rank's held-out rows, once a trial's margins have been asked for.
    targets: OnceLock<Targets<'static>>,
}

impl<'a> Fold<'a> {
    fn new(held_out: HeldOut<'a>, task: &Task<'_>, params: &Params) -> Result<Self, Error> {
        let rows = match &held_out {
            HeldOut::OtherRows(valid) => [task.rows(), valid.rows()],
            HeldOut::OwnRows(division) => division.sizes(task.ranks)?,
        };
        let (binned, targets) = Default::default();
        Ok(Self { held_out, rows, binned, fitted: RecipeCache::new(params), targets })
    }
}

enum HeldOut<'a> {
    OtherRows(&'a Task<'a>),
    OwnRows(Division),
}

impl<'a> Validator<'a> {
    /// `None` if the plan gives no evaluation data, and the task has too few rows, groups or events
    /// to spare. It holds out `wanted_rows` in all if five folds have them.
    pub(super) fn new(
        task: &'a Task<'a>,
        plan: &'a Plan<'a>,
        params: &Params,
        budget: &'a Budget,
        wanted_rows: usize,
    ) -> Result<Option<Self>, TaskError> {
        let mut for_scoring = Vec::new();
        let (held_out, scheme) = if let Some(valid) = plan.valid_rows() {
            (vec![HeldOut::OtherRows(valid)], None)
        } else {
            let mut splitter = Splitter::new(task, task.scheme_for(plan)?, params.seed())?;
            let mut divisions = match plan.valid {
                Some(Valid::Share(share)) => vec![splitter.hold_out(share)?],
                _ => own_divisions(&splitter, wanted_rows)?,
            };
            let copies = splitter.copies.take();
            let are_few = copies.is_some_and(|copies| copies.share < NATURAL_SHARE_OF_COPIES);
            if are_few && plan.valid.is_none() && !divisions.is_empty() {
                for_scoring =
                    std::mem::replace(&mut divisions, own_divisions(&splitter, wanted_rows)?);
            }
            (divisions.into_iter().map(HeldOut::OwnRows).collect(), Some(splitter.scheme))
        };
        let folds = held_out.into_iter().map(|own| Fold::new(own, task, params));
        let folds = folds.collect::<Result<Vec<_>, _>>()?;
        let params = params.clone();
        let validator = Self { task, plan, budget, params, folds, for_scoring, scheme };
        Ok(Some(validator).filter(|own| !own.folds.is_empty()))
    }

    /// How many rows the first fold trains on.
    pub(super) fn trained_rows(&self) -> usize {
        self.folds[0].rows[0]
    }

    /// How many rows all folds together hold out.
    pub(super) fn held_out_rows(&self) -> usize {
        self.folds.iter().map(|fold| fold.rows[1]).sum()
    }

    /// The work of a trial in all folds.
    pub(super) fn cost(&self, config: &Configuration) -> Cost {
        self.budget.cost(config, self.trained_rows()).times(self.folds.len())
    }

    /// Whether bins stay from one trial to the next. A memory limit is divided anew for each fit,
    /// and a card may have memory for only one fold.
    fn keeps_bins(&self) -> bool {
        let is_on_gpu = self.plan.device.is_some_and(|device| device.is_gpu());
        self.plan.memory.is_none() && (self.folds.len() == 1 || !is_on_gpu)
    }

    /// The results of `visit` on the numbers up to `jobs`.
    fn each<T: Send>(
        &self,
        jobs: usize,
        visit: impl Fn(usize, Worker) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, TaskError> {
        let at_once = self.budget.runs_side_by_side(self.plan, self.task.rows());
        Ok(workers::run(jobs, at_once, &self.params, visit).map_err(|error| match error {
            // Both parts come from one input, so the error need not say which part has the row.
            Error::EvalSet { source, .. } if self.scheme.is_some() => *source,
            other => other,
        })?)
    }

    /// A fold's training rows. Unless they are the whole task, they are copied.
    fn training_rows(&self, fold: usize) -> Result<Cow<'a, Task<'a>>, Error> {
        Ok(match &self.folds[fold].held_out {
            HeldOut::OtherRows(_) => Cow::Borrowed(self.task),
            HeldOut::OwnRows(division) => Cow::Owned(self.task.select(division.train())?),
        })
    }

    /// The rows that a fold is scored on.
    fn scored_rows(&self, fold: usize) -> Result<Cow<'a, Task<'a>>, Error> {
        Ok(match &self.folds[fold].held_out {
            HeldOut::OtherRows(valid) => Cow::Borrowed(valid),
            HeldOut::OwnRows(division) => Cow::Owned(self.task.select(division.test())?),
        })
    }

    /// Fits one fold. If `keeps` is true, later trials may reuse its bins.
    fn fit(
        &self,
        fold: usize,
        run: Run<'_>,
        config: &Configuration,
        keeps: bool,
    ) -> Result<Fit, Error> {
        if !self.keeps_bins() {
            return run.fit(config, &*self.training_rows(fold)?, Some(&*self.scored_rows(fold)?));
        }
        let bin = || {
            let (train, valid) = (self.training_rows(fold)?, self.scored_rows(fold)?);
            run.bin(config, &train, &valid).map(Arc::new)
        };
        let binning = config.binning();
        let mut kept = lock(&self.folds[fold].binned);
        let mut rows = kept.as_ref().filter(|own| own.0 == binning).map(|own| Arc::clone(&own.1));
        if rows.is_none() && keeps {
            // Other bins are freed before the new ones are made.
            *kept = None;
            rows = Some(Arc::clone(&kept.insert((binning, bin()?)).1));
        }
        drop(kept);
        run.fit_binned(config, &*rows.map_or_else(bin, Ok)?)
    }

    /// A trial for each attempt. Small ones run side by side.
    pub(super) fn try_all(
        &self,
        mut attempts: Vec<Attempt>,
        stage: Stage,
    ) -> Result<Vec<Trial>, TaskError> {
        let folds = self.folds.len();
        for Attempt { config, schedule, .. } in &mut attempts {
            // Folds that each kept their own best round would flatter the score. But trees that
            // dropout has reweighed cannot be cut back to a common one.
            if let Some(early_stopping) = &mut schedule.early_stopping {
                early_stopping.keeps_all = folds > 1 && !config.params.settings.drops_trees();
            }
        }
        // A text's score is slow to fit and small, so it is always kept.
        let wanted = Vec::from_iter(attempts.iter().flat_map(|own| own.config.recipes()));
        let is_kept = |recipe: &Recipe| recipe.is_text() || wanted.contains(recipe);
        self.folds.iter().for_each(|fold| fold.fitted.retain(is_kept));

        let fits = self.each(attempts.len() * folds, |job, worker| {
            let (Attempt { config, schedule, to_reach }, fold) =
                (&attempts[job / folds], job % folds);
            let is_shown = worker.is_first && (fold == 0 || !worker.is_alone);
            let own = RecipeCache::new(&self.params);
            let run = Run {
                plan: Plan { on_round: self.plan.on_round.filter(|_| is_shown), ..*self.plan },
                schedule: *schedule,
                stage,
                fitted: if self.plan.memory.is_some() { &own } else { &self.folds[fold].fitted },
                budget: self.budget,
                cost: self.budget.cost(config, self.folds[fold].rows[0]),
                to_reach: to_reach.get(fold).copied(),
            };
            self.fit(fold, run, &worker.confine(config), config.variation.is_none())
        })?;
        let (mut fits, earlier) =
            (fits.into_iter(), self.plan.continuing.map_or(0, |own| own.rounds()));
        let trial = |attempt| Trial::new(attempt, fits.by_ref().take(folds).collect(), earlier);
        Ok(attempts.into_iter().map(trial).collect::<Result<_, _>>()?)
    }

    /// A trial's margins for this rank's share of each fold's held-out rows.
    pub(super) fn margins(&self, trial: &Trial) -> Result<Vec<Array2<f32>>, TaskError> {
        self.each(self.folds.len(), |at, _| {
            let (fold, valid) = (&self.folds[at], self.scored_rows(at)?);
            fold.targets.get_or_init(|| valid.dataset.targets().borrowed().into_owned());
            valid.margins(&trial.models[at]).map_err(|error| in_valid(&valid, error))
        })
    }

    /// The loss of such [margins](Self::margins), by the metric that `trial` watched.
    pub(super) fn loss(&self, trial: &Trial, margins: Vec<Array2<f32>>) -> Result<f64, TaskError> {
        let (parts, custom) = (trial.model().parts(), self.plan.metrics.last());
        let named = self.params.metrics(&parts.objective).pop().filter(|_| custom.is_none());
        let metrics = Metrics::new(parts, Vec::from_iter(named), custom.copied().as_slice());
        let mut values = Vec::new();
        for (fold, margins) in self.folds.iter().zip(margins) {
            let targets = fold.targets.get().expect("they came with the margins");
            values.extend(metrics.evaluate(margins, targets, self.plan.collective())?);
        }
        let higher_is_better = trial.history.last().is_some_and(|curve| curve.higher_is_better);
        Ok(mean_of_defined(values.iter()) * if higher_is_better { -1.0 } else { 1.0 })
    }
}
