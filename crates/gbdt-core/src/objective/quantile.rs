//! Exact weighted quantiles of groups of values that are spread over the ranks.
//!
//! A quantile's bits are found a few at a time, from integer tallies of the values that still
//! match. Only tallies pass between ranks, and the result depends on no order of arrival.

use boskage_tensor_core::{Collective, ExactSum};
use rayon::prelude::*;

use crate::Result;

/// Rows to a task.
const CHUNK: usize = 1 << 14;

/// The rows of a job with their weights, ready to have quantiles taken of them.
pub(crate) struct Quantiles<'a> {
    rows: usize,
    total_rows: u64,
    /// The weights as integers; without them each row has a mass of 1.
    masses: Option<Vec<i64>>,
    collective: &'a dyn Collective,
}

/// A value that may yet be the answer to a search.
#[derive(Clone, Copy)]
struct Contender {
    search: u32,
    key: u32,
    mass: i64,
}

/// Looks for the value at which the running mass of a group reaches `wanted`.
#[derive(Clone, Copy)]
struct Search {
    /// The leading bits of its key.
    found: u32,
    /// Counted from the least value with those bits.
    wanted: i64,
}

impl<'a> Quantiles<'a> {
    pub(crate) fn new(
        rows: usize,
        total_rows: u64,
        weights: Option<&[f32]>,
        collective: &'a dyn Collective,
    ) -> Result<Self> {
        let masses = weights.map(|weights| masses(weights, collective)).transpose()?;
        Ok(Self { rows, total_rows, masses, collective })
    }

    /// The value that minimises each group's pinball loss, midway if a whole interval does, or 0
    /// for a group with no weight. `item` gives a row's group and value.
    pub(crate) fn by_group(
        &self,
        alpha: f32,
        groups: usize,
        item: impl Fn(usize) -> (usize, f32) + Sync,
    ) -> Result<Vec<f32>> {
        // Small groups take fewer bits at a time, so that tallies never outgrow the rows.
        let bits = if self.total_rows >= 256 * groups as u64 { 8 } else { 2 };
        let (digits, mut shift) = (1 << bits, 32 - bits);
        let contender = |row: usize| {
            let ((group, value), masses) = (item(row), self.masses.as_ref());
            Contender {
                search: group as u32,
                key: key_of(value),
                mass: masses.map_or(1, |m| m[row]),
            }
        };

        // Each group has two searches, for the ends of the interval. They share the first tally.
        let tallies = self.tally(self.rows, contender, groups, shift, digits)?;
        let mut searches = Vec::with_capacity(2 * groups);
        for tally in tallies.chunks(digits) {
            let total: i64 = tally.iter().sum();
            let share = f64::from(alpha) * total as f64;
            for wanted in [share.ceil() as i64, share as i64 + 1] {
                searches.push(Search { found: 0, wanted: wanted.max(1).min(total) }.narrow(tally));
            }
        }
        let matching = |chunk: usize| {
            let mut kept = Vec::new();
            for row in (chunk * CHUNK..self.rows.min((chunk + 1) * CHUNK)).map(contender) {
                for search in [2 * row.search, 2 * row.search + 1] {
                    if searches[search as usize].found == row.key >> shift {
                        kept.push(Contender { search, ..row });
                    }
                }
            }
            kept
        };
        let chunks: Vec<_> = (0..self.rows.div_ceil(CHUNK)).into_par_iter().map(matching).collect();
        let mut left = chunks.concat();

        while shift > 0 {
            shift -= bits;
            let tallies = self.tally(left.len(), |at| left[at], searches.len(), shift, digits)?;
            for (search, tally) in searches.iter_mut().zip(tallies.chunks(digits)) {
                *search = search.narrow(tally);
            }
            left.retain(|row| searches[row.search as usize].found == row.key >> shift);
        }
        let midway = |[low, high]: &[Search; 2]| match low.wanted {
            0 => 0.0,
            _ => value_of(low.found).midpoint(value_of(high.found)),
        };
        Ok(searches.as_chunks().0.iter().map(midway).collect())
    }

    /// The mass over all ranks of each search's contenders, by their digit at `shift`.
    fn tally(
        &self,
        count: usize,
        contender: impl Fn(usize) -> Contender + Sync,
        searches: usize,
        shift: u32,
        digits: usize,
    ) -> Result<Vec<i64>> {
        let part = count.div_ceil(rayon::current_num_threads()).max(CHUNK);
        let tally_part = |index: usize| {
            let mut tally = vec![0; searches * digits];
            for row in (index * part..count.min((index + 1) * part)).map(&contender) {
                let digit = (row.key >> shift) as usize & (digits - 1);
                tally[row.search as usize * digits + digit] += row.mass;
            }
            tally
        };
        let add = |mut all: Vec<i64>, part: Vec<i64>| {
            all.iter_mut().zip(part).for_each(|(all, part)| *all += part);
            all
        };
        let parts = (0..count.div_ceil(part)).into_par_iter().map(tally_part);
        let mut all = parts.reduce_with(add).unwrap_or_else(|| vec![0; searches * digits]);
        self.collective.all_sum(&mut all)?;
        Ok(all)
    }
}

impl Search {
    /// Settles the next digit.
    fn narrow(mut self, tally: &[i64]) -> Self {
        let mut digit = 0;
        while tally[digit] < self.wanted {
            self.wanted -= tally[digit];
            digit += 1;
        }
        Self { found: self.found * tally.len() as u32 + digit as u32, ..self }
    }
}

/// Scales weights by a power of two, so that their total is an integer that `f64` holds exactly.
fn masses(weights: &[f32], collective: &dyn Collective) -> Result<Vec<i64>> {
    let mut total: ExactSum = weights.iter().map(|&weight| f64::from(weight)).collect();
    total.sync(collective)?;
    let leading_bit = f64::from_bits(total.value().max(1e-50).to_bits() & (0x7ff << 52));
    let scale = (1u64 << 50) as f64 / leading_bit;
    Ok(weights.iter().map(|&weight| (f64::from(weight) * scale).ceil() as i64).collect())
}

/// An integer that sorts as the value does. The two zeros share one.
#[inline(always)]
pub(super) fn key_of(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)
}

fn value_of(key: u32) -> f32 {
    f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31))
}

#[cfg(test)]
mod tests {
    use boskage_tensor_core::collective::Solo;
    use boskage_tensor_core::random::Key;

    use super::*;

    #[test]
    fn selection_equals_sorting_each_row_as_often_as_it_weighs() {
        for (case, rows, groups) in [(0, 40_000, 3), (1, 300, 90), (2, 1, 2)] {
            let key = Key::new(case);
            let draw = |stream, row: usize, bound| key.child(stream).below(row as u64, bound);
            let item = |row| (draw(0, row, groups) as usize, draw(1, row, 999) as f32 / 7.0 - 50.0);
            let weights: Vec<f32> = (0..rows).map(|row| draw(2, row, 4) as f32).collect();
            let quantiles = Quantiles::new(rows, rows as u64, Some(&weights), &Solo).unwrap();
            for alpha in [0.0, 0.25, 0.5, 0.9, 1.0] {
                let found = quantiles.by_group(alpha, groups as usize, item).unwrap();
                for (group, found) in found.into_iter().enumerate() {
                    let members = (0..rows).filter(|&row| item(row).0 == group);
                    let repeated = |row| std::iter::repeat_n(item(row).1, weights[row] as usize);
                    let mut all: Vec<f32> = members.flat_map(repeated).collect();
                    all.sort_by(f32::total_cmp);
                    let at = |place: f64| {
                        *all.get(place.max(0.0) as usize).or(all.last()).unwrap_or(&0.0)
                    };
                    let share = f64::from(alpha) * all.len() as f64;
                    assert_eq!(found, at(share.ceil() - 1.0).midpoint(at(share)), "{case} {alpha}");
                }
            }
        }
    }
}
