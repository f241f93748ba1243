//! Retrains the chosen members on all rows at a lower learning rate, and merges them into one
//! model.

use super::average::merge;
use super::budget::Budget;
use super::configuration::Configuration;
use super::derive::RecipeCache;
use super::ensemble::Members;
use super::fit::Run;
use super::schedule::Schedule;
use super::workers;
use crate::task::{Effort, Member, Plan, Stage, Task};
use crate::{Model, Params, Result};

/// At high effort, a member is trained with another seed for each such share of the weight.
const WEIGHT_TO_A_SEED: f64 = 0.125;

/// One model of the last fit.
pub(super) struct Finalist {
    pub(super) config: Configuration,
    pub(super) rounds: usize,
    pub(super) weight: f64,
}

impl Finalist {
    pub(super) fn alone(config: Configuration, rounds: usize) -> Vec<Self> {
        vec![Self { config, rounds, weight: 1.0 }]
    }

    /// The members at the slowest rates that what is left of the budget allows.
    pub(super) fn of(
        members: &Members,
        budget: &Budget,
        plan: &Plan<'_>,
        rows: usize,
    ) -> Vec<Self> {
        let left = budget.left().max(budget.limit() / 3) as f64;
        let mut all = Vec::new();
        for (trial, weight) in members {
            let has_seeds = plan.effort == Effort::High && members.len() > 1;
            let seeds = if has_seeds { (weight / WEIGHT_TO_A_SEED).round().max(1.0) } else { 1.0 };
            let weight = weight / seeds;
            // A light member needs as many rounds as a heavy one to get anywhere.
            let share = (weight + 1.0 / (members.len() as f64 * seeds)) / 2.0;
            let most = budget.cost(&trial.config, rows).rounds_within((left * share) as u64);
            let (rate, rounds) = trial.last_fit(plan, rows, weight, most);
            for seed in 0..seeds as u64 {
                let mut config = trial.config.reseeded(seed);
                config.params = config.params.with_rate(rate);
                all.push(Self { config, rounds, weight });
            }
        }
        let work = all.iter().map(|own| budget.cost(&own.config, rows).of(own.rounds));
        budget.expect(work.fold(0, u64::saturating_add));
        all
    }

    pub(super) fn described(&self, model: &Model) -> Member {
        let settings = &self.config.params.settings;
        Member {
            kind: self.config.variation.unwrap_or("plain"),
            weight: self.weight,
            rounds: model.rounds(),
            learning_rate: settings.learning_rate,
            max_leaves: settings.max_leaves,
            vector_leaves: settings.has_vector_leaves(model.outputs()),
        }
    }
}

impl Task<'_> {
    /// The model of all rows, and its members. `params` are the given ones.
    pub(super) fn fit_all_rows(
        &self,
        finalists: &[Finalist],
        params: &Params,
        budget: &Budget,
        plan: &Plan<'_>,
    ) -> Result<(Model, Vec<Member>)> {
        let shared = RecipeCache::new(params);
        let at_once = finalists.len() > 1 && budget.runs_side_by_side(plan, self.rows());
        if at_once {
            // Shared features are fitted first, or each worker would fit them again.
            let mut common = finalists[0].config.recipes();
            common.retain(|own| finalists[1].config.recipes().contains(own));
            let fitted = shared.extension(&common, &[], &finalists[0].config.schema, self, plan);
            fitted.map_err(|error| self.relocated(error))?;
        }
        let models = workers::run(finalists.len(), at_once, params, |at, worker| {
            let Finalist { config, rounds, .. } = &finalists[at];
            let own = RecipeCache::new(params);
            let run = Run {
                plan: Plan { on_round: plan.on_round.filter(|_| worker.is_first), ..*plan },
                schedule: Schedule::exactly(*rounds),
                stage: Stage::Training,
                fitted: if plan.memory.is_some() || finalists.len() == 1 { &own } else { &shared },
                budget,
                cost: budget.cost(config, self.rows()),
                to_reach: None,
            };
            Ok(run.fit(&worker.confine(config), self, None)?.model)
        })?;
        let members =
            finalists.iter().zip(&models).map(|(own, model)| own.described(model)).collect();
        let weighted = models.into_iter().zip(finalists.iter().map(|own| own.weight));
        Ok((merge(weighted.collect(), params.seed())?, members))
    }
}
