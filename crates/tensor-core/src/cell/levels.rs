//! Finds the code of a category from any of its spellings.

use foldhash::HashMap;

use super::Notation;
use crate::Levels;

/// Whole numbers up to this size are exact in `f64`.
pub(super) const MAX_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Debug, Default)]
pub(super) struct LevelIndex {
    exact: HashMap<Box<str>, u32>,
    /// The canonical spellings that are no level's exact one.
    canonical: HashMap<Box<str>, u32>,
    /// The levels that spell a number, by its bits.
    by_value: HashMap<u64, u32>,
    /// Those with a fraction, by the bits of their `f32`: 0.1 is one level in either precision.
    by_rounded: HashMap<u32, u32>,
}

impl LevelIndex {
    pub(super) fn new(levels: &Levels, notation: &Notation) -> Self {
        let mut index = Self::default();
        index.exact.extend(levels.iter().map(|level| level.into()).zip(0..));
        for (level, code) in levels.iter().zip(0..) {
            let name = notation.level_name(level);
            if !index.exact.contains_key(&*name) {
                index.canonical.entry((&*name).into()).or_insert(code);
            }
            if let Some(value) = name.parse().ok().filter(|value: &f64| value.abs() <= MAX_EXACT) {
                if value.fract() != 0.0 {
                    index.by_rounded.entry((value as f32).to_bits()).or_insert(code);
                }
                let known = index.by_value.entry(key(value)).or_insert(code);
                // Of `01234` and `1234`, the number means the one that spells it plainly.
                if *known != code && level == value.to_string() {
                    *known = code;
                }
            }
        }
        index
    }

    #[inline]
    pub(super) fn by_exact_text(&self, text: &str) -> Option<u32> {
        self.exact.get(text).copied()
    }

    pub(super) fn by_canonical_text(&self, name: &str) -> Option<u32> {
        self.exact.get(name).or_else(|| self.canonical.get(name)).copied()
    }

    #[inline]
    pub(super) fn by_value(&self, value: f64) -> Option<u32> {
        let rounded = || self.by_rounded.get(&(value as f32).to_bits());
        self.by_value
            .get(&key(value))
            .or_else(|| rounded().filter(|_| value.fract() != 0.0))
            .copied()
    }

    pub(super) fn has_numbers(&self) -> bool {
        !self.by_value.is_empty()
    }
}

/// Adding zero makes -0 and 0 one key.
fn key(value: f64) -> u64 {
    (value + 0.0).to_bits()
}
