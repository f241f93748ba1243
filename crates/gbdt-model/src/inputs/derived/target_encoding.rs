//! Target encoding: features that a model derives by looking up what training saw of a category.

use boskage_tensor_core::{Field, Kind, MAX_LEVELS};

use crate::{CategorySet, Rule, Side, Split};

/// Some numbers, such as the mean label and the count, for each category of one feature or each
/// pair of categories of two (a cross). The whole numbers of a numeric feature may serve as categories.
#[derive(Clone, Debug, PartialEq)]
pub struct TargetEncoding {
    #[doc(hidden)]
    pub sources: Vec<u32>,
    #[doc(hidden)]
    pub table: Lookup,
}

/// `width` numbers for each of some ascending keys.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Lookup {
    pub width: usize,
    pub keys: Vec<u64>,
    pub values: Vec<f32>,
    /// The `width` numbers of a missing or unseen key; zeros if it is empty.
    pub default: Vec<f32>,
}

impl Lookup {
    /// The numbers of this key, or the default ones.
    #[inline]
    pub fn get(&self, key: Option<u64>) -> impl Iterator<Item = f32> {
        // Where every category of one feature occurs, a code is its own position.
        let found = key.and_then(|key| match self.keys.get(key as usize) {
            Some(&known) if known == key => Some(key as usize),
            _ => self.keys.binary_search(&key).ok(),
        });
        let numbers = found.map_or(&self.default[..], |row| &self.values[row * self.width..]);
        (0..self.width).map(move |at| numbers.get(at).copied().unwrap_or(0.0))
    }
}

/// A row's codes of `sources` as one number, unless one is missing or no code.
#[inline]
pub fn category_key(sources: &[u32], value_of: impl Fn(usize) -> f32) -> Option<u64> {
    sources.iter().try_fold(0, |key, &feature| {
        let code = value_of(feature as usize);
        (0.0..MAX_LEVELS as f32).contains(&code).then(|| key * MAX_LEVELS as u64 + code as u64)
    })
}

impl TargetEncoding {
    /// The positions in the schema of the one or two features that it is looked up by.
    pub fn sources(&self) -> &[u32] {
        &self.sources
    }

    /// How many features it adds.
    pub fn width(&self) -> usize {
        self.table.width
    }

    /// Its features for a row, given the row's value of each input.
    #[inline]
    pub(super) fn values(&self, value_of: impl Fn(usize) -> f32) -> impl Iterator<Item = f32> {
        self.table.get(category_key(&self.sources, value_of))
    }

    pub(super) fn is_sound(&self, inputs: &[Field]) -> bool {
        let Lookup { width, keys, values, default } = &self.table;
        let has_codes = |field: &Field| field.kind.is_categorical() || field.kind == Kind::Number;
        let is_source = |&at: &u32| inputs.get(at as usize).is_some_and(has_codes);
        (1..=2).contains(&self.sources.len())
            && self.sources.iter().all(is_source)
            && self.sources.is_sorted_by(|a, b| a < b)
            && keys.is_sorted_by(|a, b| a < b)
            && keys
                .last()
                .is_none_or(|&key| key < (MAX_LEVELS as u64).pow(self.sources.len() as u32))
            && *width > 0
            && keys.len().checked_mul(*width) == Some(values.len())
            && [0, *width].contains(&default.len())
            && values.iter().chain(default).all(|value| value.is_finite())
    }

    /// The split on the source that does what a threshold on its number `at` does.
    pub(super) fn as_set(&self, at: usize, split: &Split) -> Split {
        // Codes outside a set go left, so that must be the side of unseen ones.
        let unseen = split.side(self.table.default.get(at).copied().unwrap_or(0.0));
        let rows = self.table.keys.iter().zip(self.table.values.chunks(self.width()));
        let others = rows.filter(|(_, values)| split.side(values[at]) != unseen);
        let set: CategorySet = others.map(|(&code, _)| code as u32).collect();
        let (left, right) = if unseen == Side::Left {
            (split.left, split.right)
        } else {
            (split.right, split.left)
        };
        let (feature, rule) = (self.sources[0], Rule::OneOf(set));
        Split { feature, rule, missing: Side::Left, left, right, gain: split.gain }
    }
}
