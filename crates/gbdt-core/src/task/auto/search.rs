//! Tries a few recipes, one change at a time, and keeps each change that held-out rows favour.

use boskage_tensor_core::Kind;

use super::judge::{Judge, Trial};
use super::pace::{Pace, is_large};
use super::recipe::{Recipe, Seen};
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
/// Combinations of many-valued categories do not recur in fewer rows.
const FEWEST_ROWS_TO_CROSS: usize = 5000;
/// The most combinations that all crosses together may have, which bounds their memory.
pub(super) const MOST_COMBINATIONS: usize = 1 << 22;

/// The best trial, which ran at the quick pace and rate.
pub(super) fn best(judge: &Judge<'_>, recipe: &Recipe) -> Result<Trial, TaskError> {
    let rows = judge.task.rows();
    let (pace, rate) = Pace::quick(&recipe.params, rows);
    let size = if rows < 3000 { 1 } else { 2 };
    let mut first =
        Recipe { params: recipe.params.suited_to(rows).with_rate(rate), ..recipe.clone() };
    if first.params.may_choose_size() {
        first.params = first.params.with_leaves(SIZES[size]);
    }
    let mut search = Search { best: judge.try_out(first, pace, Stage::Choosing)?, judge, pace };
    if search.best.is_defined() {
        search.leave_out_noise()?;
        search.cross_or_split()?;
        search.resize(size, rate)?;
    }
    Ok(search.best)
}

struct Search<'a> {
    judge: &'a Judge<'a>,
    pace: Pace,
    best: Trial,
}

impl Search<'_> {
    /// Makes the change if it lowers the loss by the share `gain`, and says whether it did.
    fn offer(&mut self, gain: f64, change: impl FnOnce(&mut Recipe)) -> Result<bool, TaskError> {
        let mut recipe = self.best.recipe.clone();
        change(&mut recipe);
        let trial = self.judge.try_out(recipe, self.pace, Stage::Choosing)?;
        let is_better = trial.loss < self.best.loss - gain * self.best.loss.abs();
        if is_better {
            self.best = trial;
        }
        Ok(is_better)
    }

    /// The more categories a feature has, the likelier it is to be only noise. One must stay.
    fn leave_out_noise(&mut self) -> Result<(), TaskError> {
        let Recipe { params, schema, many_valued, .. } = &self.best.recipe;
        let most = if params.may_drop_features() { MOST_LEFT_OUT } else { 0 };
        for at in 0..most.min(many_valued.len()).min(schema.len() - 1) {
            if !self.offer(CLEAR_GAIN, |recipe| recipe.many_valued[at].1 = Seen::Never)? {
                break;
            }
        }
        Ok(())
    }

    /// A category that matters only together with another feature has no telling mean. Crosses
    /// find it where the other is a category too, and sets wherever it is.
    fn cross_or_split(&mut self) -> Result<(), TaskError> {
        if self.best.recipe.features(Seen::AsStatistics).next().is_none() {
            return Ok(());
        }
        let crosses = self.promising_crosses();
        if !crosses.is_empty() && self.offer(GAIN_OF_CROSSES, |recipe| recipe.crosses = crosses)? {
            return Ok(());
        }
        self.offer(GAIN_OF_CROSSES / 4.0, |recipe| {
            let encoded =
                recipe.many_valued.iter_mut().filter(|(_, seen)| *seen == Seen::AsStatistics);
            encoded.for_each(|(_, seen)| *seen = Seen::AsSets);
        })?;
        Ok(())
    }

    /// The pairs of the categorical features that the trees use most, one at least many-valued.
    fn promising_crosses(&self) -> Vec<[usize; 2]> {
        let (recipe, rows) = (&self.best.recipe, self.judge.task.rows());
        let (importance, fields) = (self.best.model().importance(), recipe.schema.fields());
        let is_used =
            |&at: &usize| fields[at].kind.is_categorical() && importance[at].total_gain > 0.0;
        let mut used = Vec::from_iter((0..fields.len()).filter(is_used));
        used.sort_by(|&a, &b| importance[b].total_gain.total_cmp(&importance[a].total_gain));

        let many = Vec::from_iter(recipe.features(Seen::AsStatistics));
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
        pairs.take_while(fits).take(recipe.params.settings.max_crosses).collect()
    }

    /// Walks from the size at `start` for as long as that pays. Trees that went on gaining for long
    /// can only be too small.
    fn resize(&mut self, start: usize, rate: f64) -> Result<(), TaskError> {
        if !self.best.recipe.params.may_choose_size() {
            return Ok(());
        }
        let rows = self.judge.task.rows();
        let larger = SIZES[start + 1..].iter().filter(|&&leaves| leaves * ROWS_TO_A_LEAF <= rows);
        let (larger, smaller) =
            (Vec::from_iter(larger), Vec::from_iter(SIZES[..start].iter().rev()));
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
                    .offer(CLEAR_GAIN, |recipe| recipe.params = recipe.params.with_leaves(leaves))?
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
