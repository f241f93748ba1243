//! Adds up the labels by category, apart for each fold of the rows.
//!
//! Invariant: no row's label has a part in the statistics that the row is trained with. Sums run in
//! row order, so they do not depend on batches or threads.

use std::cmp::Reverse;

use boskage_tensor_core::random::Key;
use foldhash::HashMap;
use ndarray::ArrayView2;

use crate::Objective;
use crate::model::{Lookup, Statistic};
use crate::task::Task;

pub(super) const FOLDS: u64 = 5;
/// A category's mean is drawn towards that of all rows as if by this many of them.
const PRIOR_ROWS: f64 = 3.0;
/// Each costs a feature for every statistic.
const MOST_GOALS: usize = 8;

/// Which fold each row is in. All rows of a group are in one.
pub(super) struct Folds {
    key: Key,
    group_ends: Option<Vec<usize>>,
}

impl Folds {
    pub(super) fn new(task: &Task<'_>, seed: u64) -> Self {
        let key = Key::new(seed).child(u64::from_le_bytes(*b"tallying"));
        Self { key, group_ends: task.dataset.targets().group_ends() }
    }

    pub(super) fn of(&self, row: usize) -> u8 {
        let unit =
            self.group_ends.as_ref().map_or(row, |ends| ends.partition_point(|&end| end <= row));
        self.key.below(unit as u64, FOLDS) as u8
    }
}

/// The key of a category within one fold.
pub(super) fn in_fold(key: u64, fold: u8) -> u64 {
    key * FOLDS + u64::from(fold)
}

/// What is averaged: each label column, or whether a row is of each of the commonest classes.
pub(super) struct Goals<'t> {
    labels: ArrayView2<'t, f32>,
    weights: Option<&'t [f32]>,
    /// Ascending.
    pub(super) classes: Option<Vec<usize>>,
    /// Each goal's mean over all rows.
    means: Vec<f64>,
    mean_weight: f64,
}

impl<'t> Goals<'t> {
    /// The mean of a censored time says little.
    pub(super) fn suit(task: &Task<'_>) -> bool {
        !matches!(task.objective, Objective::Cox | Objective::Aft { .. })
    }

    pub(super) fn new(task: &'t Task<'_>) -> Self {
        let (labels, weights) = (task.dataset.targets().labels(), task.dataset.targets().weights());
        let classes = if let Objective::Softmax { classes } = task.objective {
            let mut rows = vec![0_usize; classes];
            labels
                .iter()
                .for_each(|&class| rows.get_mut(class as usize).into_iter().for_each(|n| *n += 1));
            let mut commonest = Vec::from_iter(0..classes);
            commonest.sort_by_key(|&class| Reverse(rows[class]));
            commonest.truncate(MOST_GOALS);
            commonest.sort_unstable();
            Some(commonest)
        } else {
            None
        };
        let count = classes.as_ref().map_or(labels.ncols().min(MOST_GOALS), Vec::len);
        let mut goals =
            Self { labels, weights, classes, means: vec![0.0; count], mean_weight: 1.0 };
        let rows = || 0..labels.nrows();
        let weight: f64 = rows().map(|row| goals.weight(row)).sum();
        let sum = |goal| rows().map(|row| goals.weight(row) * goals.excess(row, goal)).sum::<f64>();
        let means = (0..count).map(|goal| sum(goal) / weight).collect();
        goals.mean_weight = weight / rows().filter(|&row| goals.weight(row) > 0.0).count() as f64;
        Self { means, ..goals }
    }

    pub(super) fn len(&self) -> usize {
        self.means.len()
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| f64::from(weights[row]) / self.mean_weight)
    }

    /// How far a row lies above the mean.
    fn excess(&self, row: usize, goal: usize) -> f64 {
        let value = match &self.classes {
            Some(classes) => f64::from(self.labels[[row, 0]] == classes[goal] as f32),
            None => f64::from(self.labels[[row, goal]]),
        };
        value - self.means[goal]
    }
}

/// The sums for one feature or one cross.
pub(super) struct Tally {
    pub(super) sources: Vec<u32>,
    /// Where the sums of each category in each fold start.
    places: HashMap<u64, usize>,
    /// The rows, their weight, and then each goal's weighted excess.
    sums: Vec<f64>,
}

impl Tally {
    pub(super) fn new(sources: Vec<u32>) -> Self {
        Self { sources, places: HashMap::default(), sums: Vec::new() }
    }

    /// Takes in a row whose category and fold have this key.
    pub(super) fn add(&mut self, key: u64, row: usize, goals: &Goals<'_>) {
        let weight = goals.weight(row);
        if weight > 0.0 {
            let place = *self.places.entry(key).or_insert(self.sums.len());
            self.sums.resize(self.sums.len().max(place + 2 + goals.len()), 0.0);
            self.sums[place] += 1.0;
            self.sums[place + 1] += weight;
            (0..goals.len())
                .for_each(|goal| self.sums[place + 2 + goal] += weight * goals.excess(row, goal));
        }
    }

    /// The statistic of all rows, which a model keeps, and what the other folds make of each
    /// category in each fold, which it is trained on. Either gives each goal's mean, then the count.
    pub(super) fn finish(self, goals: usize) -> (Statistic, Lookup) {
        let mut places = Vec::from_iter(self.places);
        places.sort_unstable();
        let empty =
            Lookup { width: goals + 1, keys: Vec::new(), values: Vec::new(), default: Vec::new() };
        let (mut table, mut by_fold) = (empty.clone(), empty);
        for folds in places.chunk_by(|a, b| a.0 / FOLDS == b.0 / FOLDS) {
            let sum = |at: usize, left_out: Option<usize>| {
                let places =
                    folds.iter().map(|fold| fold.1).filter(|&place| Some(place) != left_out);
                places.map(|place| self.sums[place + at]).sum::<f64>()
            };
            let means = |left_out| {
                let weight = sum(1, left_out) + PRIOR_ROWS;
                let means = (0..goals).map(move |goal| (sum(2 + goal, left_out) / weight) as f32);
                // Labels that overflow here are the trainer's to refuse.
                means.map(|mean| if mean.is_finite() { mean } else { 0.0 })
            };
            let rows = sum(0, None) as f32;
            table.keys.push(folds[0].0 / FOLDS);
            table.values.extend(means(None).chain([rows]));
            // A category of one fold alone is unseen to it. Otherwise a row counts all but itself,
            // as a new row would; a count by fold would tell the trees which fold it is in.
            for &(key, place) in folds.iter().filter(|_| folds.len() > 1) {
                by_fold.keys.push(key);
                by_fold.values.extend(means(Some(place)).chain([rows - 1.0]));
            }
        }
        (Statistic { sources: self.sources, table }, by_fold)
    }
}
