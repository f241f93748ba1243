//! Sorts a column's spellings by their canonical forms: by value if all are numbers, else by bytes.
//!
//! To visit a text misses the cache. So the sort is of keys that hold its first bytes, and only the
//! texts whose keys tie are visited again, for their next bytes.

use std::borrow::Cow;

use boskage_tensor_core::MAX_LEVELS;
use boskage_tensor_core::cell::{Decimal, level_name};
use rayon::prelude::*;

use crate::table::budget::reserve;
use crate::table::texts::Texts;

/// The bytes of a key that the position of a spelling leaves free.
const PREFIX_BYTES: usize = 13;
const _: () = assert!(MAX_LEVELS == 1 << (8 * (size_of::<SortKey>() - PREFIX_BYTES)));

/// Ties are settled by comparing whole texts if they are this few, or go on past this many bytes.
const FEW_TIES: usize = 8;
const DEEPEST: usize = 20 * PREFIX_BYTES;

/// Fewer keys are not worth a second thread.
const KEYS_PER_TASK: usize = 1 << 15;

/// A prefix, and then the position of its spelling. It has the size and alignment of a span.
#[derive(Clone, Copy)]
pub struct SortKey([u64; 2]);

impl SortKey {
    /// No UTF-8 text starts with these bytes, and no finite number has this key.
    const REPEAT: u64 = u64::MAX;

    fn of_text(text: &[u8], spelling: usize) -> Self {
        let bytes = text.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..text.len()].copy_from_slice(text);
            padded
        });
        Self::of_prefix(u128::from_be_bytes(bytes), spelling)
    }

    #[inline]
    fn of_prefix(prefix: u128, spelling: usize) -> Self {
        Self([(prefix >> 64) as u64, prefix as u64 & !(MAX_LEVELS as u64 - 1) | spelling as u64])
    }

    fn of_number(text: &str, spelling: usize) -> Option<Self> {
        let bits = text.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits();
        Some(Self([if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }, spelling as u64]))
    }

    fn bits(&self) -> u128 {
        u128::from(self.0[0]) << 64 | u128::from(self.0[1])
    }

    fn ties_with(&self, other: &Self) -> bool {
        self.bits() ^ other.bits() < MAX_LEVELS as u128
    }

    pub fn spelling(self) -> usize {
        self.0[1] as usize % MAX_LEVELS
    }

    /// Whether its spelling is of the same level as the one sorted before it.
    pub fn is_repeat(self) -> bool {
        self.0[0] == Self::REPEAT
    }
}

/// A key for each spelling, in order. Those of one level are in order of arrival.
pub fn sorted(spellings: &Texts, decimal: Decimal, stay_apart: bool) -> Vec<SortKey> {
    let sorter = Sorter { spellings, decimal, stay_apart };
    let positions = || (0..spellings.len()).into_par_iter().with_min_len(KEYS_PER_TASK);
    let numbers = positions().map(|at| SortKey::of_number(&sorter.canonical(at), at));
    if let Some(mut keys) = numbers.collect::<Option<Vec<_>>>() {
        sorter.sort(&mut keys, DEEPEST);
        return keys;
    }
    let mut keys = Vec::new();
    reserve(&mut keys, spellings.len());
    keys.par_extend(positions().map(|at| sorter.first_key(at)));
    sorter.sort(&mut keys, PREFIX_BYTES);
    keys
}

struct Sorter<'a> {
    spellings: &'a Texts,
    decimal: Decimal,
    stay_apart: bool,
}

impl Sorter<'_> {
    #[inline]
    fn canonical(&self, spelling: usize) -> Cow<'_, str> {
        level_name(self.spellings.get(spelling), self.decimal)
    }

    /// Most texts show at their two ends that their canonical form starts as they do: they are too
    /// long for `true` or `false`, start with no digit, sign or space, end in no space, and have
    /// only ASCII up to a few bytes past the prefix, where an accent could still change it.
    #[inline]
    fn first_key(&self, spelling: usize) -> SortKey {
        const NOT_ASCII: u128 = u128::from_ne_bytes([0x80; 16]);
        if let (text @ [b'A'..=b'z', _, _, _, _, .., b'!'..=b'~'], Some(&bytes)) =
            (self.spellings.bytes(spelling), self.spellings.bytes_from(spelling).first_chunk())
        {
            let prefix = u128::from_be_bytes(bytes) & u128::MAX << (8 * (16 - text.len().min(16)));
            if prefix & NOT_ASCII == 0 {
                return SortKey::of_prefix(prefix, spelling);
            }
        }
        SortKey::of_text(self.canonical(spelling).as_bytes(), spelling)
    }

    /// Sorts keys whose prefixes end `depth` bytes into their texts.
    fn sort(&self, keys: &mut [SortKey], depth: usize) {
        sort_in_parts(keys, rayon::current_num_threads());
        let ties = keys.par_chunk_by_mut(SortKey::ties_with).filter(|ties| ties.len() > 1);
        ties.for_each(|ties| {
            if ties.len() <= FEW_TIES || depth >= DEEPEST {
                return self.compare_texts(ties);
            }
            ties.par_iter_mut().with_min_len(KEYS_PER_TASK).for_each(|key| {
                let text = self.canonical(key.spelling());
                let rest = text.as_bytes().get(depth..).unwrap_or_default();
                *key = SortKey::of_text(rest, key.spelling());
            });
            self.sort(ties, depth + PREFIX_BYTES);
        });
    }

    /// Sorts by whole texts, and marks the repeats.
    fn compare_texts(&self, keys: &mut [SortKey]) {
        let level = |at| (self.canonical(at), self.stay_apart.then(|| self.spellings.get(at)));
        let mut texts =
            Vec::from_iter(keys.iter().map(|key| (level(key.spelling()), key.spelling())));
        texts.sort_unstable();
        for (at, key) in keys.iter_mut().enumerate() {
            let is_repeat = at > 0 && texts[at - 1].0 == texts[at].0;
            *key = SortKey([if is_repeat { SortKey::REPEAT } else { 0 }, texts[at].1 as u64]);
        }
    }
}

/// Splits the keys at medians, so that each thread gets a part for the standard library's sort.
fn sort_in_parts(keys: &mut [SortKey], threads: usize) {
    if threads <= 1 || keys.len() <= KEYS_PER_TASK {
        return keys.sort_unstable_by_key(SortKey::bits);
    }
    let (low, _, high) = keys.select_nth_unstable_by_key(keys.len() / 2, SortKey::bits);
    let threads = threads.div_ceil(2);
    rayon::join(|| sort_in_parts(low, threads), || sort_in_parts(high, threads));
}
