//! Exact weighted quantiles of groups of values that are spread over the ranks.
//!
//! A quantile's bits are found a few at a time, from integer tallies of the values that still
//! match. Only tallies pass between ranks, and the result depends on no order of arrival.

use std::ops::Range;

use boskage_tensor_core::{Collective, ExactSum};
use rayon::prelude::*;

use crate::Result;

/// Fewer values than this are not worth another thread.
const LEAST_PART: usize = 1 << 15;

/// The rows of a job with their weights, ready to have quantiles taken of them.
pub(crate) struct Quantiles<'a> {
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
        total_rows: u64,
        weights: Option<&[f32]>,
        collective: &'a dyn Collective,
    ) -> Result<Self> {
        let masses = weights.map(|weights| masses(weights, collective)).transpose()?;
        Ok(Self { total_rows, masses, collective })
    }

    /// The value that minimises each group's pinball loss, midway if a whole interval does, or 0
    /// for a group with no weight. Each row has a value, and a number below `groups`.
    pub(crate) fn by_group(
        &self,
        alpha: f32,
        groups: usize,
        group_of: &[usize],
        values: &[f32],
    ) -> Result<Vec<f32>> {
        // Fewer values take fewer bits at a time, so that tallies never outgrow the rows.
        let (first_bits, bits) =
            if self.total_rows >= 256 * groups as u64 { (8, 4) } else { (2, 2) };
        let mut shift = 32 - first_bits;
        let masses = self.masses.as_deref();
        let contenders = |rows: Range<usize>| {
            let own = group_of[rows.clone()].iter().zip(&values[rows.clone()]).zip(rows);
            own.map(move |((&group, &value), row)| {
                let mass = masses.map_or(1, |masses| masses[row]);
                Contender { search: group as u32, key: key_of(value), mass }
            })
        };

        // Each group has two searches, for the ends of the interval. They share the first tally.
        let tallies = self.tally(values.len(), contenders, groups, shift, first_bits)?;
        let mut searches = Vec::with_capacity(2 * groups);
        for tally in tallies.chunks(1 << first_bits) {
            let total: i64 = tally.iter().sum();
            let share = f64::from(alpha) * total as f64;
            for wanted in [share.ceil() as i64, share as i64 + 1] {
                searches.push(Search { found: 0, wanted: wanted.max(1).min(total) }.narrow(tally));
            }
        }
        let by_group = searches.as_chunks().0;
        let matching = move |rows| {
            let mut kept = Vec::new();
            contenders(rows).for_each(|row| {
                let [low, high]: &[Search; 2] = &by_group[row.search as usize];
                if (low.found == row.key >> shift) | (high.found == row.key >> shift) {
                    kept.push(row);
                }
            });
            let both = kept.into_iter().flat_map(|row| {
                [0, 1].map(|end| Contender { search: 2 * row.search + end, ..row })
            });
            both.filter(|row| row.matches(by_group.as_flattened(), shift)).collect::<Vec<_>>()
        };
        let mut left = parts(values.len()).map(matching).collect::<Vec<_>>().concat();

        while shift > 0 {
            shift -= bits;
            let contenders = |part: Range<usize>| left[part].iter().copied();
            let tallies = self.tally(left.len(), contenders, searches.len(), shift, bits)?;
            for (search, tally) in searches.iter_mut().zip(tallies.chunks(1 << bits)) {
                *search = search.narrow(tally);
            }
            left.retain(|row| row.matches(&searches, shift));
        }
        let midway = |[low, high]: &[Search; 2]| match low.wanted {
            0 => 0.0,
            _ => value_of(low.found).midpoint(value_of(high.found)),
        };
        Ok(searches.as_chunks().0.iter().map(midway).collect())
    }

    /// The mass over all ranks of each search's contenders, by their digit at `shift`.
    fn tally<I: Iterator<Item = Contender>>(
        &self,
        count: usize,
        contenders: impl Fn(Range<usize>) -> I + Sync,
        searches: usize,
        shift: u32,
        bits: u32,
    ) -> Result<Vec<i64>> {
        let tally_part = |part| {
            let mut tally = vec![0; searches << bits];
            let cells = &mut tally[..];
            contenders(part).for_each(move |row| {
                let digit = row.key >> shift & ((1 << bits) - 1);
                cells[(row.search as usize) << bits | digit as usize] += row.mass;
            });
            tally
        };
        let add = |mut all: Vec<i64>, part: Vec<i64>| {
            all.iter_mut().zip(part).for_each(|(all, part)| *all += part);
            all
        };
        let all = parts(count).map(tally_part).reduce_with(add);
        let mut all = all.unwrap_or_else(|| vec![0; searches << bits]);
        self.collective.all_sum(&mut all)?;
        Ok(all)
    }
}

/// One range of `count` values for each thread, unless they are few.
fn parts(count: usize) -> impl ParallelIterator<Item = Range<usize>> {
    let size = count.div_ceil(rayon::current_num_threads()).max(LEAST_PART);
    (0..count).into_par_iter().step_by(size).map(move |start| start..count.min(start + size))
}

impl Contender {
    fn matches(&self, searches: &[Search], shift: u32) -> bool {
        searches[self.search as usize].found == self.key >> shift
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
            let quantiles = Quantiles::new(rows as u64, Some(&weights), &Solo).unwrap();
            let (group_of, values): (Vec<_>, Vec<_>) = (0..rows).map(item).unzip();
            for alpha in [0.0, 0.25, 0.5, 0.9, 1.0] {
                let found = quantiles.by_group(alpha, groups as usize, &group_of, &values).unwrap();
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
