//! Exact weighted quantiles of groups of values that are spread over the ranks.
//!
//! Radix selection finds a quantile's bits a few at a time, from integer histograms of the values
//! that still match. Only histograms pass between ranks, and the result depends on no order.

use std::ops::Range;

use boskage_tensor_core::collective::Ranks;

use crate::{Result, parallel};

/// Fewer values than this are not worth another thread.
const MIN_PART: usize = 1 << 15;

/// The rows of a job with their weights, ready to have quantiles taken of them.
pub(crate) struct Quantiles<'a> {
    total_rows: usize,
    /// The weights as integers; without them each row has a mass of 1.
    masses: Option<Vec<i64>>,
    ranks: Ranks<'a>,
}

/// A value that may yet be an answer for its group.
#[derive(Clone, Copy)]
struct KeyedValue {
    group: u32,
    key: u32,
    mass: i64,
}

/// Looks for the value at which the running mass of a group reaches `wanted`.
#[derive(Clone, Copy, Default)]
struct RadixSelect {
    /// The leading bits of its key.
    found: u32,
    /// Counted from the least value with those bits.
    wanted: i64,
}

/// Two selections for each group, one for each end of its interval.
struct GroupSelections {
    alpha: f64,
    ends: Vec<[RadixSelect; 2]>,
    /// How many bits are still to be found.
    shift: u32,
}

impl<'a> Quantiles<'a> {
    pub(crate) fn new(
        total_rows: usize,
        weights: Option<&[f32]>,
        ranks: Ranks<'a>,
    ) -> Result<Self> {
        let masses = weights.map(|weights| masses(weights, ranks)).transpose()?;
        Ok(Self { total_rows, masses, ranks })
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
        // Fewer values take fewer bits at a time, so that histograms never outgrow the rows.
        let (first_bits, bits) = if self.total_rows >= 256 * groups { (8, 6) } else { (2, 2) };
        let masses = self.masses.as_deref();
        let keyed_values = |rows: Range<usize>| {
            let own = group_of[rows.clone()].iter().zip(&values[rows.clone()]).zip(rows);
            own.map(move |((&group, &value), row)| {
                let mass = masses.map_or(1, |masses| masses[row]);
                KeyedValue { group: group as u32, key: key_of(value), mass }
            })
        };
        let ends = vec![Default::default(); groups];
        let mut selections = GroupSelections { alpha: alpha.into(), ends, shift: u32::BITS };

        // The first digit is mostly an exponent, which rules out too few to be worth a list.
        self.narrow(&mut selections, first_bits, values.len(), keyed_values)?;
        self.narrow(&mut selections, bits, values.len(), keyed_values)?;
        let matching =
            |rows| Vec::from_iter(keyed_values(rows).filter(|row| selections.match_of(row).0));
        let mut remaining =
            parallel::map(parts(values.len()), matching).collect::<Vec<_>>().concat();
        while selections.shift > 0 {
            self.narrow(&mut selections, bits, remaining.len(), |part| {
                remaining[part].iter().copied()
            })?;
            remaining.retain(|row| selections.match_of(row).0);
        }
        let midway = |[low, high]: &[RadixSelect; 2]| match low.wanted {
            0 => 0.0,
            _ => value_of(low.found).midpoint(value_of(high.found)),
        };
        Ok(selections.ends.iter().map(midway).collect())
    }

    /// Finds the next `bits` of every selection, from the mass that each digit has over all ranks.
    fn narrow<I: Iterator<Item = KeyedValue>>(
        &self,
        selections: &mut GroupSelections,
        bits: u32,
        count: usize,
        keyed_values: impl Fn(Range<usize>) -> I + Sync,
    ) -> Result<()> {
        let is_first = selections.shift == u32::BITS;
        let shift = selections.shift - bits;
        // While its ends agree a group has one histogram. Those for the high ends follow all the others.
        let ends_differ = |[low, high]: &[RadixSelect; 2]| low.found != high.found;
        let groups = selections.ends.len();
        let cells = (groups << usize::from(selections.ends.iter().any(ends_differ))) << bits;
        let count_part = |part| {
            let mut histogram = vec![0; cells];
            let cells = &mut histogram[..];
            let selections = &*selections;
            keyed_values(part).for_each(move |row| {
                let (matches, is_high) =
                    if is_first { (true, false) } else { selections.match_of(&row) };
                let list = usize::from(is_high) * groups + row.group as usize;
                let digit = row.key >> shift & ((1 << bits) - 1);
                cells[list << bits | digit as usize] += row.mass & -i64::from(matches);
            });
            histogram
        };
        let add = |mut all: Vec<i64>, part: Vec<i64>| {
            all.iter_mut().zip(part).for_each(|(all, part)| *all += part);
            all
        };
        let all = parallel::map(parts(count), count_part).reduce(add);
        let mut all = all.unwrap_or_else(|| vec![0; cells]);
        self.ranks.all_sum(&mut all)?;

        let histogram = |list: usize| &all[list << bits..][..1 << bits];
        for (group, ends) in selections.ends.iter_mut().enumerate() {
            if is_first {
                let total: i64 = histogram(group).iter().sum();
                let share = selections.alpha * total as f64;
                *ends = [share.ceil() as i64, share as i64 + 1]
                    .map(|wanted| RadixSelect { found: 0, wanted: wanted.max(1).min(total) });
            }
            let high_list = usize::from(ends_differ(ends)) * groups + group;
            *ends = [ends[0].narrow(histogram(group)), ends[1].narrow(histogram(high_list))];
        }
        selections.shift = shift;
        Ok(())
    }
}

/// One range of `count` values for each thread, unless they are few.
fn parts(count: usize) -> impl Iterator<Item = Range<usize>> {
    let size = count.div_ceil(rayon::current_num_threads()).max(MIN_PART);
    (0..count).step_by(size).map(move |start| start..count.min(start + size))
}

impl GroupSelections {
    /// Whether a value has the bits found for either end of its group, and for the high one alone.
    #[inline(always)]
    fn match_of(&self, row: &KeyedValue) -> (bool, bool) {
        let [low, high] =
            self.ends[row.group as usize].map(|end| end.found == row.key >> self.shift);
        (low | high, high & !low)
    }
}

impl RadixSelect {
    /// Settles the next digit.
    fn narrow(mut self, histogram: &[i64]) -> Self {
        let mut digit = 0;
        while histogram[digit] < self.wanted {
            self.wanted -= histogram[digit];
            digit += 1;
        }
        Self { found: self.found * histogram.len() as u32 + digit as u32, ..self }
    }
}

/// Scales weights by a power of two, so that their total is an integer that `f64` holds exactly.
fn masses(weights: &[f32], ranks: Ranks<'_>) -> Result<Vec<i64>> {
    let total = ranks.sum(weights.iter().map(|&weight| f64::from(weight)))?;
    let leading_bit = f64::from_bits(total.max(1e-50).to_bits() & (0x7ff << 52));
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

    use boskage_tensor_core::random::Key;

    use super::*;

    #[test]
    fn selection_equals_sorting_each_row_as_often_as_it_weighs() {
        for (case, rows, groups) in [(0, 40_000, 3), (1, 300, 90), (2, 1, 2)] {
            let key = Key::new(case);
            let draw = |stream, row: usize, bound| key.child(stream).below(row as u64, bound);
            let item = |row| (draw(0, row, groups) as usize, draw(1, row, 999) as f32 / 7.0 - 50.0);
            let weights: Vec<f32> = (0..rows).map(|row| draw(2, row, 4) as f32).collect();
            let quantiles = Quantiles::new(rows, Some(&weights), Ranks::default()).unwrap();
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
