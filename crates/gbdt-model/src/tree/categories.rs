//! Sets of category codes.

use std::collections::BTreeMap;

use boskage_tensor_core::MAX_LEVELS;
use serde::{Deserialize, Serialize};

/// A set of category codes, as small for a few large codes as for many small ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CategorySet {
    /// The non-zero words of a bit set, each after its position, in ascending order.
    pub(crate) words: Box<[(u32, u32)]>,
}

impl CategorySet {
    /// The set whose code `c` is bit `c % 32` of word `c / 32`.
    pub(crate) fn from_words(words: &[u32]) -> Self {
        Self { words: (0..).zip(words.iter().copied()).filter(|&(_, bits)| bits != 0).collect() }
    }

    /// The codes that are in any of the sets.
    pub(crate) fn union(sets: &[&Self]) -> Self {
        let mut words = BTreeMap::new();
        for &(position, bits) in sets.iter().flat_map(|set| &set.words) {
            *words.entry(position).or_insert(0) |= bits;
        }
        Self { words: words.into_iter().collect() }
    }

    /// Whether the code is a member.
    #[inline]
    pub fn contains(&self, code: u32) -> bool {
        let found = self.words.binary_search_by_key(&(code / 32), |&(position, _)| position);
        found.is_ok_and(|at| self.words[at].1 >> (code % 32) & 1 == 1)
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.words.iter().flat_map(|&(position, bits)| {
            let rest = |&bits: &u32| Some(bits & bits.wrapping_sub(1));
            let remaining = std::iter::successors(Some(bits), rest).take_while(|&bits| bits != 0);
            remaining.map(move |bits| position * 32 + bits.trailing_zeros())
        })
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.words.iter().map(|(_, bits)| bits.count_ones() as usize).sum()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The largest member.
    pub fn last(&self) -> Option<u32> {
        self.words.last().map(|&(position, bits)| position * 32 + bits.ilog2())
    }

    /// Whether the words are in order, which a file may not be, and every code is below `limit`.
    pub(crate) fn is_valid(&self, limit: usize) -> bool {
        let in_range = |&(at, bits): &(u32, u32)| bits != 0 && (at as usize) < MAX_LEVELS / 32;
        self.words.iter().all(in_range)
            && self.words.is_sorted_by(|a, b| a.0 < b.0)
            && self.last().is_none_or(|code| (code as usize) < limit)
    }
}

impl FromIterator<u32> for CategorySet {
    fn from_iter<I: IntoIterator<Item = u32>>(codes: I) -> Self {
        let mut codes: Vec<u32> = codes.into_iter().collect();
        codes.sort_unstable();
        let word =
            |run: &[u32]| (run[0] / 32, run.iter().fold(0, |bits, code| bits | 1 << (code % 32)));
        Self { words: codes.chunk_by(|a, b| a / 32 == b / 32).map(word).collect() }
    }
}
