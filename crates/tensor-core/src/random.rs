//! Counter-based random numbers.
//!
//! A draw depends on its key and its counter alone, so it is the same whichever thread, rank or
//! device asks for it, and in whatever order.

/// Names one stream of draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    /// The stream of a user's seed.
    pub fn new(seed: u64) -> Self {
        Self(scramble(seed))
    }

    /// An independent stream for one part of the work, such as an epoch or a tree.
    #[must_use]
    pub fn child(self, part: u64) -> Self {
        Self(scramble(self.bits(part)))
    }

    /// 64 uniform bits.
    #[inline]
    pub fn bits(self, counter: u64) -> u64 {
        scramble(self.0.wrapping_add(counter.wrapping_mul(GOLDEN_RATIO)))
    }

    /// Uniform in `[0, 1)`.
    #[inline]
    pub fn unit(self, counter: u64) -> f64 {
        (self.bits(counter) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..bound`, with a bias below `bound / 2^64`.
    #[inline]
    pub fn below(self, counter: u64, bound: u64) -> u64 {
        ((u128::from(self.bits(counter)) * u128::from(bound)) >> 64) as u64
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64, last as u64 + 1) as usize);
        }
    }
}

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// One step of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
fn scramble(state: u64) -> u64 {
    let x = state.wrapping_add(GOLDEN_RATIO);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_fill_their_range_evenly() {
        let key = Key::new(7).child(1);
        let mut counts = [0u32; 10];
        (0..100_000).for_each(|counter| counts[key.below(counter, 10) as usize] += 1);
        assert!(counts.iter().all(|count| count.abs_diff(10_000) < 400), "{counts:?}");
    }

    #[test]
    fn a_shuffle_is_a_permutation_that_depends_on_the_key() {
        let shuffled = |part| {
            let mut items: Vec<u32> = (0..50).collect();
            Key::new(0).child(part).shuffle(&mut items);
            items
        };
        let mut first = shuffled(0);
        assert_eq!(first, shuffled(0));
        assert_ne!(first, shuffled(1));
        first.sort_unstable();
        assert!(first.into_iter().eq(0..50));
    }
}
