//! Tries a few configurations, one change at a time, and keeps each change that held-out rows favour.

use boskage_tensor_core::Kind;

use super::configuration::{CategoryMode, Configuration};
use super::schedule::{Schedule, is_large};
use super::validator::{Trial, Validator};
use crate::task::{Stage, TaskError};

/// The sizes of tree that are tried, in leaves.
const SIZES: [usize; 5] = [6, 16, 40, 100, 250];
/// No larger size is tried than leaves this many rows to a leaf.
const ROWS_TO_A_LEAF: usize = 30;
/// Rounds times rate, from which a trial has gone on gaining for long.
const LONG_DISTANCE: f64 = 15.0;
/// Each costs a trial.
const MOST_LEFT_OUT: usize = 3;

/// A change must lower the loss by this share, or it may be chance.
const CLEAR_GAIN: f64 = 0.002;
/// Crosses make a model larger and slower, and no other library can score it.
const GAIN_OF_CROSSES: f64 = 0.02;
/// Sets of many categories overfit more readily than their target encoding.
const GAIN_OF_SETS: f64 = 0.005;
/// Combinations of many-valued categories do not recur in fewer rows.
const FEWEST_ROWS_TO_CROSS: usize = 5000;
/// The most combinations that all crosses together may have, which bounds their memory.
pub(super) const MOST_COMBINATIONS: usize = 1 << 22;

/// A serial number must lower the loss by this share, because it still finds the rows next to a
/// held-out range.
const GAIN_OF_SERIAL_NUMBER: f64 = 0.02;
/// Smaller tables start from smaller trees.
const FEW_ROWS: usize = 3000;

/// The best trial, which ran at the quick schedule and rate.
pub(super) fn best(validator: &Validator<'_>, config: &Configuration) -> Result<Trial, TaskError> {
    let mut search = Search::start(validator, config)?;
    if search.best.is_defined() {
        search.leave_out_noise()?;
        search.cross_or_split()?;
        search.resize()?;
    }
    Ok(search.best)
}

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

/// The position in [`SIZES`] of the first trial's.
fn first_size(rows: usize) -> usize {
    if rows < FEW_ROWS { 1 } else { 2 }
}

struct Search<'a> {
    validator: &'a Validator<'a>,
    schedule: Schedule,
    best: Trial,
}

impl<'a> Search<'a> {
    fn start(validator: &'a Validator<'a>, config: &Configuration) -> Result<Self, TaskError> {
        let rows = validator.task.rows();
        let (schedule, rate) = Schedule::quick(&config.params, validator.plan, rows);
        let mut params = config.params.suited_to(rows).with_rate(rate);
        if params.may_choose_size() {
            params = params.with_leaves(SIZES[first_size(rows)]);
        }
        let first = Configuration { params, ..config.clone() };
        Ok(Self { best: validator.try_out(first, schedule, Stage::Choosing)?, validator, schedule })
    }

    /// Makes the change if it lowers the loss by the share `gain`, and says whether it did.
    fn offer(
        &mut self,
        gain: f64,
        change: impl FnOnce(&mut Configuration),
    ) -> Result<bool, TaskError> {
        let mut config = self.best.config.clone();
        change(&mut config);
        let trial = self.validator.try_out(config, self.schedule, Stage::Choosing)?;
        let is_better = trial.beats(&self.best, gain);
        if is_better {
            self.best = trial;
        }
        Ok(is_better)
    }

    /// The more categories a feature has, the likelier it is to be only noise. One must stay.
    fn leave_out_noise(&mut self) -> Result<(), TaskError> {
        let Configuration { params, schema, many_valued, .. } = &self.best.config;
        let most = if params.may_drop_features() { MOST_LEFT_OUT } else { 0 };
        for at in 0..most.min(many_valued.len()).min(schema.len() - 1) {
            if !self.offer(CLEAR_GAIN, |config| config.many_valued[at].1 = CategoryMode::Ignored)? {
                break;
            }
        }
        Ok(())
    }

    /// A category that matters only together with another feature has no telling mean. Crosses
    /// find it where the other is a category too, and sets wherever it is.
    fn cross_or_split(&mut self) -> Result<(), TaskError> {
        if self.best.config.features(CategoryMode::TargetEncoded).next().is_none() {
            return Ok(());
        }
        let crosses = self.promising_crosses();
        if !crosses.is_empty() && self.offer(GAIN_OF_CROSSES, |config| config.crosses = crosses)? {
            return Ok(());
        }
        self.offer(GAIN_OF_SETS, |config| {
            let encoded = config
                .many_valued
                .iter_mut()
                .filter(|(_, mode)| *mode == CategoryMode::TargetEncoded);
            encoded.for_each(|(_, mode)| *mode = CategoryMode::Sets);
        })?;
        Ok(())
    }

    /// The pairs of the categorical features that the trees use most, one at least many-valued.
    fn promising_crosses(&self) -> Vec<[usize; 2]> {
        let (config, rows) = (&self.best.config, self.validator.task.rows());
        let (importance, fields) = (self.best.model().importance(), config.schema.fields());
        let is_used =
            |&at: &usize| fields[at].kind.is_categorical() && importance[at].total_gain > 0.0;
        let mut used = Vec::from_iter((0..fields.len()).filter(is_used));
        used.sort_by(|&a, &b| importance[b].total_gain.total_cmp(&importance[a].total_gain));

        let many = Vec::from_iter(config.features(CategoryMode::TargetEncoded));
        let pairs = (1..used.len()).flat_map(|later| (0..later).map(move |at| [at, later]));
        let pairs = pairs.map(|[a, b]| [used[a].min(used[b]), used[a].max(used[b])]);
        let levels = |at: usize| {
            if let Kind::Category(levels) = &fields[at].kind { levels.len() } else { rows }
        };
        let mut combinations = 0;
        let fits = |&[a, b]: &[usize; 2]| {
            combinations += rows.min(levels(a).saturating_mul(levels(b)));
            rows >= FEWEST_ROWS_TO_CROSS && combinations <= MOST_COMBINATIONS
        };
        let pairs = pairs.filter(|pair| pair.iter().any(|feature| many.contains(feature)));
        pairs.take_while(fits).take(config.params.settings.max_crosses).collect()
    }

    /// Walks from the first size for as long as that pays. Trees that went on gaining for long
    /// can only be too small.
    fn resize(&mut self) -> Result<(), TaskError> {
        if !self.best.config.params.may_choose_size() {
            return Ok(());
        }
        let rows = self.validator.task.rows();
        let start = first_size(rows);
        let rate = self.best.config.params.settings.learning_rate;
        let larger = SIZES[start + 1..].iter().filter(|&&leaves| leaves * ROWS_TO_A_LEAF <= rows);
        let larger = Vec::from_iter(larger);
        let smaller = Vec::from_iter(SIZES[..start].iter().rev());
        let is_long = self.best.rounds as f64 * rate > LONG_DISTANCE;
        let ways = match (is_long, is_large(rows)) {
            (true, _) if !larger.is_empty() => vec![larger],
            (_, true) => vec![smaller],
            (_, false) => vec![smaller, larger],
        };
        for way in ways {
            let before = self.best.loss;
            for &leaves in way {
                if !self
                    .offer(CLEAR_GAIN, |config| config.params = config.params.with_leaves(leaves))?
                {
                    break;
                }
            }
            if self.best.loss < before {
                break;
            }
        }
        Ok(())
    }
}
