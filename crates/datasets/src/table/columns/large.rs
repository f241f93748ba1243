//! Watches a numeric column for whole numbers that `f32` cannot tell apart.

use std::collections::HashSet;

/// From here on, neighbouring whole numbers can round to one `f32`.
const LIMIT: f64 = 16_777_216.0;

/// A column with more large values than this is a quantity, or has an id for every row.
const MAX_IDS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct LargeNumbers {
    cells: usize,
    distinct: HashSet<u64>,
    fractional: bool,
}

impl LargeNumbers {
    pub fn watch(&mut self, values: &[f64]) {
        let is_settled = self.fractional || self.distinct.len() > MAX_IDS;
        if is_settled || !values.iter().fold(false, |any, value| any | (value.abs() >= LIMIT)) {
            return;
        }
        for &value in values.iter().filter(|value| value.abs() >= LIMIT && value.is_finite()) {
            if self.distinct.len() <= MAX_IDS {
                self.cells += 1;
                self.fractional |= value.fract() != 0.0;
                self.distinct.insert(value.to_bits());
            }
        }
    }

    /// Whether rounding merged some of the first few thousand distinct whole numbers.
    pub fn were_rounded(&self) -> bool {
        let narrowed = self.distinct.iter().map(|&bits| (f64::from_bits(bits) as f32).to_bits());
        !self.fractional && narrowed.collect::<HashSet<_>>().len() < self.distinct.len()
    }

    /// Whether those are few, and recur as the codes of categories do.
    pub fn are_ids(&self) -> bool {
        self.distinct.len() <= MAX_IDS.min(self.cells / 2) && self.were_rounded()
    }
}
