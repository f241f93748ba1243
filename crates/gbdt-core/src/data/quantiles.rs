//! From one column's sampled values to its cuts.

use super::{Bin, FeatureCuts, MAX_BINS};

/// A column's distinct values, ascending, each with its count in the sample.
pub(super) struct Counts {
    values: Vec<(f32, u64)>,
    missing: u64,
    /// Whether any row lacks a value, sampled or not.
    any_missing: bool,
    /// Whether `values` and `any_missing` are those of all rows.
    pub(super) is_complete: bool,
}

impl Counts {
    /// Counts `stored`, and `absent` for each of the `rows` beyond them.
    pub(super) fn new(stored: &[f32], rows: u64, absent: f32) -> Self {
        let present = stored.iter().filter(|value| !value.is_nan());
        let mut keys = Vec::with_capacity(stored.len());
        keys.extend(present.map(|value| ordered((value + 0.0).to_bits() as i32)));
        // Comparisons are the quicker on short lists, and on those that mostly repeat.
        if keys.len() > 4 * repeats(&keys) + 1000 {
            radsort::sort(&mut keys);
        } else {
            keys.sort_unstable();
        }
        let run = |run: &[i32]| (f32::from_bits(ordered(run[0]) as u32), run.len() as u64);
        let missing = (stored.len() - keys.len()) as u64;
        let mut values = Vec::with_capacity(keys.len() - repeats(&keys));
        values.extend(keys.chunk_by(|a, b| a == b).map(run));
        let mut counts = Self { values, missing, any_missing: missing > 0, is_complete: false };
        if rows > stored.len() as u64 {
            counts.add(absent, rows - stored.len() as u64);
        }
        counts
    }

    pub(super) fn distinct(&self) -> usize {
        self.values.len()
    }

    /// How many of `max_bins` a numeric column of `total_rows` rows can use. One that is nearly
    /// constant and otherwise continuous gets few, or each of its bins would hold a row or two.
    pub(super) fn useful_bins(&self, max_bins: usize, total_rows: u64) -> usize {
        let present: u64 = self.values.iter().map(|(_, count)| count).sum();
        let rare = present - self.values.iter().map(|&(_, count)| count).max().unwrap_or(0);
        let values_repeat = rare >= 2 * self.values.len() as u64;
        let share = rare as f64 / (present + self.missing).max(1) as f64;
        let useful = (16.0 * share * max_bins as f64).max((share * total_rows as f64).sqrt() / 2.0);
        if values_repeat { max_bins } else { (useful as usize).max(15).min(max_bins) }
    }

    fn add(&mut self, value: f32, count: u64) {
        if value.is_nan() {
            self.missing += count;
            self.any_missing = true;
            return;
        }
        match self.values.binary_search_by(|(known, _)| known.total_cmp(&value)) {
            Ok(at) => self.values[at].1 += count,
            Err(at) => self.values.insert(at, (value, count)),
        }
    }

    /// Gives a place to each value of `all` that the sample missed.
    pub(super) fn complete(&mut self, all: &Self) {
        let count = |value: f32| {
            let found = self.values.binary_search_by(|(known, _)| known.total_cmp(&value));
            found.map_or(0, |at| self.values[at].1)
        };
        self.values = all.values.iter().map(|&(value, _)| (value, count(value))).collect();
        (self.any_missing, self.is_complete) = (all.any_missing, true);
    }

    /// Cuts with at most `max_bins` bins beside the missing one.
    pub(super) fn into_cuts(mut self, categorical: bool, max_bins: usize) -> FeatureCuts {
        let rows = self.missing + self.values.iter().map(|(_, count)| count).sum::<u64>();
        let has_missing = self.any_missing || !self.is_complete || self.values.len() > MAX_BINS;
        let varies = self.values.len() + usize::from(self.any_missing) > 1;
        let mut bins = if !varies {
            Vec::new()
        } else if categorical {
            if self.values.len() > MAX_BINS {
                self.values.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
                self.values.truncate(MAX_BINS);
                self.values.sort_by(|a, b| a.0.total_cmp(&b.0));
            }
            self.values
        } else {
            merge_neighbours(self.values, max_bins)
        };
        if let Some((least, _)) = bins.first_mut().filter(|_| !categorical) {
            *least = f32::MIN;
        }
        let missing = rows - bins.iter().map(|(_, count)| count).sum::<u64>();
        let counts = [missing].into_iter().chain(bins.iter().map(|&(_, count)| count));
        let (common_bin, common) = counts.enumerate().max_by_key(|&(_, n)| n).unwrap_or_default();
        FeatureCuts {
            edges: bins.into_iter().map(|(edge, _)| edge).collect(),
            categorical,
            has_missing,
            common_bin: common_bin as Bin,
            common_share: common as f32 / rows.max(1) as f32,
        }
    }
}

/// How many keys equal the one before.
fn repeats(keys: &[i32]) -> usize {
    keys.array_windows().filter(|[a, b]| a == b).count()
}

/// Makes the bits of floats sort as integers; its own inverse.
fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

/// At most `max_bins` runs of values, each as its least value and its count. A value that would
/// fill a bin gets its own, and the others share the remaining bins evenly.
fn merge_neighbours(values: Vec<(f32, u64)>, max_bins: usize) -> Vec<(f32, u64)> {
    if values.len() <= max_bins {
        return values;
    }
    let rows: u64 = values.iter().map(|(_, count)| count).sum();
    let is_heavy = |count: u64| count * max_bins as u64 >= rows;
    let counts = values.iter().map(|&(_, count)| count);
    let mut heavy_left = counts.clone().filter(|&count| is_heavy(count)).count();
    let mut light_rows_left: u64 = counts.filter(|&count| !is_heavy(count)).sum();

    let mut bins: Vec<(f32, u64)> = Vec::with_capacity(max_bins);
    let mut target = 0;
    for (value, count) in values {
        let bins_left = max_bins - bins.len();
        let fits = |filled: u64| !is_heavy(count) && 2 * filled + count <= 2 * target;
        match bins.last_mut() {
            Some((_, filled)) if bins_left == 0 || fits(*filled) => *filled += count,
            _ => {
                bins.push((value, count));
                let light_bins = bins_left.saturating_sub(heavy_left).max(1) as u64;
                target = if is_heavy(count) { 0 } else { light_rows_left.div_ceil(light_bins) };
            }
        }
        if is_heavy(count) {
            heavy_left -= 1;
        } else {
            light_rows_left -= count;
        }
    }
    bins
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bin_sizes(values: &[f32], max_bins: usize) -> Vec<usize> {
        let cuts = Counts::new(values, values.len() as u64, 0.0).into_cuts(false, max_bins);
        let mut sizes = vec![0; cuts.bins()];
        values.iter().for_each(|&value| sizes[usize::from(cuts.bin(value))] += 1);
        sizes
    }

    #[test]
    fn bins_are_equally_full() {
        let values: Vec<f32> = (0..1000).map(|i| (i as f32 - 400.0).powi(3)).collect();
        assert_eq!(bin_sizes(&values, 4), [0, 250, 250, 250, 250]);
    }

    #[test]
    fn a_heavy_value_does_not_use_up_the_bins() {
        let values: Vec<f32> = (-900..=100).map(|i| i.max(0) as f32).chain([f32::NAN]).collect();
        assert_eq!(bin_sizes(&values, 5), [1, 901, 25, 25, 25, 25]);
    }

    #[test]
    fn both_zeros_are_one_value() {
        assert_eq!(bin_sizes(&[-0.0, 0.0, -1.0], 8), [0, 1, 2]);
    }
}
