//! The sums behind a target encoding: the labels by category, apart for each fold of the rows.
//!
//! Invariant: no row's label has a part in the statistics that the row is trained with. Every term is
//! rounded to a [`Grid`] on which sums are exact, so they do not depend on batches or ranks.

mod continued;

use std::cmp::Reverse;

use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::random::Key;
use foldhash::HashMap;

use crate::model::{Lookup, TargetEncoding};
use crate::task::Task;
use crate::{Objective, Result, Targets};

pub(crate) const FOLDS: u64 = 5;
/// A category's mean is drawn towards that of all rows as if by this many of them.
const PRIOR_ROWS: f64 = 3.0;
/// Each costs a feature for every statistic.
pub(crate) const MOST_TARGETS: usize = 8;
/// With this many training rows whose category is missing or new to their fold, the trees can learn
/// what an unseen category means.
const ENOUGH_UNSEEN_ROWS: f64 = 20.0;

/// Under a memory limit, no more entries are summed in one pass, unless one encoding has more.
pub(crate) const ENTRIES_TOGETHER: usize = 1 << 18;

/// The most entries, each a category in a fold, that an encoding of so many categories has.
pub(crate) fn entries(categories: usize, rows: usize) -> usize {
    rows.min(categories.saturating_mul(FOLDS as usize))
}

/// Which fold each row is in. All rows of a group are in one.
pub(super) struct Folds {
    key: Key,
    group_ends: Option<Vec<usize>>,
    /// The rows, or the groups, of the earlier ranks.
    first: usize,
}

impl Folds {
    pub(super) fn new(task: &Task<'_>, seed: u64) -> Result<Self> {
        let key = Key::new(seed).child(u64::from_le_bytes(*b"tallying"));
        let first = task.group_span()?.unwrap_or(task.span).first;
        Ok(Self { key, group_ends: task.dataset.targets().group_ends(), first })
    }

    pub(super) fn of_rows(&self, first: usize, rows: usize) -> Vec<u8> {
        (first..first + rows).map(|row| self.of(row)).collect()
    }

    pub(super) fn of(&self, row: usize) -> u8 {
        self.among(row, FOLDS) as u8
    }

    /// A row's fold where there are so many.
    pub(super) fn among(&self, row: usize, folds: u64) -> u64 {
        let unit =
            self.group_ends.as_ref().map_or(row, |ends| ends.partition_point(|&end| end <= row));
        self.key.below((self.first + unit) as u64, folds)
    }
}

/// The key of a category within one fold.
pub(super) fn in_fold(key: u64, fold: u8) -> u64 {
    key * FOLDS + u64::from(fold)
}

/// What is averaged: each label column, or whether a row is of each of the commonest classes.
pub(crate) struct EncodedTargets<'t> {
    rows: &'t Targets<'t>,
    weights: Option<&'t [f32]>,
    /// Ascending.
    pub(super) classes: Option<Vec<usize>>,
    /// Each target's mean over all rows.
    means: Vec<f64>,
    mean_weight: f64,
    weighted_rows: usize,
}

impl<'t> EncodedTargets<'t> {
    /// Whether the task can be target-encoded. The mean of censored times would be meaningless.
    pub(crate) fn suit(task: &Task<'_>) -> bool {
        !matches!(task.objective, Objective::Cox | Objective::Aft { .. })
    }

    pub(super) fn new(task: &'t Task<'_>) -> Result<Self> {
        Self::at_most(task, MOST_TARGETS)
    }

    /// How many targets there are, of at most this many.
    pub(crate) fn count(task: &Task<'_>, most: usize) -> usize {
        match task.objective {
            Objective::Softmax { classes } => classes.min(most),
            _ => task.dataset.targets().labels().ncols().min(most),
        }
    }

    pub(super) fn at_most(task: &'t Task<'_>, most: usize) -> Result<Self> {
        let all = task.dataset.targets();
        let classes = match task.objective {
            Objective::Softmax { classes } => Some(commonest_classes(task, classes, most)?),
            _ => None,
        };
        let count = Self::count(task, most);
        // With these means and this weight, the methods below give plain labels and weights.
        let plain = Self {
            rows: all,
            weights: all.weights(),
            classes,
            means: vec![0.0; count],
            mean_weight: 1.0,
            weighted_rows: 0,
        };
        let (rows, ranks) = (|| 0..task.own_rows(), task.ranks);
        let weight = ranks.sum(rows().map(|row| plain.weight(row)))?;
        let weighted_rows = ranks.count(rows().filter(|&row| plain.weight(row) > 0.0).count())?;
        let sum = |at| ranks.sum(rows().map(|row| plain.weight(row) * plain.excess(row, at)));
        let means = (0..count).map(|target| Ok(sum(target)? / weight)).collect::<Result<_>>()?;
        Ok(Self { means, mean_weight: weight / weighted_rows as f64, weighted_rows, ..plain })
    }

    pub(super) fn len(&self) -> usize {
        self.means.len()
    }

    /// The class or the label column that a target is, unless it is the only one.
    pub(super) fn name(&self, target: usize, task: &Task<'_>) -> Option<String> {
        match (&self.classes, task.classes()) {
            (Some(classes), Some(names)) => Some(names[classes[target]].clone()),
            _ if self.len() == 1 => None,
            _ => Some(task.columns().labels.get(target).cloned().unwrap_or(target.to_string())),
        }
    }

    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| f64::from(weights[row]) / self.mean_weight)
    }

    /// How far a row lies above the mean.
    pub(super) fn excess(&self, row: usize, target: usize) -> f64 {
        let value = match &self.classes {
            Some(classes) => f64::from(self.rows.labels()[[row, 0]] == classes[target] as f32),
            None => self.rows.exact_label(row, target),
        };
        value - self.means[target]
    }
}

/// Ascending.
fn commonest_classes(task: &Task<'_>, classes: usize, most: usize) -> Result<Vec<usize>> {
    let mut rows = vec![0_usize; classes];
    for &class in task.dataset.targets().labels() {
        if let Some(count) = rows.get_mut(class as usize) {
            *count += 1;
        }
    }
    task.ranks.add_counts(&mut rows)?;
    let mut commonest = Vec::from_iter(0..classes);
    commonest.sort_by_key(|&class| Reverse(rows[class]));
    commonest.truncate(most);
    commonest.sort_unstable();
    Ok(commonest)
}

/// Quantizes terms to multiples of a power of two, chosen so that any sum of them is exact.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// Adding this rounds a term to the grid.
    anchor: f64,
}

impl Grid {
    /// The grid of the weights, and then that of each target's weighted excess.
    pub(super) fn of_targets(targets: &EncodedTargets<'_>, task: &Task<'_>) -> Result<Vec<Self>> {
        let mut grids = vec![Self::for_sum(targets.weighted_rows as f64)];
        for target in 0..targets.len() {
            let size = |row| targets.weight(row) * targets.excess(row, target).abs();
            grids.push(Self::for_sum(task.ranks.sum((0..task.own_rows()).map(size))?));
        }
        Ok(grids)
    }

    /// For terms whose magnitudes have this sum, which is then under 2^51 steps.
    fn for_sum(sum: f64) -> Self {
        let power_of_two = f64::from_bits(sum.to_bits() & f64::INFINITY.to_bits());
        Self { anchor: 6.0 * power_of_two }
    }

    fn round(self, term: f64) -> f64 {
        (term + self.anchor) - self.anchor
    }

    fn step(self) -> f64 {
        self.anchor.next_up() - self.anchor
    }
}

/// The sums for one feature or one cross.
pub(super) struct TargetSums {
    pub(super) sources: Vec<u32>,
    /// Where the sums of each category in each fold start.
    places: HashMap<u64, usize>,
    /// The rows, their weight, and then each target's weighted excess.
    sums: Vec<f64>,
}

impl TargetSums {
    pub(super) fn new(sources: Vec<u32>) -> Self {
        Self { sources, places: HashMap::default(), sums: Vec::new() }
    }

    /// Takes in a row whose category and fold have this key.
    pub(super) fn add(
        &mut self,
        key: u64,
        row: usize,
        targets: &EncodedTargets<'_>,
        grids: &[Grid],
    ) {
        let weight = targets.weight(row);
        if weight > 0.0 {
            let sums = self.entry(key, 2 + targets.len());
            sums[0] += 1.0;
            sums[1] += grids[0].round(weight).max(grids[0].step());
            for (target, (sum, grid)) in sums[2..].iter_mut().zip(&grids[1..]).enumerate() {
                *sum += grid.round(weight * targets.excess(row, target));
            }
        }
    }

    #[inline]
    fn entry(&mut self, key: u64, width: usize) -> &mut [f64] {
        let place = *self.places.entry(key).or_insert(self.sums.len());
        self.sums.resize(self.sums.len().max(place + width), 0.0);
        &mut self.sums[place..place + width]
    }

    /// Adds up the sums of all ranks. Each rank adds some of the keys, and then shares its totals.
    pub(super) fn join(&mut self, targets: usize, ranks: Ranks<'_>) -> Result<()> {
        if ranks.is_alone() {
            return Ok(());
        }
        let width = 2 + targets;
        let mut parts = vec![Vec::new(); ranks.ranks()];
        for entry in self.take_words(width).chunks(1 + width) {
            parts[ranks.owner(entry[0])].extend_from_slice(entry);
        }
        self.add_words(&ranks.exchange(parts)?.concat(), width);
        let all = ranks.gather(&self.take_words(width))?;
        self.add_words(&all, width);
        Ok(())
    }

    /// Empties the sums into a list of words: each key, and then the bits of its sums.
    fn take_words(&mut self, width: usize) -> Vec<u64> {
        let sums = std::mem::take(&mut self.sums);
        let bits = |place: usize| sums[place..place + width].iter().map(|sum| sum.to_bits());
        self.places.drain().flat_map(|(key, place)| [key].into_iter().chain(bits(place))).collect()
    }

    fn add_words(&mut self, words: &[u64], width: usize) {
        for entry in words.chunks(1 + width) {
            let sums = self.entry(entry[0], width).iter_mut().zip(&entry[1..]);
            sums.for_each(|(sum, &bits)| *sum += f64::from_bits(bits));
        }
    }

    /// The encoding from all rows, which the model keeps, and the out-of-fold encodings, which it
    /// is trained on. Both give each target's mean and then the count.
    ///
    /// An unseen category has the mean of all rows and a count of 0. Trees that hardly met one would
    /// take that for an extreme, so `with_bulk` it then gets the values of a typical row instead.
    pub(super) fn finish(
        &self,
        all: &EncodedTargets<'_>,
        with_bulk: bool,
    ) -> (TargetEncoding, Lookup) {
        let targets = all.len();
        let mut unseen_rows = all.weighted_rows as f64;
        let places = self.sorted_places();
        let mut table = Lookup {
            width: targets + 1,
            keys: Vec::new(),
            values: Vec::new(),
            default: Vec::new(),
        };
        let mut by_fold = table.clone();
        for folds in places.chunk_by(|a, b| a.0 / FOLDS == b.0 / FOLDS) {
            let sum = |at: usize, left_out: Option<usize>| {
                let places =
                    folds.iter().map(|fold| fold.1).filter(|&place| Some(place) != left_out);
                places.map(|place| self.sums[place + at]).sum::<f64>()
            };
            let means = |left_out| {
                let weight = sum(1, left_out) + PRIOR_ROWS;
                let means =
                    (0..targets).map(move |target| (sum(2 + target, left_out) / weight) as f32);
                // Labels that overflow here are the trainer's to refuse.
                means.map(|mean| if mean.is_finite() { mean } else { 0.0 })
            };
            let rows = sum(0, None) as f32;
            table.keys.push(folds[0].0 / FOLDS);
            table.values.extend(means(None).chain([rows]));
            // A category of one fold alone is unseen to it. Otherwise a row counts all but itself,
            // as a new row would; a count by fold would tell the trees which fold it is in.
            for &(key, place) in folds.iter().filter(|_| folds.len() > 1) {
                unseen_rows -= self.sums[place];
                by_fold.keys.push(key);
                by_fold.values.extend(means(Some(place)).chain([rows - 1.0]));
            }
        }
        if with_bulk && unseen_rows < ENOUGH_UNSEEN_ROWS {
            table.default = medians_over_rows(&table);
            by_fold.default.clone_from(&table.default);
        }
        (TargetEncoding { sources: self.sources.clone(), table }, by_fold)
    }

    /// The key and the place of each category in each fold, ascending.
    fn sorted_places(&self) -> Vec<(u64, usize)> {
        let mut places = Vec::from_iter(self.places.iter().map(|(&key, &place)| (key, place)));
        places.sort_unstable();
        places
    }
}

/// Each number's median over the rows, which the last number counts. Empty if there are none.
fn medians_over_rows(table: &Lookup) -> Vec<f32> {
    let rows_of = |category: &[f32]| f64::from(category[table.width - 1]);
    let mut categories = Vec::from_iter(table.values.chunks(table.width));
    let half = categories.iter().map(|category| rows_of(category)).sum::<f64>() / 2.0;
    let median = |at: usize| {
        categories.sort_by(|a, b| a[at].total_cmp(&b[at]));
        let mut rows = 0.0;
        for category in &categories {
            rows += rows_of(category);
            if rows >= half {
                return Some(category[at]);
            }
        }
        None
    };
    (0..table.width).map_while(median).collect()
}
