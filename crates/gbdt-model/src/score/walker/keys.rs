//! A row as integer keys, so that a split is one comparison wherever its missing values go.
//!
//! A row's keys are a zero for the leaves, each feature's key with missing values least, the same
//! with them greatest, and then one for each feature that has sets of categories.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;

use crate::score::buckets::Buckets;
use crate::{ModelParts, Rule, Side, Split};

/// The answers of the sets may take 64 MB.
const MAX_SET_BITS: usize = 1 << 29;

pub(super) struct Keys {
    features: usize,
    /// Whether rows are so wide that it is quicker to compute a key at each split that needs one.
    pub is_lazy: bool,
    categorical: Vec<Categorical>,
    /// For each such feature and each of its buckets, whether each of its sets sends that bucket
    /// right. So one row reads few cache lines. The first two bits answer a comparison: 0 and 1.
    bits: Vec<u32>,
}

struct Categorical {
    feature: usize,
    /// Missing values take one more.
    buckets: Buckets,
    first_bit: usize,
    sets: usize,
    /// How many sets have been given their bits.
    placed: usize,
}

impl Categorical {
    fn first_bit_of(&self, value: f32) -> usize {
        let bucket = if value.is_nan() { self.buckets.len() } else { self.buckets.of(value) };
        self.first_bit + bucket * self.sets
    }
}

/// Keeps the order of numbers, with both zeros alike, and is never 0 or `u32::MAX`.
#[inline(always)]
fn key(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31)
}

impl Keys {
    /// `None` if the sets need too much memory, or a very wide row needs more than comparisons.
    pub fn new(parts: &ModelParts, alters_values: bool) -> Option<Self> {
        let mut sets = BTreeMap::<usize, Vec<_>>::new();
        for split in parts.splits() {
            if let Rule::OneOf(set) = &split.rule {
                sets.entry(split.feature as usize).or_default().push(set);
            }
        }
        let features = parts.schema.len();
        let is_lazy = features > 64 + 16 * parts.trees().count();
        if is_lazy && (alters_values || !sets.is_empty()) {
            return None;
        }
        let (mut categorical, mut first_bit) = (Vec::new(), 2);
        for (feature, sets) in sets {
            let (buckets, sets) = (Buckets::new(&sets), sets.len());
            let end = sets.saturating_mul(buckets.len() + 1).saturating_add(first_bit);
            categorical.push(Categorical { feature, buckets, first_bit, sets, placed: 0 });
            first_bit = (end <= MAX_SET_BITS).then_some(end)?;
        }
        let mut bits = vec![0; first_bit.div_ceil(32)];
        bits[0] = 0b10;
        Some(Self { features, is_lazy, categorical, bits })
    }

    /// The slot of the key that a split tests, and its bound: the greatest key that goes left, or
    /// the number of its set. Each split of the model may be placed once.
    pub fn place(&mut self, split: &Split) -> (u32, u32) {
        let (feature, missing_goes_right) = (split.feature as usize, split.missing == Side::Right);
        let set = match &split.rule {
            Rule::Below(threshold) => {
                let slot = 1 + feature + self.features * usize::from(missing_goes_right);
                return (slot as u32, key(*threshold) - 1);
            }
            Rule::OneOf(set) => set,
        };
        let at = self.categorical.partition_point(|other| other.feature < feature);
        let own = &mut self.categorical[at];
        let members = set.iter().map(|code| code as f32);
        for value in members.chain(missing_goes_right.then_some(f32::NAN)) {
            let bit = own.first_bit_of(value) + own.placed;
            self.bits[bit / 32] |= 1 << (bit % 32);
        }
        own.placed += 1;
        ((1 + 2 * self.features + at) as u32, own.placed as u32 - 1)
    }

    /// How many values a row has, and how many keys.
    pub fn widths(&self) -> (usize, usize) {
        let keys = 1 + 2 * self.features + self.categorical.len();
        (self.features, if self.is_lazy { 0 } else { keys })
    }

    pub fn has_sets(&self) -> bool {
        !self.categorical.is_empty()
    }

    /// Writes the keys of so many rows.
    #[inline(always)]
    pub fn fill(&self, rows: usize, values: &[f32], keys: &mut Vec<u32>) {
        let (features, width) = self.widths();
        keys.resize(rows * width, 0);
        for (row, keys) in keys.chunks_mut(width.max(1)).enumerate() {
            let values = &values[row * features..][..features];
            keys[0] = 0;
            let (least, rest) = keys[1..].split_at_mut(features);
            let (greatest, of_sets) = rest.split_at_mut(features);
            for ((least, greatest), &value) in least.iter_mut().zip(greatest).zip(values) {
                let missing = u32::from(value.is_nan()).wrapping_neg();
                (*least, *greatest) = (key(value) & !missing, key(value) | missing);
            }
            for (key, own) in of_sets.iter_mut().zip(&self.categorical) {
                *key = own.first_bit_of(values[own.feature]) as u32;
            }
        }
    }

    /// Whether a row goes right, given its keys, in a model that has sets.
    #[inline(always)]
    pub fn test_with_sets(&self, keys: &[u32], slot: usize, bound: u32) -> bool {
        let (in_set, compared) = (keys[slot].wrapping_add(bound), u32::from(bound < keys[slot]));
        let bit = select_unpredictable(slot > 2 * self.features, in_set, compared);
        self.bits[bit as usize / 32] >> (bit % 32) & 1 == 1
    }

    /// Whether a row goes right, given its values.
    #[inline(always)]
    pub fn test_lazily(values: &[f32], slot: usize, bound: u32) -> bool {
        let missing_goes_right = slot > values.len();
        let first_slot = select_unpredictable(missing_goes_right, 1 + values.len(), 1);
        let value = values[slot.saturating_sub(first_slot)];
        (slot > 0) & select_unpredictable(value.is_nan(), missing_goes_right, bound < key(value))
    }
}
