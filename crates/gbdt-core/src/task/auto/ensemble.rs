//! Tries varied models beside the best single one, and keeps their average if it does better.

use super::average::{Candidate, Weights, weigh};
use super::columns::Columns;
use super::members::Variation;
use super::search::{CLEAR_GAIN, FEWEST_ROWS_TO_COMBINE, Search};
use super::trial::{Trial, is_lower};
use super::validator::Validator;
use crate::task::{Effort, TaskError};

/// With fewer rows than this, held-out scores are too noisy to choose members by.
const FEWEST_ROWS: usize = 500;
/// The most held-out margins of one member. All members' are held at once.
const MOST_MARGINS: usize = 1 << 22;
/// Members are tried this many at a time. After each batch, those of no weight are freed.
const BATCH: usize = 4;
/// A member may be far worse than the best model and still help it.
const SLACK: f64 = 0.3;

/// Trials whose weights add up to 1, the heaviest first. A single model is one of weight 1.
pub(super) type Members = Vec<(Trial, f64)>;

impl Search<'_> {
    pub(super) fn into_members(mut self) -> Result<Members, TaskError> {
        let validator = self.validator;
        let Validator { task, plan, budget, .. } = validator;
        // Models of very wide sparse rows each keep other columns.
        if plan.effort == Effort::Low
            || task.rows() < FEWEST_ROWS
            || validator.held_out_rows().saturating_mul(budget.outputs) > MOST_MARGINS
            || task.dataset.occupied()?.is_some()
        {
            return Ok(vec![(self.best, 1.0)]);
        }
        let may_combine = task.rows() >= FEWEST_ROWS_TO_COMBINE && !plan.is_for_xgboost();
        let columns =
            if may_combine { Columns::new(task, &self.best)? } else { Columns::default() };
        let seed = self.best.config.params.seed();
        let member = |(variation, number): (Variation, u64)| {
            let mut config = variation.of(
                &self.best.config,
                &columns,
                budget.outputs,
                seed.wrapping_add(number),
            )?;
            if !config.fits_xgboost() {
                config.derive(self.spare.iter().cloned());
            }
            Some(config)
        };
        let configs = Vec::from_iter(
            Variation::tried_at(plan.effort).into_iter().zip(1..).filter_map(member),
        );

        self.trials_left = 2 * configs.len();
        let mut pool = Pool {
            validator,
            candidates: Vec::new(),
            is_exported: self.best.config.fits_xgboost(),
        };
        pool.add([self.best.clone()].into_iter().chain(std::mem::take(&mut self.others)))?;
        for batch in configs.chunks(BATCH) {
            pool.drop_unweighted()?;
            pool.add(self.try_all(batch.to_vec(), SLACK)?)?;
            self.trials_left = self.trials_left.saturating_sub(batch.len());
        }
        let (all, exported) = pool.weights()?;
        let is_worth = |own: &Weights| is_lower(all.loss, own.loss, self.gain_to_end_export());
        let weights = exported.filter(|own| !is_worth(own)).unwrap_or(all);
        if !is_lower(weights.loss, self.best.loss, CLEAR_GAIN) {
            return Ok(vec![(self.best, 1.0)]);
        }
        let member = |(at, weight): (usize, f64)| (pool.candidates[at].trial.clone(), weight);
        Ok(weights.members.into_iter().map(member).collect())
    }
}

/// The trials that an average may take. The best single one is the first.
struct Pool<'a> {
    validator: &'a Validator<'a>,
    candidates: Vec<Candidate>,
    /// Whether the best single trial can be exported to XGBoost.
    is_exported: bool,
}

impl Pool<'_> {
    fn add(&mut self, trials: impl IntoIterator<Item = Trial>) -> Result<(), TaskError> {
        for trial in trials.into_iter().filter(Trial::is_defined) {
            self.candidates.push(Candidate { margins: self.validator.margins(&trial)?, trial });
        }
        Ok(())
    }

    /// The best weights among all candidates and, if that differs, among those that can be
    /// exported.
    fn weights(&self) -> Result<(Weights, Option<Weights>), TaskError> {
        let all = Vec::from_iter(0..self.candidates.len());
        let mut exported = all.clone();
        exported.retain(|&at| self.candidates[at].trial.config.fits_xgboost());
        let is_choice = self.is_exported && exported.len() < all.len();
        let weigh = |among| weigh(self.validator, &self.candidates, among);
        Ok((weigh(all)?, is_choice.then(|| weigh(exported)).transpose()?))
    }

    fn drop_unweighted(&mut self) -> Result<(), TaskError> {
        /// Up to this many candidates are all kept, since a later member may give them weight.
        const FEW: usize = 8;
        if self.candidates.len() > FEW {
            let (all, exported) = self.weights()?;
            let members = all.members.iter().chain(exported.iter().flat_map(|own| &own.members));
            let kept = Vec::from_iter(members.map(|&(at, _)| at).chain([0]));
            let mut places = 0..;
            self.candidates.retain(|_| places.next().is_some_and(|at| kept.contains(&at)));
        }
        Ok(())
    }
}
