//! One fit of a configuration: from a task's rows to bins, and from trees to a whole model.

use std::ops::ControlFlow;

use super::budget::{Budget, Cost};
use super::configuration::Configuration;
use super::derive::{Extension, RecipeCache, without_derived};
use super::schedule::{Schedule, VALID};
use crate::task::{InputRows, Plan, Progress, Stage, Task};
use crate::train::{self, in_set};
use crate::{Binned, Error, EvalSet, Fit, Result};

/// How one fit runs.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) schedule: Schedule,
    pub(super) stage: Stage,
    /// What other fits of the same training rows have derived.
    pub(super) fitted: &'a RecipeCache,
    pub(super) budget: &'a Budget,
    pub(super) cost: Cost,
    /// The fit ends early once it cannot reach this loss.
    pub(super) to_reach: Option<f64>,
}

/// This rank's share of the rows of a fit, extended and binned.
pub(super) struct BinnedRows<'a> {
    train: Binned<'a>,
    valid: Option<EvalSet<'a>>,
    extension: Extension,
    /// Where the training and the evaluation rows stood in the input.
    input_rows: [InputRows; 2],
}

impl BinnedRows<'_> {
    fn into_owned(self) -> BinnedRows<'static> {
        let Self { train, valid, extension, input_rows } = self;
        let valid = valid.map(EvalSet::into_owned);
        BinnedRows { train: train.into_owned(), valid, extension, input_rows }
    }
}

impl Run<'_> {
    pub(super) fn fit(
        self,
        config: &Configuration,
        train: &Task<'_>,
        valid: Option<&Task<'_>>,
    ) -> Result<Fit> {
        let boost = |rows: BinnedRows<'_>| Ok((self.boost(config, &rows)?, rows.extension));
        let (fit, extension) = self.with_bins(config, train, valid, boost)?;
        Ok(Fit { model: extension.attach(fit.model)?, ..fit })
    }

    /// Bins the rows for any configurations that [bin alike](Configuration::binning).
    pub(super) fn bin(
        self,
        config: &Configuration,
        train: &Task<'_>,
        valid: &Task<'_>,
    ) -> Result<BinnedRows<'static>> {
        self.with_bins(config, train, Some(valid), |rows| Ok(rows.into_owned()))
    }

    pub(super) fn fit_binned(self, config: &Configuration, rows: &BinnedRows<'_>) -> Result<Fit> {
        let fit = train::run(&config.params, &self.plan.options(), || self.boost(config, rows))?;
        Ok(Fit { model: rows.extension.clone().attach(fit.model)?, ..fit })
    }

    fn with_bins<T: Send>(
        self,
        config: &Configuration,
        train: &Task<'_>,
        valid: Option<&Task<'_>>,
        visit: impl FnOnce(BinnedRows<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        let plan = &self.plan;
        train::run(&config.params, &plan.options(), || {
            let extension = match plan.continuing {
                Some(model) => Extension::of_model(model, train, &config.params, plan),
                None => self.fitted.extension(
                    &config.recipes(),
                    &config.replaced(),
                    &config.schema,
                    train,
                    plan,
                ),
            };
            let Some(extension) = extension.map_err(|error| train.relocated(error))? else {
                return self.bin_shares(config, train, valid, Extension::default(), visit);
            };
            let rows = extension.clone().apply(train).map_err(|error| train.relocated(error))?;
            let extension = extension.without_folds();
            let extend = |valid| extension.clone().apply(valid).map_err(|own| in_valid(valid, own));
            let plain = plan.continuing.map(without_derived).transpose()?;
            let run = Run { plan: Plan { continuing: plain.as_ref(), ..*plan }, ..self };
            let valid = valid.map(extend).transpose()?;
            run.bin_shares(config, &rows, valid.as_ref(), extension, visit)
        })
    }

    fn bin_shares<T>(
        self,
        config: &Configuration,
        train: &Task<'_>,
        valid: Option<&Task<'_>>,
        extension: Extension,
        visit: impl FnOnce(BinnedRows<'_>) -> Result<T>,
    ) -> Result<T> {
        let options = self.plan.options();
        let input_rows = [train, valid.unwrap_or(train)].map(|rows| rows.input_rows.clone());

        let trainer = self.schedule.trainer(&config.params, &self.plan, valid);
        let bins = || {
            let train = Binned::new(&trainer, &train.dataset, self.schedule.rounds)?;
            let valid = valid.map(|valid| EvalSet::new(&options, &train, VALID, &valid.dataset));
            Ok((valid.transpose()?, train))
        };
        let (valid, train) = bins().map_err(|error| relocated(error, &input_rows))?;
        visit(BinnedRows { train, valid, extension, input_rows })
    }

    fn boost(self, config: &Configuration, rows: &BinnedRows<'_>) -> Result<Fit> {
        let Self { plan, schedule, stage, budget, cost, to_reach, .. } = self;
        let params = config.params.ignoring(config.ignored().into_iter());
        let params = params.replacing([&rows.extension.replaced[..], &config.hidden].concat());
        budget.spend(cost.start);
        let rounds = schedule.early_stopping.is_none().then_some(schedule.rounds);
        let mut trainer = schedule.trainer(&params, &plan, None).try_on_round(move |&round| {
            budget.spend(cost.round);
            let progress = Progress { fold: None, stage, round, rounds, done: budget.done() };
            if let Some(on_round) = plan.on_round {
                on_round(progress);
            }
            let flow = plan.callback.map_or(Ok(ControlFlow::Continue(())), |own| own(progress))?;
            let watched = round.history.last().zip(to_reach);
            let is_hopeless =
                watched.is_some_and(|(curve, loss)| schedule.cannot_reach(curve, loss));
            Ok(if is_hopeless { ControlFlow::Break(()) } else { flow })
        });
        let fit = trainer.boost(&rows.train, rows.valid.as_slice(), schedule.rounds);
        fit.map_err(|error| relocated(error, &rows.input_rows))
    }
}

fn relocated(error: Error, [train, valid]: &[InputRows; 2]) -> Error {
    match error {
        Error::EvalSet { source, .. } => in_set(VALID, valid.relocated(*source)),
        other => train.relocated(other),
    }
}

pub(super) fn in_valid(valid: &Task<'_>, error: Error) -> Error {
    in_set(VALID, valid.relocated(error))
}
