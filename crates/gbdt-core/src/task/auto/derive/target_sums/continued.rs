//! The target encoding of a continued model.
//!
//! Invariant: a category that the model has keeps its numbers. New rows are trained on those. Rows
//! that went into them would see their own labels, so their fold's part is taken out first.

use super::{EncodedTargets, FOLDS, PRIOR_ROWS, TargetSums};
use crate::model::{Lookup, TargetEncoding};

/// One category of the rows, beside what the model has stored of it.
struct Category<'a> {
    /// The key and the place in the sums of each fold that has it.
    folds: &'a [(u64, usize)],
    sums: &'a [f64],
    /// Each target's mean, then the count.
    stored: Option<&'a [f32]>,
}

impl Category<'_> {
    fn total(&self, at: usize) -> f64 {
        self.folds.iter().map(|&(_, place)| self.sums[place + at]).sum()
    }

    fn rows(&self) -> f64 {
        self.total(0)
    }

    fn weight(&self) -> f64 {
        self.total(1)
    }

    fn excess(&self, target: usize) -> f64 {
        self.total(2 + target)
    }

    fn stored_rows(&self) -> f64 {
        self.stored.and_then(<[f32]>::last).map_or(0.0, |&rows| f64::from(rows))
    }

    /// A model stores no weights, so its rows are taken to have weighed as these do.
    fn stored_weight(&self) -> f64 {
        self.stored_rows() * self.weight() / self.rows()
    }

    fn stored_excess(&self, target: usize) -> f64 {
        let mean = self.stored.map_or(0.0, |stored| f64::from(stored[target]));
        mean * (self.stored_weight() + PRIOR_ROWS)
    }

    /// How far the rows' mean lies above the stored one.
    fn gap(&self, target: usize) -> f64 {
        self.excess(target) / self.weight() - self.stored_excess(target) / self.stored_weight()
    }

    fn lesser_weight(&self) -> f64 {
        self.weight().min(self.stored_weight())
    }

    /// The weighted squares of the folds' means about the category's.
    fn squares_between_folds(&self, target: usize) -> f64 {
        let mean = self.excess(target) / self.weight();
        let square = |&(_, place): &(u64, usize)| {
            let weight = self.sums[place + 1];
            weight * (self.sums[place + 2 + target] / weight - mean).powi(2)
        };
        self.folds.iter().map(square).sum()
    }
}

impl TargetSums {
    /// As [`finish`](Self::finish), for a model that has `stored` this statistic. It gains the
    /// categories that it lacks, but not a cross's pairs, which may be of categories that it has.
    pub(in super::super) fn continuing(
        &self,
        stored: &Lookup,
        all: &EncodedTargets<'_>,
    ) -> (TargetEncoding, Lookup) {
        let encoding = |table| TargetEncoding { sources: self.sources.clone(), table };
        let default = stored.default.clone();
        // On the very same rows, two trainings equal one of their joint length.
        let (TargetEncoding { table: own, .. }, by_fold) = self.finish(all, false);
        if (&own.keys, &own.values) == (&stored.keys, &stored.values) {
            return (encoding(stored.clone()), Lookup { default, ..by_fold });
        }
        drop((own, by_fold));

        let places = self.sorted_places();
        let categories = places.chunk_by(|a, b| a.0 / FOLDS == b.0 / FOLDS).map(|folds| {
            let found = stored.keys.binary_search(&(folds[0].0 / FOLDS)).ok();
            let stored = found.map(|at| &stored.values[at * stored.width..][..stored.width]);
            Category { folds, sums: &self.sums, stored }
        });
        let categories = Vec::from_iter(categories);
        let shared = Vec::from_iter(categories.iter().filter(|own| own.stored_rows() > 0.0));
        let shifts = Vec::from_iter((0..all.len()).map(|target| shift(&shared, target)));
        let has_same_rows = share_rows(&shared, &shifts);

        let mut by_fold =
            Lookup { width: stored.width, keys: Vec::new(), values: Vec::new(), default };
        let mut added = by_fold.clone();
        for category in &categories {
            let is_new = category.stored.is_none();
            if is_new && self.sources.len() > 1 {
                continue;
            }
            let (rows, weight) = match is_new {
                true => (category.rows(), category.weight()),
                false => (category.stored_rows(), category.stored_weight()),
            };
            let excess = |target: usize| match is_new {
                true => category.excess(target) - weight * shifts[target],
                false => category.stored_excess(target),
            };
            if is_new {
                added.keys.push(category.folds[0].0 / FOLDS);
                let means = (0..all.len()).map(|target| mean(excess(target), weight));
                added.values.extend(means.chain([rows as f32]));
            }
            // The share of these rows that went into the category's numbers.
            let counted = (rows / category.rows()).min(1.0);
            for &(key, place) in category.folds {
                if let Some(stored) = category.stored.filter(|_| !has_same_rows) {
                    by_fold.keys.push(key);
                    by_fold.values.extend(stored);
                } else if category.folds.len() > 1 || category.rows() < rows {
                    let own_weight = self.sums[place + 1];
                    let of_others = |target: usize| {
                        let own = self.sums[place + 2 + target] - own_weight * shifts[target];
                        mean(excess(target) - counted * own, weight - counted * own_weight)
                    };
                    by_fold.keys.push(key);
                    by_fold.values.extend((0..all.len()).map(of_others));
                    by_fold.values.push((rows - counted) as f32);
                }
            }
        }
        (encoding(merged(stored, &added)), by_fold)
    }
}

/// An overflow becomes 0 here, and the trainer then refuses the labels.
fn mean(excess: f64, weight: f64) -> f32 {
    Some((excess / (weight + PRIOR_ROWS)) as f32).filter(|mean| mean.is_finite()).unwrap_or(0.0)
}

/// The shift that aligns these rows' excesses with the stored ones, which had another mean.
fn shift(shared: &[&Category<'_>], target: usize) -> f64 {
    let weight: f64 = shared.iter().map(|own| own.lesser_weight()).sum();
    shared.iter().map(|own| own.lesser_weight() * own.gap(target) / weight).sum()
}

/// Whether the stored means may come from these rows, from some of them, or from them and others.
///
/// Means of `m` and of `n` rows, `m` being less, differ with a variance of `v/m - v/n` if the `m`
/// are among the `n`, and of `v/m + v/n` if they are not. So `v/m` tells the two apart.
fn share_rows(shared: &[&Category<'_>], shifts: &[f64]) -> bool {
    let (mut gaps, mut noise) = (0.0, 0.0);
    for (target, shift) in shifts.iter().enumerate() {
        for category in shared {
            gaps += category.lesser_weight() * (category.gap(target) - shift).powi(2);
            noise += category.squares_between_folds(target);
        }
    }
    let freedom: usize = shared.iter().map(|category| category.folds.len() - 1).sum();
    shared.len() < 2 || gaps / (shared.len() - 1) as f64 <= noise / freedom.max(1) as f64
}

fn merged(stored: &Lookup, added: &Lookup) -> Lookup {
    let entries = [stored, added].map(|own| own.keys.iter().zip(own.values.chunks(own.width)));
    let mut entries = Vec::from_iter(entries.into_iter().flatten());
    entries.sort_by_key(|&(key, _)| key);
    Lookup {
        width: stored.width,
        keys: entries.iter().map(|&(&key, _)| key).collect(),
        values: entries.iter().flat_map(|&(_, values)| values).copied().collect(),
        default: stored.default.clone(),
    }
}
