//! Training that tunes whatever the user left open. docs/defaults.md gives the reasons.
//!
//! A [`survey`] finds ids and high-cardinality categories. A [`search`] then tries
//! [`configuration`]s, which a [`validator`] scores on held-out rows in quick fits. An [`ensemble`]
//! of varied [`members`] may beat the best one. The [`last_fit`] retrains the winners on all rows
//! at a lower learning rate, and everything stays within a [`budget`].
//!
//! Invariant: every choice follows from the rows in their order and from exact scores, so it is the
//! same on any device, page size and rank count.

mod average;
mod budget;
mod columns;
mod configuration;
mod derive;
mod ensemble;
mod fit;
mod folds;
mod forecast;
mod last_fit;
mod members;
mod memory;
mod schedule;
mod search;
mod survey;
mod workers;

mod tiny;
mod trial;
mod validator;

use boskage_tensor_core::collective::Ranks;

use super::{Effort, Plan, Scheme, Stage, Task, TaskError, Trained, Valid, Validation};
use crate::train::in_set;
use crate::{Error, Features, Model, Objective, Params};
use budget::{Budget, USUAL_HELD_OUT};
use configuration::Configuration;
pub use derive::may_be_text;
use last_fit::Finalist;
use schedule::{Schedule, VALID};
use search::Search;
pub(super) use survey::Survey;
use trial::Attempt;
use validator::Validator;

impl Task<'_> {
    /// Trains a model of this task's objective. Rows of weight 0 are left out first.
    ///
    /// # Errors
    /// When the rows hold a bad value, do not suit the parameters, or cannot be divided as asked.
    /// The parameters may name another objective than the task's only for a continued model.
    pub fn train(&self, params: &Params, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let plan = plan.among(self);
        plan.run(params, || {
            let ranks = Ranks(plan.collective());
            let share = self.share(ranks)?;
            let valid = plan.valid_rows().map_or(Ok(None), |rows| rows.share(ranks));
            let valid = valid.map_err(|own| in_set(VALID, own))?;
            let valid = valid.as_ref().map(Valid::Rows).or(plan.valid);
            share.as_ref().unwrap_or(self).train_share(params, &Plan { valid, ..plan })
        })
    }

    /// From here on, the task and any evaluation rows are shares on the plan's ranks.
    fn train_share(&self, params: &Params, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let params = self.with_huber_slope(&self.with_objective(params, plan)?, plan)?;
        self.check_centring(&params, plan)?;
        let weighted = self.without_weightless_rows()?;
        let task = weighted.as_ref().unwrap_or(self);
        let marked = task.with_texts_marked(&params, plan)?;
        let task = marked.as_ref().unwrap_or(task);
        let train = |task: &Task<'_>| {
            task.calibrated(&params, plan, |task, params, plan| {
                task.train_without_ids(params, plan)
            })
        };
        let Some(tiny) = task.in_canonical_form(&params, plan)? else { return train(task) };
        Ok(Trained { rows: task.rows(), ..train(&tiny.share(task.ranks)?.unwrap_or(tiny))? })
    }

    fn with_objective(&self, params: &Params, plan: &Plan<'_>) -> Result<Params, Error> {
        let asked = params.objective();
        let objective = asked.filter(|_| plan.continuing.is_some()).unwrap_or(&self.objective);
        let clash = |asked: &Objective| {
            let has_same_name = asked.name() == objective.name();
            let describe = |objective: &Objective| match has_same_name {
                true => format!("{objective:?}"),
                false => objective.name().to_owned(),
            };
            Error::ObjectiveClash { task: describe(objective), params: describe(asked) }
        };
        if let Some(asked) = asked.filter(|asked| asked.name() != objective.name()) {
            return Err(clash(asked));
        }
        let params = params.to_builder().objective(objective.clone()).build()?;
        let objective = params.objective().expect("it was just set");
        match (asked, objective, self.classes()) {
            (_, &Objective::Softmax { classes }, Some(names))
                if classes > 0 && classes != names.len() =>
            {
                let expected = format!("{}, as the labels have, or leave it out", names.len());
                Err(Error::bad_param("num_class", classes, expected))
            }
            (None | Some(Objective::Softmax { classes: 0 }), _, _) => Ok(params),
            (Some(asked), _, _) if asked != objective => Err(clash(asked)),
            _ => Ok(params),
        }
    }

    /// The pseudo-Huber slope is a residual, so unless it is given it follows the labels.
    pub(super) fn with_huber_slope(
        &self,
        params: &Params,
        plan: &Plan<'_>,
    ) -> Result<Params, Error> {
        let settings = &params.settings;
        let is_default =
            *params.objective().unwrap_or(&self.objective) == Objective::PseudoHuber { slope: 1.0 };
        if !is_default || !settings.scale_free || settings.is_given("huber_slope") {
            return Ok(params.clone());
        }
        let slope = match plan.continuing.map(|model| model.objective()) {
            Some(&Objective::PseudoHuber { slope }) => Some(slope),
            _ => crate::objective::typical_slope(self.dataset.targets(), self.ranks)?,
        };
        params.to_builder().set("huber_slope", slope.unwrap_or(1.0))?.build()
    }

    /// Drops rows of weight 0, which would otherwise affect hold-outs, samples and category counts.
    fn without_weightless_rows(&self) -> Result<Option<Task<'_>>, Error> {
        let (targets, own_rows) = (self.dataset.targets(), self.own_rows());
        targets.check(own_rows).map_err(|error| self.relocated(error))?;
        let weighted = targets.weighted_rows();
        match self.ranks.count(weighted.as_ref().map_or(own_rows, Vec::len))? {
            all if all == self.rows() => Ok(None),
            0 => Err(Error::NoWeight),
            _ => self.select(weighted.unwrap_or_else(|| (0..own_rows).collect())).map(Some),
        }
    }

    fn train_without_ids(&self, params: &Params, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let Survey { mut ids, many_valued, categories } = Survey::new(self, params, plan)?;
        loop {
            plan.options().check_cancelled()?;
            let rest = (!ids.is_empty()).then(|| self.without(&ids)).transpose()?;
            let task = rest.as_ref().unwrap_or(self);
            let mut config = Configuration::new(task, params, &many_valued)?;
            config.derived = derive::usual(task, params, plan)?;
            memory::check(task, &config, &categories, plan)?;
            if let Some(feature) = task.useless_serial_number(&config, plan)? {
                if let Features::Table(_) = task.dataset.features() {
                    ids.push(config.schema.fields()[feature].name.clone());
                    continue;
                }
                // An array's columns are matched by position, so the model must keep them all.
                config.leave_out(feature);
            }
            let mut trained = task.train_as(config, plan)?;
            // A model of a given number of rounds stays whole, so that continuing it equals a longer fit.
            if may_search(params, plan) {
                if plan.valid.is_none() {
                    forecast::discount_unusual_end(task, &mut trained)?;
                }
                let mut parts = trained.model.into_parts();
                ids.extend(parts.prune());
                trained.model = Model::new(parts).map_err(Error::from)?;
            }
            trained.choices.ids = ids;
            return Ok(trained);
        }
    }

    /// The position of a serial number that does not help to predict rows with other numbers.
    fn useless_serial_number(
        &self,
        config: &Configuration,
        plan: &Plan<'_>,
    ) -> Result<Option<usize>, TaskError> {
        if !(may_search(&config.params, plan) && config.params.may_drop_features()) {
            return Ok(None);
        }
        let Some(feature) = self.serial_number()? else { return Ok(None) };
        let valid = plan.valid_rows().map(Valid::Rows);
        let plan =
            Plan { scheme: Some(Scheme::BySerialNumber), valid, effort: Effort::Low, ..*plan };
        let budget = Budget::new(self, plan.effort)?;
        let Some(validator) = Validator::new(self, &plan, &config.params, &budget, USUAL_HELD_OUT)?
        else {
            return Ok(None);
        };
        Ok(search::is_useless(&validator, config, feature)?.then_some(feature))
    }

    fn train_as(&self, mut config: Configuration, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let mut schedule = Schedule::asked(plan);
        if plan.early_stopping.is_none()
            && plan.rounds.is_none()
            && !has_metric(&config.params, plan)
        {
            schedule = Schedule::exactly(schedule::fallback_rounds(plan));
        }
        let (given, budget) = (config.params.clone(), Budget::new(self, plan.effort)?);
        let on_all_rows = |config: &Configuration, finalists: Vec<_>, validation: Option<_>| {
            let fitted = self.fit_all_rows(&finalists, &given, &budget, plan)?;
            let validation = validation.map(|scored| Validation { retrained: true, ..scored });
            Ok(config.trained(fitted, self.rows(), validation))
        };
        let alone = |config: &Configuration, rounds, validation| {
            on_all_rows(config, Finalist::alone(config.clone(), rounds), validation)
        };
        if plan.valid.is_none() && schedule.early_stopping.is_none() {
            return alone(&config, schedule.rounds, None);
        }
        let may_average =
            may_search(&given, plan) && given.may_choose_rate() && plan.early_stopping.is_none();
        let wanted_rows =
            if may_average { budget.wanted_rows(&config, self.rows()) } else { USUAL_HELD_OUT };
        let Some(validator) = Validator::new(self, plan, &given, &budget, wanted_rows)? else {
            return alone(&config, schedule::fallback_rounds(plan), None);
        };

        if may_search(&given, plan) {
            let search = Search::run(&validator, &config)?;
            config = search.best.config.clone();
            if may_average && search.best.is_defined() {
                let members = search.into_members()?;
                let finalists = Finalist::of(&members, &budget, plan, self.rows());
                if plan.valid.is_none() {
                    return on_all_rows(&config, finalists, Some(validator.validation(members)?));
                }
                let around = |own: &Finalist| {
                    Schedule::around(own.rounds, own.config.params.settings.learning_rate)
                };
                return train_beside_valid(validator, &config, &finalists, around);
            }
            let rate = match given.may_choose_rate() && search.best.is_defined() {
                true => search.best.last_fit(plan, self.rows(), 1.0, usize::MAX).0,
                false => given.settings.learning_rate,
            };
            config.params = config.params.with_rate(rate);
            budget.expect_unknown();
        }

        if plan.valid.is_some() {
            let finalists = Finalist::alone(config.clone(), schedule.rounds);
            return train_beside_valid(validator, &config, &finalists, |_| schedule);
        }
        let trial = validator
            .try_all(vec![Attempt::new(config.clone(), schedule)], Stage::Choosing)?
            .remove(0);
        if !trial.is_defined() {
            drop(validator);
            return alone(&config, schedule::fallback_rounds(plan), None);
        }
        alone(&config, trial.rounds, Some(validator.validation(vec![(trial, 1.0)])?))
    }
}

/// The last fit of a plan with evaluation data, which it watches and never trains on.
fn train_beside_valid(
    validator: Validator<'_>,
    best: &Configuration,
    finalists: &[Finalist],
    schedule: impl Fn(&Finalist) -> Schedule,
) -> Result<Trained, TaskError> {
    let attempts = finalists.iter().map(|own| Attempt::new(own.config.clone(), schedule(own)));
    let trials = validator.try_all(attempts.collect(), Stage::Training)?;
    let described =
        finalists.iter().zip(&trials).map(|(own, trial)| own.described(trial.model())).collect();
    let members = Vec::from_iter(trials.into_iter().zip(finalists.iter().map(|own| own.weight)));
    let (model, rows) = (validator.model(&members, 0)?, validator.trained_rows());
    Ok(best.trained((model, described), rows, Some(validator.validation(members)?)))
}

fn has_metric(params: &Params, plan: &Plan<'_>) -> bool {
    let named = params.objective().map(|objective| params.metrics(objective));
    !(named.unwrap_or_default().is_empty() && plan.metrics.is_empty())
}

/// Whether settings other than the rounds are chosen too.
fn may_search(params: &Params, plan: &Plan<'_>) -> bool {
    let is_open = params.are_ours() && plan.rounds.is_none() && plan.continuing.is_none();
    is_open && has_metric(params, plan)
}
