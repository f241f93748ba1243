//! A column's distribution in a few numbers, and how far other values lie from it.

use boskage_tensor_core::calendar::format_timestamp;

use super::{Change, ColumnDrift};
use crate::{Field, Kind};

/// The percentiles of numbers that are kept. Neither extreme is, as it would be one row's value.
const PERCENTILES: [usize; 21] =
    [1, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90, 95, 99];
const MOST_CATEGORIES: usize = 24;

/// A column has drifted once this share of its cells has moved, if chance cannot explain that.
const LEAST_DISTANCE: f64 = 0.1;
/// Chance moves the Kolmogorov-Smirnov distance by this many times `sqrt(1/n + 1/m)` once in 8,000
/// columns, and a single share less often.
const CHANCE: f64 = 2.2;
/// The values beside one that fills most of a column must move further, as they are fewer.
const LEAST_DISTANCE_OF_THE_REST: f64 = 0.25;

/// The distribution of one training column, against which new data is compared. It holds no row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnSummary {
    /// The column's position among the model's inputs. The one after the last is the offset's.
    pub input: u32,
    /// How many rows were sampled.
    pub rows: u32,
    /// The share of them whose cell was missing.
    pub missing: f32,
    /// Ascending, and as the trees see them: percentiles, or the codes of the commonest categories.
    pub values: Vec<f32>,
    /// Of the cells that were not missing: the share below the first value, at it, between it and
    /// the next, and so on. For categories: the share of each value, and then of all others.
    pub shares: Vec<f32>,
    /// The share of new rows that are expected to hold a category that training never saw.
    pub unseen: f32,
}

impl ColumnSummary {
    /// From a sample of one input's encoded cells, of a training on `all_rows` rows.
    pub fn new(input: u32, field: &Field, cells: &[f32], all_rows: usize) -> Self {
        let present = sorted_present(cells);
        let mut runs = Vec::from_iter(present.chunk_by(|a, b| a == b));
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        let mut values = match (&field.kind, runs.first()) {
            (Kind::Timestamp { .. }, _) | (_, None) => Vec::new(),
            _ if field.is_free_text() => Vec::new(),
            (kind, _) if kind.is_categorical() => {
                runs.iter().take(MOST_CATEGORIES).map(|run| run[0]).collect()
            }
            (_, Some(commonest)) if 2 * commonest.len() >= present.len() => {
                let rest = Vec::from_iter(present.iter().copied().filter(|&v| v != commonest[0]));
                percentiles(&rest).chain([commonest[0]]).collect()
            }
            _ => percentiles(&present).collect(),
        };
        values.sort_unstable_by(f32::total_cmp);
        values.dedup();
        let unseen = match &field.kind {
            // Good and Turing's estimate, which a sample overstates: no more levels than there are
            // can have occurred just once.
            Kind::Category(levels) => {
                let singles = runs.iter().filter(|run| run.len() == 1).count();
                share(singles, cells.len()).min(share(levels.len(), all_rows))
            }
            _ => 0.0,
        };
        let counts = counts(&values, field, &present);
        Self {
            input,
            rows: cells.len() as u32,
            missing: share(cells.len() - present.len(), cells.len()) as f32,
            shares: counts.iter().map(|&count| share(count, present.len()) as f32).collect(),
            values,
            unseen: unseen as f32,
        }
    }

    /// Keeps only the share of missing cells, for a column whose values are expected to change.
    pub fn forget_values(&mut self, field: &Field) {
        let has_levels = matches!(field.kind, Kind::Category(_));
        (self.values, self.shares, self.unseen) = (Vec::new(), vec![1.0], has_levels.into());
    }

    pub(crate) fn suits(&self, field: &Field) -> bool {
        let bins_per_value = if field.kind.is_categorical() { 1 } else { 2 };
        self.shares.len() == bins_per_value * self.values.len() + 1
    }

    /// Whether half the cells are newly missing, or most numbers lie outside training's range.
    pub(super) fn is_far_from(&self, field: &Field, cells: &[f32]) -> bool {
        const MOST: f64 = 0.75;
        const FEWEST_VALUES: usize = 20;
        let missing = cells.iter().filter(|cell| cell.is_nan()).count();
        if share(missing, cells.len()) - f64::from(self.missing + self.unseen) >= 0.5 {
            return true;
        }
        let (Kind::Number, [low, .., high]) = (&field.kind, &self.values[..]) else { return false };
        let usual = self.dominant_bin().map_or(f32::NAN, |bin| self.values[bin / 2]);
        let others = cells.len() - missing - cells.iter().filter(|&&cell| cell == usual).count();
        let outside = cells.iter().filter(|&cell| cell < low || cell > high).count();
        others >= FEWEST_VALUES && share(outside, others) >= MOST
    }

    /// The bin of a number that fills half the column or more.
    fn dominant_bin(&self) -> Option<usize> {
        (1..self.shares.len()).step_by(2).find(|&bin| self.shares[bin] >= 0.5)
    }

    /// The largest change in these cells, of which the share `unseen` is NaN for a new category.
    pub(super) fn compare(&self, field: &Field, cells: &[f32], unseen: f64) -> ColumnDrift {
        let present = sorted_present(cells);
        let rows = f64::from(self.rows);
        let noise = (1.0 / rows + 1.0 / cells.len() as f64).sqrt();
        let before = f64::from(self.missing);
        let now = (share(cells.len() - present.len(), cells.len()) - unseen).max(0.0);
        // A share near 0 or 1 varies less by chance than one near a half.
        let of_share = |a: f64, b: f64| CHANCE * noise * ((a + b) * (2.0 - a - b)).sqrt();
        let expected = f64::from(self.unseen);
        let mut found = vec![
            ((now - before).abs(), of_share(before, now), Change::Missing { before, now }),
            (
                unseen - expected,
                of_share(expected, unseen),
                Change::NewCategories { share: unseen },
            ),
        ];
        if !self.values.is_empty() && !present.is_empty() {
            let counts = counts(&self.values, field, &present);
            let before = self.shares.iter().map(|&own| f64::from(own) * rows * (1.0 - before));
            let mut bins = Vec::from_iter(before.zip(counts.iter().map(|&count| count as f64)));
            if field.kind.is_categorical() {
                found.push(self.compare_categories(field, &bins));
            } else {
                found.push(self.compare_numbers(field, &bins, &present, None));
                if let Some(bin) = self.dominant_bin() {
                    let usual = self.values[bin / 2];
                    let rest = Vec::from_iter(present.iter().copied().filter(|&v| v != usual));
                    bins[bin] = (0.0, 0.0);
                    if !rest.is_empty() && self.values.len() > 1 {
                        let (distance, chance, change) =
                            self.compare_numbers(field, &bins, &rest, Some(usual));
                        found.push((distance, chance.max(LEAST_DISTANCE_OF_THE_REST), change));
                    }
                }
            }
        }
        let judged = found.into_iter().map(|(distance, chance, change)| ColumnDrift {
            column: field.name.clone(),
            has_drifted: distance > chance.max(LEAST_DISTANCE),
            distance,
            change,
        });
        judged.min_by(ColumnDrift::worst_first).expect("missing cells are always compared")
    }

    /// The Kolmogorov-Smirnov distance, and the most that chance explains.
    fn compare_numbers(
        &self,
        field: &Field,
        bins: &[Bin],
        sorted: &[f32],
        apart_from: Option<f32>,
    ) -> (f64, f64, Change) {
        let (totals, noise) = totals(bins);
        let (mut before, mut now, mut distance) = (0.0, 0.0, 0.0_f64);
        let mut median = None;
        for (at, bin) in bins.iter().enumerate() {
            before += bin.0 / totals.0;
            now += bin.1 / totals.1;
            distance = distance.max((now - before).abs());
            median = median.or((before >= 0.5).then_some(at / 2));
        }
        let at = median.unwrap_or(usize::MAX).min(self.values.len() - 1);
        let [before, now] =
            [self.values[at], sorted[sorted.len() / 2]].map(|own| number(field, own));
        let shares = |at: usize| (bins[2 * at + 1].0 / totals.0, bins[2 * at + 1].1 / totals.1);
        let (was, is) = shares(at);
        let change =
            match before == now && apart_from.is_none() && (is - was).abs() >= distance / 2.0 {
                true => Change::Value { value: now, before: was, now: is },
                false => Change::Numbers {
                    before,
                    now,
                    apart_from: apart_from.map(|own| number(field, own)),
                },
            };
        (distance, CHANCE * noise, change)
    }

    /// The total variation distance, and the most that chance explains.
    fn compare_categories(&self, field: &Field, bins: &[Bin]) -> (f64, f64, Change) {
        /// Half the mean absolute value of a standard normal, and five standard deviations of the distance.
        const BY_CHANCE: (f64, f64) = (0.4, 1.5);
        let (totals, noise) = totals(bins);
        let shares = Vec::from_iter(bins.iter().map(|bin| (bin.0 / totals.0, bin.1 / totals.1)));
        let gap = |at: usize| (shares[at].1 - shares[at].0).abs();
        let distance = (0..bins.len()).map(gap).sum::<f64>() / 2.0;
        let roots: f64 = shares.iter().map(|share| share.0.sqrt()).sum();
        let most = (0..bins.len()).max_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
        let category = self.values.get(most).map(|&code| field_value(field, code));
        let (before, now) = shares[most];
        let chance = (BY_CHANCE.0 * roots + BY_CHANCE.1) * noise;
        (distance, chance, Change::Categories { category, before, now })
    }
}

/// How many cells of training, and how many new ones, fall in one bin.
type Bin = (f64, f64);

/// The cells on each side, and the scale of the noise in a difference between their shares.
fn totals(bins: &[Bin]) -> (Bin, f64) {
    let totals = bins.iter().fold((0.0, 0.0), |sum: Bin, bin| (sum.0 + bin.0, sum.1 + bin.1));
    (totals, (1.0 / totals.0 + 1.0 / totals.1).sqrt())
}

fn share(count: usize, all: usize) -> f64 {
    count as f64 / all.max(1) as f64
}

fn sorted_present(cells: &[f32]) -> Vec<f32> {
    // Adding 0 makes -0 and 0 one value.
    let mut present = Vec::from_iter(cells.iter().filter(|v| !v.is_nan()).map(|v| v + 0.0));
    present.sort_unstable_by(f32::total_cmp);
    present
}

fn percentiles(sorted: &[f32]) -> impl Iterator<Item = f32> {
    let inner = if sorted.len() > 2 { &sorted[1..sorted.len() - 1] } else { sorted };
    PERCENTILES.iter().filter_map(move |percent| inner.get(inner.len() * percent / 100).copied())
}

/// The cells in each bin of [`ColumnSummary::shares`].
fn counts(values: &[f32], field: &Field, sorted: &[f32]) -> Vec<usize> {
    let mut counts = Vec::new();
    let mut rest = sorted;
    for &value in values {
        let below = rest.partition_point(|&cell| cell < value);
        let through = rest.partition_point(|&cell| cell <= value);
        counts.extend((!field.kind.is_categorical()).then_some(below));
        counts.push(through - below);
        rest = &rest[through..];
    }
    counts.push(sorted.len() - counts.iter().sum::<usize>());
    counts
}

/// The shortest decimal that an encoded number stands for.
fn number(field: &Field, encoded: f32) -> f64 {
    match field.only_rounds() {
        true => encoded.to_string().parse().unwrap_or(f64::NAN),
        false => field.coding.decode(encoded),
    }
}

/// An encoded cell as the user would write it. A missing one is empty.
pub fn field_value(field: &Field, encoded: f32) -> String {
    match (&field.kind, field.notation.word_of(encoded.into())) {
        _ if encoded.is_nan() => String::new(),
        (Kind::Category(levels), _) => levels.get(encoded as usize).unwrap_or_default().to_owned(),
        (_, Some(word)) => word.to_owned(),
        (&Kind::Timestamp { origin }, _) => {
            format_timestamp(f64::from(origin) + field.coding.decode(encoded))
        }
        _ => number(field, encoded).to_string(),
    }
}
