//! The order of keys that lie on many ranks, none of which holds more than its part of them.

use boskage_tensor_core::collective::{Ranks, Span};
use boskage_tensor_core::random::Key;
use bytemuck::Pod;
use foldhash::HashMap;
use rayon::prelude::*;

use crate::Result;

/// Each key's place among the distinct keys of all ranks, and how many those are.
///
/// It is a sample sort: each rank orders one range of the keys, and tells the others their places.
pub(super) fn places<K: Pod + Ord + Send>(
    keys: impl Iterator<Item = K>,
    ranks: Ranks<'_>,
) -> Result<(Vec<usize>, usize)> {
    const SAMPLES_TO_A_RANK: usize = 64;
    let mut sorted = Vec::from_iter(keys.zip(0_usize..));
    sorted.par_sort_unstable();
    let runs = || sorted.chunk_by(|a, b| a.0 == b.0);
    let count = ranks.count(runs().count())?;
    let step = count.div_ceil(SAMPLES_TO_A_RANK * ranks.ranks()).max(1);
    let mut sample = ranks.gather(&Vec::from_iter(runs().step_by(step).map(|run| run[0].0)))?;
    sample.sort_unstable();

    let mut parts = vec![Vec::new(); ranks.ranks()];
    let mut below = 0;
    for key in runs().map(|run| run[0].0) {
        below += sample[below..].iter().take_while(|&&sampled| sampled < key).count();
        parts[below * ranks.ranks() / (sample.len() + 1)].push(key);
    }
    let asked = ranks.exchange(parts)?;
    let mut range = asked.concat();
    range.par_sort_unstable();
    range.dedup();
    let span = ranks.span(range.len())?;
    let answer = |keys: Vec<K>| {
        let mut known = range.iter().zip(span.own());
        keys.iter().filter_map(|key| Some(known.find(|own| own.0 == key)?.1)).collect()
    };
    let answers: Vec<Vec<usize>> = ranks.exchange(asked.into_iter().map(answer).collect())?;

    let mut places = vec![0; sorted.len()];
    for (run, place) in runs().zip(answers.into_iter().flatten()) {
        run.iter().for_each(|&(_, at)| places[at] = place);
    }
    Ok((places, span.total))
}

/// Replaces each value by the least that its key has on any rank.
pub(super) fn least_by_key(keys: &[u64], values: &mut [usize], ranks: Ranks<'_>) -> Result<()> {
    fn least(pairs: impl Iterator<Item = [u64; 2]>) -> HashMap<u64, u64> {
        let mut least = HashMap::default();
        for [key, value] in pairs {
            least.entry(key).and_modify(|own| *own = value.min(*own)).or_insert(value);
        }
        least
    }
    let mut own = least(keys.iter().zip(&*values).map(|(&key, &value)| [key, value as u64]));
    if !ranks.is_alone() {
        let mut parts = vec![Vec::new(); ranks.ranks()];
        own.into_iter().for_each(|(key, value)| parts[ranks.owner(key)].push([key, value]));
        let mut asked = ranks.exchange(parts)?;
        let all = least(asked.iter().flatten().copied());
        asked.iter_mut().flatten().for_each(|[key, value]| *value = all[key]);
        own = least(ranks.exchange(asked)?.into_iter().flatten());
    }
    values.iter_mut().zip(keys).for_each(|(value, key)| *value = own[key] as usize);
    Ok(())
}

/// This rank's part of the distinct items of all ranks. Equal items have an equal `key`.
pub(super) fn distinct<T: Pod + Ord + Send>(
    items: Vec<T>,
    key: impl Fn(&T) -> u64,
    ranks: Ranks<'_>,
) -> Result<Vec<T>> {
    let distinct = |mut items: Vec<T>| {
        items.par_sort_unstable();
        items.dedup();
        items
    };
    Ok(distinct(ranks.shuffle(distinct(items), key)?))
}

/// The key that would stand at this place if those of all ranks were sorted.
pub(super) fn nth(mut keys: Vec<u64>, place: usize, ranks: Ranks<'_>) -> Result<u64> {
    keys.par_sort_unstable();
    let mut found = 0;
    for bit in (0..u64::BITS).rev() {
        let higher = found | 1 << bit;
        let below = ranks.count(keys.partition_point(|&key| key < higher))?;
        found = if below <= place { higher } else { found };
    }
    Ok(found)
}

/// A key in the order of [`f64::total_cmp`].
pub(super) fn key_of(value: f64) -> u64 {
    let bits = value.to_bits();
    if value.is_sign_negative() { !bits } else { bits | 1 << 63 }
}

/// Where this rank's items stand once those of all ranks are put in a random order.
pub(super) fn shuffled_places(span: Span, key: Key) -> Vec<usize> {
    /// A longer list is too much for every rank to hold, so a formula takes its place.
    const MOST_LISTED: usize = 1 << 20;
    if span.total > MOST_LISTED {
        return span.own().into_par_iter().map(|at| permuted(at, span.total, key)).collect();
    }
    let mut order = Vec::from_iter(0..span.total as u32);
    key.shuffle(&mut order);
    let mut places = vec![0; span.len];
    for (place, item) in order.into_iter().enumerate() {
        if let Some(own) = places.get_mut((item as usize).wrapping_sub(span.first)) {
            *own = place;
        }
    }
    places
}

/// A Feistel network permutes the numbers below a power of two, and is applied until one is in range.
fn permuted(at: usize, total: usize, key: Key) -> usize {
    const ROUNDS: u64 = 4;
    let bits = total.next_power_of_two().ilog2();
    let (low_bits, high_bits) = (bits / 2, bits - bits / 2);
    let round = |value: u64, round: u64| {
        let (high, low) = (value >> low_bits, value & ((1 << low_bits) - 1));
        let mixed = high ^ key.bits(low * ROUNDS + round) >> (u64::BITS - high_bits);
        low << high_bits | mixed
    };
    let mut value = at as u64;
    loop {
        value = (0..ROUNDS).fold(value, round);
        if value < total as u64 {
            return value as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use boskage_tensor_core::collective::run_in_process;

    use super::*;

    #[test]
    fn ranks_find_the_order_of_all_keys() {
        let keys = Vec::from_iter((0..3000).map(|at| Key::new(1).below(at, 900)));
        let mut sorted = keys.clone();
        sorted.sort_unstable();
        let middle = sorted[1500];
        sorted.dedup();
        run_in_process(4, |job| {
            let own = [0..0, 0..10, 10..2500, 2500..3000][job.rank()].clone();
            let (ranks, own_keys) = (Ranks(job), &keys[own.clone()]);
            let expected = own_keys.iter().map(|key| sorted.binary_search(key).unwrap()).collect();
            assert_eq!(places(own_keys.iter().copied(), ranks).unwrap(), (expected, sorted.len()));
            assert_eq!(nth(own_keys.to_vec(), 1500, ranks).unwrap(), middle);
            let mut firsts = Vec::from_iter(own);
            least_by_key(own_keys, &mut firsts, ranks).unwrap();
            let first = |key| keys.iter().position(|other| other == key).unwrap();
            assert_eq!(firsts, Vec::from_iter(own_keys.iter().map(first)));
        });
    }

    #[test]
    fn the_formula_gives_an_even_permutation() {
        let mut places = Vec::from_iter((0..70_000).map(|at| permuted(at, 70_000, Key::new(3))));
        for stretch in places.chunks(7000) {
            let in_last_fifth = stretch.iter().filter(|&&place| place >= 56_000).count();
            assert!(in_last_fifth.abs_diff(1400) < 150, "{in_last_fifth}");
        }
        places.sort_unstable();
        assert!(places.into_iter().eq(0..70_000));
    }
}
