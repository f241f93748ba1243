//! Tries configurations, one change at a time, and keeps each change that held-out rows favour.

use boskage_tensor_core::Kind;

use super::columns::{Columns, pairs};
use super::configuration::{CategoryMode, Configuration, MOST_COMBINATIONS};
use super::derive::Recipe;
use super::forecast::Clocks;
use super::members::Variation;
use super::schedule::{Schedule, is_large};
use super::trial::{Attempt, Trial};
use super::validator::Validator;
use crate::Objective;
use crate::model::Format;
use crate::task::{Effort, Stage, TaskError};

/// The sizes of tree that are tried, in leaves.
const SIZES: [usize; 6] = [3, 6, 16, 40, 100, 250];
/// Larger trees are tried only while this many rows remain for each leaf.
const ROWS_TO_A_LEAF: usize = 30;
/// A trial whose rounds times learning rate exceed this is probably underfitting.
const LONG_DISTANCE: f64 = 15.0;
/// The most categorical features that the search tries to drop, at one trial each.
const MOST_LEFT_OUT: usize = 3;

/// A change must lower the loss by this share, or it may be chance.
pub(super) const CLEAR_GAIN: f64 = 0.002;
/// A change that rules out the export to XGBoost must lower the loss by this share.
const GAIN_TO_END_EXPORT: f64 = 0.02;
/// Crosses make a model larger and slower, and sets of many categories overfit more readily than
/// their target encoding.
const GAIN_OF_CROSSES_OR_SETS: f64 = 0.005;
/// With fewer rows than this, pairs of high-cardinality categories hardly repeat.
const FEWEST_ROWS_TO_CROSS: usize = 5000;
/// Under this many rows no codes or combinations are tried, since chance would often keep them.
pub(super) const FEWEST_ROWS_TO_COMBINE: usize = 1000;
/// A serial number must lower the loss by this share, because it still finds the rows next to a
/// held-out range.
const GAIN_OF_SERIAL_NUMBER: f64 = 0.02;
/// Smaller tables start from smaller trees.
const FEW_ROWS: usize = 3000;
/// From this many outputs on, the first trial has vector leaves. Beyond [`MOST_SCALAR_OUTPUTS`], a
/// tree for each output is too slow to try.
const FEWEST_VECTOR_OUTPUTS: usize = 4;
const MOST_SCALAR_OUTPUTS: usize = 32;
/// A trial is dropped once it has no hope of coming within this share of the best loss.
const SLACK: f64 = 0.05;
/// About how many trials follow the first, before any members of an average.
const USUAL_TRIALS: usize = 5;

/// Whether held-out rows score about as well without this serial number.
pub(super) fn is_useless(
    validator: &Validator<'_>,
    config: &Configuration,
    feature: usize,
) -> Result<bool, TaskError> {
    let with = Search::start(validator, config)?.best;
    let params = config.params.ignoring([feature].into_iter());
    let without = Search::start(validator, &Configuration { params, ..config.clone() })?.best;
    Ok(with.is_defined() && !with.beats(&without, GAIN_OF_SERIAL_NUMBER))
}

pub(super) struct Search<'a> {
    pub(super) validator: &'a Validator<'a>,
    pub(super) schedule: Schedule,
    /// The best trial so far, which ran at the quick schedule and learning rate.
    pub(super) best: Trial,
    /// The trials that came near the best, which an ensemble may use.
    pub(super) others: Vec<Trial>,
    /// Derived features that helped, but too little to give up the export for on their own.
    pub(super) spare: Vec<Recipe>,
    /// About how many trials are still to come.
    pub(super) trials_left: usize,
}

impl<'a> Search<'a> {
    pub(super) fn run(
        validator: &'a Validator<'a>,
        config: &Configuration,
    ) -> Result<Self, TaskError> {
        let mut search = Self::start(validator, config)?;
        if search.best.is_defined() {
            search.leave_out_time()?;
            search.leave_out_derived()?;
            search.leave_out_categories()?;
            search.cross_or_split()?;
            search.resize()?;
            search.change_leaves()?;
            search.encode_codes()?;
        }
        Ok(search)
    }

    fn start(validator: &'a Validator<'a>, config: &Configuration) -> Result<Self, TaskError> {
        let (budget, rows) = (validator.budget, validator.task.rows());
        let (schedule, rate) = Schedule::quick(&config.params, validator.plan, rows);
        let mut params = config.params.suited_to(rows).with_rate(rate);
        if budget.outputs >= FEWEST_VECTOR_OUTPUTS && may_use_vector_leaves(validator)? {
            params = params.with_other_leaves(budget.outputs).unwrap_or(params);
        }
        let params = params.with_leaves(SIZES[first_size(rows, budget.outputs)]);
        let mut first = Configuration { params, ..config.clone() };
        let cost = validator.cost(&first);
        let schedule =
            schedule.shortened(&mut first.params, cost.rounds_within(budget.limit() / 3));

        let trials_left = USUAL_TRIALS + 2 * Variation::tried_at(budget.effort).len();
        budget.expect(cost.of(schedule.rounds / 2).saturating_mul(2 * trials_left as u64));
        let best =
            validator.try_all(vec![Attempt::new(first, schedule)], Stage::Choosing)?.remove(0);
        Ok(Self { validator, schedule, best, others: Vec::new(), spare: Vec::new(), trials_left })
    }

    /// Tries as many of these as the budget allows, after reserving the work of the last fit. Each
    /// is stopped once it cannot come within the share `slack` of the best loss.
    pub(super) fn try_all(
        &mut self,
        mut configs: Vec<Configuration>,
        slack: f64,
    ) -> Result<Vec<Trial>, TaskError> {
        let Self { validator, best, .. } = &*self;
        let (budget, rows) = (validator.budget, validator.task.rows());
        let (_, rounds) = best.last_fit(validator.plan, rows, 1.0, usize::MAX);
        // An ensemble's members need more rounds in all than a single model.
        let fits = if budget.effort == Effort::Low { 1 } else { 2 };
        let last_fits = budget.cost(&best.config, rows).of(fits * rounds).min(budget.limit() / 2);
        let usual = validator.cost(&best.config).of(best.rounds_run());
        let mut left = budget.left().saturating_sub(last_fits);
        budget.expect(usual.saturating_mul(self.trials_left.max(1) as u64).min(left) + last_fits);

        let most_rounds = |config: &Configuration| {
            let affordable = validator.cost(config).rounds_within(budget.left() / 2);
            self.schedule.rounds.min(affordable.max(best.rounds_run()))
        };
        configs.retain(|config| {
            let work = validator.cost(config).of(best.rounds_run());
            left.checked_sub(work).map(|rest| left = rest).is_some()
        });
        let attempts = Vec::from_iter(configs.into_iter().map(|config| Attempt {
            schedule: Schedule { rounds: most_rounds(&config), ..self.schedule },
            to_reach: best.losses_within(slack),
            config,
        }));
        self.trials_left = self.trials_left.saturating_sub(attempts.len());
        self.validator.try_all(attempts, Stage::Choosing)
    }

    fn changed(&self, change: impl FnOnce(&mut Configuration)) -> Configuration {
        let mut config = self.best.config.clone();
        change(&mut config);
        config
    }

    /// Makes the change if it lowers the loss by the share `gain`, and says whether it did.
    fn offer(
        &mut self,
        gain: f64,
        change: impl FnOnce(&mut Configuration),
    ) -> Result<bool, TaskError> {
        let trial = self.try_all(vec![self.changed(change)], SLACK)?.pop();
        Ok(trial.is_some_and(|trial| self.consider(trial, gain)))
    }

    fn consider(&mut self, trial: Trial, gain: f64) -> bool {
        let ends_export = self.best.config.fits_xgboost() && !trial.config.fits_xgboost();
        let needed = if ends_export { gain.max(self.gain_to_end_export()) } else { gain };
        let is_better = trial.beats(&self.best, needed);
        if !is_better && trial.beats(&self.best, gain) {
            self.spare.clone_from(&trial.config.derived);
        }
        let loser = if is_better { std::mem::replace(&mut self.best, trial) } else { trial };
        if self.validator.budget.effort > Effort::Low && !self.best.beats(&loser, 4.0 * SLACK) {
            self.others.push(loser);
        }
        is_better
    }

    /// At high effort, or for another format, the export to XGBoost is not worth any loss.
    pub(super) fn gain_to_end_export(&self) -> f64 {
        let plan = self.validator.plan;
        let may_export =
            plan.effort < Effort::High && plan.format.is_none_or(|own| own == Format::Boskage);
        if may_export { GAIN_TO_END_EXPORT } else { CLEAR_GAIN }
    }

    /// Trees treat every future time like the last that they saw, so the time stays only if it
    /// helps.
    fn leave_out_time(&mut self) -> Result<(), TaskError> {
        let Configuration { params, schema, derived, .. } = &self.best.config;
        let Some(clocks) = Clocks::of(self.validator.task)?.map(|own| own.positions()) else {
            return Ok(());
        };
        let may_go = params.may_drop_features() && schema.len() + derived.len() > clocks.len();
        let leave_out = |own: &mut Configuration| clocks.iter().for_each(|&at| own.leave_out(at));
        if may_go && self.offer(-CLEAR_GAIN, leave_out)? {
            self.others.clear();
        }
        Ok(())
    }

    /// Tries the table without what is derived from its texts, from its dates, and from both.
    fn leave_out_derived(&mut self) -> Result<(), TaskError> {
        let all = self.best.config.derived.clone();
        let (texts, dates): (Vec<_>, Vec<_>) = all.iter().cloned().partition(Recipe::is_text);
        let mut fewer = if all.is_empty() { Vec::new() } else { vec![Vec::new()] };
        if !texts.is_empty() && !dates.is_empty() {
            fewer.extend([dates, texts]);
        }
        let configs = fewer.into_iter().map(|own| self.changed(|config| config.derived = own));
        let mut trials = self.try_all(configs.collect(), SLACK)?.into_iter();
        let Some(plain) = trials.next() else { return Ok(()) };
        for trial in trials {
            self.consider(trial, 0.0);
        }
        let with = std::mem::replace(&mut self.best, plain);
        self.consider(with, CLEAR_GAIN);
        Ok(())
    }

    /// Tries dropping the features with the most categories, which are the likeliest to be noise.
    fn leave_out_categories(&mut self) -> Result<(), TaskError> {
        let Configuration { params, schema, many_valued, .. } = &self.best.config;
        let most = if params.may_drop_features() { MOST_LEFT_OUT } else { 0 };
        for at in 0..most.min(many_valued.len()).min(schema.len() - 1) {
            let (feature, mode) = self.best.config.many_valued[at];
            let is_in = mode != CategoryMode::Ignored;
            if is_in && !self.offer(CLEAR_GAIN, |config| config.leave_out(feature))? {
                break;
            }
        }
        Ok(())
    }

    /// Target encoding misses a category that matters only together with another feature. Crosses
    /// find that if the other is a category too, and categorical splits find it in any case.
    fn cross_or_split(&mut self) -> Result<(), TaskError> {
        if self.best.config.features(CategoryMode::TargetEncoded).next().is_none()
            || self.cross(&[])?
        {
            return Ok(());
        }
        self.offer(GAIN_OF_CROSSES_OR_SETS, |config| {
            let modes = config.many_valued.iter_mut().map(|(_, mode)| mode);
            let encoded = modes.filter(|mode| **mode == CategoryMode::TargetEncoded);
            encoded.for_each(|mode| *mode = CategoryMode::Sets);
        })?;
        Ok(())
    }

    /// Offers pairs of the categories and `codes` that the trees use most, one at least many-valued
    /// or a code, and says whether they were taken.
    fn cross(&mut self, codes: &[u32]) -> Result<bool, TaskError> {
        let (config, rows) = (&self.best.config, self.validator.task.rows());
        let (importance, fields) = (self.best.model().importance(), config.schema.fields());
        let (gain, left_out) = (|at: u32| importance[at as usize].total_gain, config.left_out());
        let is_discrete = |(at, field): &(u32, &boskage_tensor_core::Field)| {
            let is_category = field.kind.is_categorical() && !field.is_free_text();
            (is_category || codes.contains(at))
                && gain(*at) > 0.0
                && !left_out.contains(&(*at as usize))
        };
        let mut used = Vec::from_iter((0..).zip(fields).filter(is_discrete).map(|(at, _)| at));
        used.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));

        let encoded = config.features(CategoryMode::TargetEncoded).map(|at| at as u32);
        let many = Vec::from_iter(encoded.chain(codes.iter().copied()));
        let levels = |at: u32| match &fields[at as usize].kind {
            Kind::Category(levels) => levels.len(),
            _ => rows,
        };
        let mut combinations = 0;
        let fits = |&[a, b]: &[u32; 2]| {
            combinations += rows.min(levels(a).saturating_mul(levels(b)));
            rows >= FEWEST_ROWS_TO_CROSS && combinations <= MOST_COMBINATIONS
        };
        let crosses = pairs(&used).filter(|pair| pair.iter().any(|feature| many.contains(feature)));
        let crosses = crosses.take_while(fits).take(config.params.settings.max_crosses);
        let crosses = Vec::from_iter(crosses.map(|pair| pair.map(|at| at as usize)));
        if crosses.is_empty() || crosses == config.crosses || self.validator.plan.is_for_xgboost() {
            return Ok(false);
        }
        self.offer(GAIN_OF_CROSSES_OR_SETS, |config| {
            config.encode(codes);
            config.crosses = crosses;
        })
    }

    /// Tries other tree sizes. If the best trial improved for many rounds, its trees can only be
    /// too small. Otherwise smaller sizes come first, and are tried until one is clearly worse.
    fn resize(&mut self) -> Result<(), TaskError> {
        if !self.best.config.params.may_choose_size() {
            return Ok(());
        }
        let (rows, settings) = (self.validator.task.rows(), &self.best.config.params.settings);
        let (smaller, larger) = SIZES.split_at(first_size(rows, self.validator.budget.outputs));
        let larger = larger[1..].iter().filter(|&&leaves| leaves * ROWS_TO_A_LEAF <= rows);
        let is_long = self.best.rounds as f64 * settings.learning_rate > LONG_DISTANCE;
        let resized =
            |leaves| move |own: &mut Configuration| own.params = own.params.with_leaves(leaves);
        let before = self.best.loss;
        if !is_long || larger.clone().next().is_none() {
            for &leaves in smaller.iter().rev() {
                let Some(trial) = self.try_all(vec![self.changed(resized(leaves))], SLACK)?.pop()
                else {
                    break;
                };
                let is_past_best = self.best.beats(&trial, CLEAR_GAIN);
                self.consider(trial, 0.0);
                if is_past_best {
                    break;
                }
            }
        }
        if self.best.loss == before && (is_long || !is_large(rows)) {
            for &leaves in larger {
                if !self.offer(CLEAR_GAIN, resized(leaves))? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Vector leaves cost less to train and to score, so only trees for each output must gain.
    fn change_leaves(&mut self) -> Result<(), TaskError> {
        let (params, outputs) = (&self.best.config.params, self.validator.budget.outputs);
        let gain = if params.settings.has_vector_leaves(outputs) { CLEAR_GAIN } else { 0.0 };
        let is_open = outputs <= MOST_SCALAR_OUTPUTS && may_use_vector_leaves(self.validator)?;
        if let Some(params) = params.with_other_leaves(outputs).filter(|_| is_open) {
            self.offer(gain, |config| config.params = params)?;
        }
        Ok(())
    }

    /// Integers may be category codes. This tries target-encoding them, then crossing them, and
    /// then hiding their raw values from the trees.
    fn encode_codes(&mut self) -> Result<(), TaskError> {
        /// The most columns to encode, for up to two outputs and for more. Each adds a feature a
        /// class.
        const MOST_CODES: [usize; 2] = [12, 4];
        let Validator { task, plan, budget, .. } = self.validator;
        if plan.effort == Effort::Low
            || plan.is_for_xgboost()
            || task.rows() < FEWEST_ROWS_TO_COMBINE
        {
            return Ok(());
        }
        let mut codes = Columns::new(task, &self.best)?.codes;
        codes.truncate(MOST_CODES[usize::from(budget.outputs > 2)]);
        if codes.is_empty() {
            return Ok(());
        }
        let encoded = self.changed(|config| config.encode(&codes));
        let Some(trial) = self.try_all(vec![encoded], SLACK)?.pop() else { return Ok(()) };
        let does_harm = self.best.beats(&trial, GAIN_OF_CROSSES_OR_SETS);
        let is_encoded = self.consider(trial, CLEAR_GAIN);
        if (!does_harm && self.cross(&codes)?) || is_encoded {
            self.offer(CLEAR_GAIN, |config| {
                config.hidden.extend(codes.iter().map(|&at| at as usize))
            })?;
        }
        Ok(())
    }
}

/// Whether the targets are alike enough for vector leaves. One of far larger variance would decide
/// every split, and would dominate the score too, which would hide the harm.
fn may_use_vector_leaves(validator: &Validator<'_>) -> Result<bool, TaskError> {
    const MOST_UNLIKE_VARIANCES: f64 = 10.0;
    let (task, ranks) = (validator.task, validator.task.ranks);
    let labels = task.dataset.targets().labels();
    if labels.ncols() == 1 || task.objective == Objective::Logistic {
        return Ok(true);
    }
    let (mut least, mut most) = (f64::INFINITY, 0.0_f64);
    for column in labels.columns() {
        let labels = || column.iter().map(|&label| f64::from(label));
        let mean = ranks.sum(labels())? / task.rows() as f64;
        let variance = ranks.sum(labels().map(|label| (label - mean).powi(2)))?;
        (least, most) = (least.min(variance), most.max(variance));
    }
    Ok(most <= MOST_UNLIKE_VARIANCES * least)
}

/// The position in [`SIZES`] of the first trial's.
fn first_size(rows: usize, outputs: usize) -> usize {
    /// Among so many classes, a large tree has leaves with a row or two of each.
    const MANY_OUTPUTS: usize = 200;
    if outputs >= MANY_OUTPUTS && rows < 50 * outputs {
        1
    } else if rows < FEW_ROWS {
        2
    } else {
        3
    }
}
