//! Target encoding: features that a model derives by looking up what training saw of a category.

use std::hint::select_unpredictable;

use boskage_tensor_core::{Field, Kind, MAX_LEVELS};

use crate::{CategorySet, Rule, Side, Split};

/// The key of a row with a value that is missing or is not a code.
const NO_KEY: u64 = u64::MAX;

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
        let key = key.unwrap_or(NO_KEY);
        self.numbers(key, self.find(&[key])[0])
    }

    /// The position of each key, if it is there. The searches advance together, so that their loads overlap.
    #[inline(always)]
    fn find<const N: usize>(&self, wanted: &[u64; N]) -> [usize; N] {
        // Where every category of one feature occurs, a code is its own position.
        let (mut places, mut left) = ([0; N], self.keys.len());
        if wanted.iter().all(|&key| key == NO_KEY || self.keys.get(key as usize) == Some(&key)) {
            places.iter_mut().zip(wanted).for_each(|(place, &key)| *place = key as usize);
            left = 0;
        }
        while left > 1 {
            for (place, &key) in places.iter_mut().zip(wanted) {
                let middle = *place + left / 2;
                *place = select_unpredictable(self.keys[middle] <= key, middle, *place);
            }
            left -= left / 2;
        }
        places
    }

    #[inline(always)]
    fn numbers(&self, key: u64, place: usize) -> impl Iterator<Item = f32> {
        let is_known = self.keys.get(place) == Some(&key);
        let numbers = if is_known { &self.values[place * self.width..] } else { &self.default[..] };
        (0..self.width).map(move |at| numbers.get(at).copied().unwrap_or(0.0))
    }
}

/// A row's codes of `sources` as one number, unless one is missing or is not a code.
#[inline]
pub fn category_key(sources: &[u32], value_of: impl Fn(usize) -> f32) -> Option<u64> {
    let key = sources.iter().fold(0, |key, &feature| with_code(key, value_of(feature as usize)));
    (key != NO_KEY).then_some(key)
}

#[inline(always)]
fn with_code(key: u64, code: f32) -> u64 {
    let is_code = key != NO_KEY && (0.0..MAX_LEVELS as f32).contains(&code);
    if is_code { key * MAX_LEVELS as u64 + u64::from(code as u32) } else { NO_KEY }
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

    /// As [`Derived::evaluate`](super::Derived::evaluate).
    #[inline(always)]
    pub(super) fn evaluate<const N: usize>(
        &self,
        values: impl Fn(usize) -> [f32; N],
        out: &mut [f32],
        stride: usize,
    ) {
        let mut keys = [0; N];
        for &source in &self.sources {
            for (key, code) in keys.iter_mut().zip(values(source as usize)) {
                *key = with_code(*key, code);
            }
        }
        // More searches at once would not fit in registers.
        let (mut places, (groups, rest)) = ([0; N], keys.as_chunks::<8>());
        for (places, keys) in places.as_chunks_mut().0.iter_mut().zip(groups) {
            *places = self.table.find(keys);
        }
        for (place, &key) in places[N - rest.len()..].iter_mut().zip(rest) {
            [*place] = self.table.find(&[key]);
        }
        for row in 0..N {
            let numbers = self.table.numbers(keys[row], places[row]);
            numbers.enumerate().for_each(|(at, number)| out[at * stride + row] = number);
        }
    }

    pub(super) fn is_valid(&self, inputs: &[Field]) -> bool {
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
