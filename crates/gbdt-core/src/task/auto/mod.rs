//! Training that chooses from the data whatever the user left open. docs/defaults.md has the why.
//!
//! A [`survey`] finds ids and many-valued categories. A [`search`] then tries [`recipe`]s, which a
//! [`judge`] scores on held-out rows at a quick [`pace`]. The best is trained slowly on all rows.
//!
//! Invariant: every choice follows from the rows in their order and from exact scores, so it is the
//! same on any device, page size and rank count.

mod encoding;
mod fit;
mod judge;
mod pace;
mod recipe;
mod room;
mod search;
mod survey;
mod tally;

use super::{Plan, Stage, Task, TaskError, Trained, Validation};
use crate::{Error, Params};
use fit::Run;
use judge::Judge;
use pace::Pace;
use recipe::Recipe;
use survey::Survey;

impl Task<'_> {
    /// Trains a model of this task's objective, unless `params` name another for a continued model.
    ///
    /// # Errors
    /// When the rows hold a bad value, do not suit the parameters, or cannot be divided as asked.
    pub fn train(&self, params: &Params, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let asked = params.objective().filter(|_| plan.continuing.is_some());
        let params =
            params.to_builder().objective(asked.unwrap_or(&self.objective).clone()).build()?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(params.threads()).build();
        let trained = pool
            .map_err(|error| Error::from(error).into())
            .and_then(|pool| pool.install(|| self.without_ids(&params, plan)));
        trained.inspect_err(|error| plan.collective().abort(&error.to_string()))
    }

    fn without_ids(&self, params: &Params, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let survey = match plan.continuing {
            None => Survey::new(self, params).map_err(|error| self.relocated(error))?,
            Some(_) => Survey::default(),
        };
        let rest = (!survey.ids.is_empty()).then(|| self.without(&survey.ids)).transpose()?;
        let task = rest.as_ref().unwrap_or(self);
        let recipe = Recipe::new(task, params, &survey.many_valued)?;
        room::check(task, &recipe, &survey.categories, plan)?;
        let mut trained = task.follow(recipe, plan)?;
        trained.choices.ids = survey.ids;
        Ok(trained)
    }

    fn follow(&self, mut recipe: Recipe, plan: &Plan<'_>) -> Result<Trained, TaskError> {
        let mut pace = Pace::asked(plan);
        if plan.valid.is_none() && pace.patience.is_none() {
            return self.on_all_rows(&recipe, plan, pace.rounds, None);
        }
        let Some(judge) = Judge::new(self, plan, recipe.params.seed())? else {
            return self.on_all_rows(&recipe, plan, pace::unchosen(plan), None);
        };

        if recipe.params.are_ours() && plan.rounds.is_none() && plan.continuing.is_none() {
            let best = search::best(&judge, &recipe)?;
            let params = best.recipe.params.with_rate(recipe.params.settings.learning_rate);
            recipe = Recipe { params, ..best.recipe.clone() };
            if recipe.params.may_choose_rate() && best.is_defined() {
                let (rate, rounds) = pace::slowed(&best, self.rows());
                recipe.params = recipe.params.with_rate(rate);
                if plan.valid.is_none() && plan.early_stopping.is_none() {
                    return self.on_all_rows(&recipe, plan, rounds, Some(judge.validation(best)?));
                }
                pace = pace.around(rounds, rate, plan);
            }
        }

        let stage = if plan.valid.is_some() { Stage::Training } else { Stage::Choosing };
        let trial = judge.try_out(recipe.clone(), pace, stage)?;
        if plan.valid.is_some() {
            let (model, rows) = (trial.model().clone(), trial.trained_rows);
            return Ok(recipe.trained(model, rows, Some(judge.validation(trial)?)));
        } else if !trial.is_defined() {
            return self.on_all_rows(&recipe, plan, pace::unchosen(plan), None);
        }
        let rounds = trial.rounds;
        self.on_all_rows(&recipe, plan, rounds, Some(judge.validation(trial)?))
    }

    fn on_all_rows(
        &self,
        recipe: &Recipe,
        plan: &Plan<'_>,
        rounds: usize,
        validation: Option<Validation>,
    ) -> Result<Trained, TaskError> {
        let run = Run { plan: *plan, pace: Pace::exactly(rounds), stage: Stage::Training };
        let fit = run.fit(recipe, self, None)?;
        let validation = validation.map(|scored| Validation { retrained: true, ..scored });
        Ok(recipe.trained(fit.model, self.rows(), validation))
    }
}
