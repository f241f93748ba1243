//! Sorting by score, which is most of the cost of an exact rank metric.

use boskage_tensor_core::simd::vectorised;
use rayon::prelude::*;

/// Shorter runs go to the comparison sort.
const SHORT: usize = 256;
/// Longer runs are first divided into buckets that fit the cache, for threads to share.
const LONG: usize = 1 << 15;
/// More buckets than this would miss the cache as they are filled.
const DIGIT_BITS: u32 = 11;
/// Scores crowd into a small part of their range, so telling `n` of them apart takes about this
/// many bits more than `log2(n)`.
const SPARE_BITS: u32 = 7;

/// An integer that ascends as the score descends. The two zeros share one.
#[inline(always)]
pub(crate) fn key_of(score: f64) -> u64 {
    flip((score + 0.0).to_bits())
}

#[inline(always)]
pub(crate) fn score_of(key: u64) -> f64 {
    f64::from_bits(flip(key))
}

#[inline(always)]
fn flip(bits: u64) -> u64 {
    bits ^ (!(bits as i64 >> 63) as u64 >> 1)
}

/// The records of all the parts, in ascending order. Later words break ties in the first, so the
/// result does not depend on the order in which records came.
pub(crate) fn sorted<const N: usize>(parts: &[&[[u64; N]]]) -> Vec<[u64; N]> {
    let len = parts.iter().map(|part| part.len()).sum();
    if len < LONG {
        let mut all = parts.concat();
        sort_in_cache(&mut Vec::new(), &mut all);
        return all;
    }
    let mut all = vec![[0; N]; len];
    let (least, range_bits) = extent(parts);
    let digit = Digit { least, shift: range_bits.saturating_sub(DIGIT_BITS), bits: DIGIT_BITS };
    let ends = digit.distribute(parts, &mut all);
    let mut rest = &mut all[..];
    let mut start = 0;
    let sizes = ends.into_iter().map(|end| end - std::mem::replace(&mut start, end));
    let buckets: Vec<_> = sizes.filter_map(|size| rest.split_off_mut(..size)).collect();
    buckets.into_par_iter().for_each_init(Vec::new, sort_in_cache);
    all
}

/// A radix sort on the leading bits, which leaves only a few short runs to compare.
fn sort_in_cache<const N: usize>(buffer: &mut Vec<[u64; N]>, records: &mut [[u64; N]]) {
    if records.len() < SHORT {
        return records.sort_unstable();
    }
    let ((least, range_bits), size_bits) = (extent(&[records]), records.len().ilog2());
    let wanted = range_bits.min(size_bits + SPARE_BITS);
    let passes = wanted.div_ceil(size_bits.min(DIGIT_BITS));
    let lowest = range_bits - wanted;
    buffer.resize(records.len(), [0; N]);
    let (mut from, mut to) = (&mut *records, &mut buffer[..]);
    for pass in 0..passes {
        let bits = wanted.div_ceil(passes);
        Digit { least, shift: lowest + pass * bits, bits }.distribute(&[from], to);
        (from, to) = (to, from);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }

    let mut next = 0;
    while let Some(ordered) = records[next..].array_windows().position(|[a, b]| a > b) {
        let leading = |record: &[u64; N]| (record[0] - least) >> lowest;
        let (before, after) = records.split_at(next + ordered);
        let in_run = |record: &&[u64; N]| leading(record) == leading(&after[0]);
        let start = before.len() - before.iter().rev().take_while(in_run).count();
        next = before.len() + after.iter().take_while(in_run).count();
        records[start..next].sort_unstable();
    }
}

/// The least first word, and how many bits the others' distances from it take.
fn extent<const N: usize>(parts: &[&[[u64; N]]]) -> (u64, u32) {
    let (least, greatest) = vectorised(
        #[inline(always)]
        || {
            let mut least = u64::MAX;
            let mut greatest = 0;
            for part in parts {
                for record in *part {
                    (least, greatest) = (least.min(record[0]), greatest.max(record[0]));
                }
            }
            (least, greatest)
        },
    );
    (least, u64::BITS - (greatest - least).leading_zeros())
}

/// Some bits of a record's distance from the least.
#[derive(Clone, Copy)]
struct Digit {
    least: u64,
    shift: u32,
    bits: u32,
}

impl Digit {
    /// Copies records in the order of this digit, stably, and returns where each value's end.
    fn distribute<const N: usize>(
        self,
        parts: &[&[[u64; N]]],
        into: &mut [[u64; N]],
    ) -> Vec<usize> {
        let (mut next, mask) = (vec![0; 1 << self.bits], (1 << self.bits) - 1);
        let value =
            move |record: &[u64; N]| ((record[0] - self.least) >> self.shift) as usize & mask;
        for part in parts {
            part.iter().for_each(|record| next[value(record)] += 1);
        }
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for part in parts {
            for record in *part {
                let at = &mut next[value(record)];
                into[*at] = *record;
                *at += 1;
            }
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_ascend_as_scores_descend() {
        let scores = [f64::INFINITY, 2.0, 5e-324, 0.0, -5e-324, -2.0, f64::NEG_INFINITY];
        assert!(scores.map(key_of).is_sorted_by(|a, b| a < b));
        assert_eq!(scores.map(key_of).map(score_of), scores);
        assert_eq!(key_of(-0.0), key_of(0.0));
    }

    #[test]
    fn buckets_sort_as_comparisons_do() {
        let scramble = |i: u64| i.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let spreads: [fn(u64) -> u64; 4] = [|x| x, |x| x % 7, |x| x >> (x % 64), |_| u64::MAX];
        for (spread, len) in
            spreads.iter().flat_map(|s| [0, 1, 300, 9000, 70_000].map(|len| (s, len)))
        {
            let mut records: Vec<_> = (0..len).map(|i| [spread(scramble(i)), i % 5]).collect();
            let (left, right) = records.split_at(len as usize / 3);
            let ours = sorted(&[left, right]);
            records.sort_unstable();
            assert_eq!(ours, records);
        }
    }
}
