//! Sorting by score, which is most of the cost of an exact rank metric.

use rayon::prelude::*;

/// Shorter runs go to the comparison sort.
const SHORT: usize = 256;
const PARALLEL: usize = 1 << 16;
/// More buckets than this would miss the cache as they are filled.
const MOST_BUCKET_BITS: u32 = 12;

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
    let mut all = vec![[0; N]; parts.iter().map(|part| part.len()).sum()];
    let parallel = all.len() >= PARALLEL;
    let buckets = scatter(parts, &mut all);
    let finish = |buffer: &mut Vec<[u64; N]>, bucket: &mut [[u64; N]]| {
        if bucket.len() < SHORT {
            return bucket.sort_unstable();
        }
        buffer.clear();
        buffer.extend_from_slice(bucket);
        scatter(&[buffer], bucket).into_iter().for_each(<[_]>::sort_unstable);
    };
    if parallel {
        buckets.into_par_iter().for_each_init(Vec::new, finish);
    } else {
        let mut buffer = Vec::new();
        buckets.into_iter().for_each(|bucket| finish(&mut buffer, bucket));
    }
    all
}

/// Copies records into buckets of equal ranges of their first word, and returns the buckets that
/// still need sorting.
fn scatter<'a, const N: usize>(
    parts: &[&[[u64; N]]],
    mut into: &'a mut [[u64; N]],
) -> Vec<&'a mut [[u64; N]]> {
    let records = || parts.iter().copied().flatten();
    let widen = |(least, greatest): (u64, u64), record: &[u64; N]| {
        (least.min(record[0]), greatest.max(record[0]))
    };
    let (least, greatest) = records().fold((u64::MAX, 0), widen);
    let range = greatest.saturating_sub(least);
    let bits = (into.len() / 8).max(2).ilog2().min(MOST_BUCKET_BITS);
    let shift = (u64::BITS - range.leading_zeros()).saturating_sub(bits);
    let bucket_of = |record: &[u64; N]| ((record[0] - least) >> shift) as usize;

    let mut next = vec![0; (range >> shift) as usize + 1];
    records().for_each(|record| next[bucket_of(record)] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    records().for_each(|record| {
        let at = &mut next[bucket_of(record)];
        into[*at] = *record;
        *at += 1;
    });

    let mut start = 0;
    let sizes = next.into_iter().map(|end| end - std::mem::replace(&mut start, end));
    sizes.filter_map(|size| into.split_off_mut(..size).filter(|_| size > 1)).collect()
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
        for (spread, len) in spreads.iter().flat_map(|s| [0, 1, 300, 70_000].map(|len| (s, len))) {
            let mut records: Vec<_> = (0..len).map(|i| [spread(scramble(i)), i % 5]).collect();
            let (left, right) = records.split_at(len as usize / 3);
            let ours = sorted(&[left, right]);
            records.sort_unstable();
            assert_eq!(ours, records);
        }
    }
}
