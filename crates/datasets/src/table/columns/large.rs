//! Watches a numeric column for whole numbers that `f32` cannot tell apart.

use std::collections::HashSet;

use super::Type;
use crate::table::cell::compact_date;

/// From here on, neighbouring whole numbers can round to one `f32`.
const LIMIT: f64 = 16_777_216.0;

/// A column with more large values than this is a quantity, or has an id for every row.
const MAX_IDS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct LargeNumbers {
    cells: usize,
    distinct: HashSet<u64>,
    fractional: bool,
    /// Whether any value is small, or infinite.
    mixed: bool,
}

impl LargeNumbers {
    pub fn watch(&mut self, values: &[f64]) {
        let is_settled = self.fractional || self.distinct.len() > MAX_IDS;
        let is_large = |value: &&f64| (LIMIT..f64::INFINITY).contains(&value.abs());
        self.mixed = self.mixed || values.iter().any(|value| !value.is_nan() && !is_large(&value));
        if is_settled || !values.iter().fold(false, |any, value| any | (value.abs() >= LIMIT)) {
            return;
        }
        for &value in values.iter().filter(is_large) {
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

    /// What such a column holds instead, if its values are few: dates written as 20240131, or ids
    /// that recur as the codes of categories do.
    pub fn truer_type(&self) -> Option<Type> {
        if self.distinct.len() > MAX_IDS || !self.were_rounded() {
            return None;
        }
        let is_date = |&bits: &u64| compact_date(f64::from_bits(bits)).is_some();
        if !self.mixed && self.distinct.iter().all(is_date) {
            return Some(Type::Date { origin: 0 });
        }
        (self.distinct.len() <= self.cells / 2).then_some(Type::Category)
    }
}
