//! Where a column's values go.

use boskage_tensor_core::{Field, TableBuilder};

use super::plan::ColumnPlan;
use super::precision::is_rounded;
use crate::table::budget::reserve;
use crate::table::texts::Texts;

/// Takes a column's values in row order. Categories come as codes, dates as days since 1970, words
/// as their `word_code`, and NaN is missing.
pub trait Sink: Send + Sync {
    /// Whether the kept columns are wanted too.
    const KEEPS_ROWS: bool = false;
    /// Whether it never turns to fingerprints.
    const KEEPS_NAMES: bool = true;

    fn new(plan: &ColumnPlan) -> Self;

    fn expect_rows(&mut self, _rows: usize) {}

    fn push(&mut self, values: &[f64]);

    /// Shows the sink the categories found so far, between waves.
    fn review(&mut self, _names: &Texts) {}

    /// Whether the sink has seen enough names, and takes each category's `fingerprint` from now on.
    fn takes_fingerprints(&self) -> bool {
        false
    }

    /// Replaces each code that it was given by the one at that position.
    fn recode(&mut self, _codes: &[f32]) {}

    /// Shows `visit` the values that it was given, in parts, if it keeps them.
    fn replay(&self, _visit: impl FnMut(&[f64])) {}
}

impl Sink for () {
    fn new(_: &ColumnPlan) {}

    fn push(&mut self, _: &[f64]) {}
}

/// Holds the values: as `f32`, until a wide column has one that this would round.
#[derive(Debug, Default)]
pub struct Values {
    is_wide: bool,
    narrow: Vec<f32>,
    exact: Option<Vec<f64>>,
}

impl Sink for Values {
    const KEEPS_ROWS: bool = true;

    fn new(plan: &ColumnPlan) -> Self {
        Self { is_wide: plan.is_wide, ..Self::default() }
    }

    fn expect_rows(&mut self, rows: usize) {
        reserve(&mut self.narrow, rows);
    }

    fn push(&mut self, values: &[f64]) {
        if self.is_wide && self.exact.is_none() && values.iter().copied().any(is_rounded) {
            self.exact = Some(widen(std::mem::take(&mut self.narrow)));
        }
        match &mut self.exact {
            Some(exact) => exact.extend_from_slice(values),
            None => self.narrow.extend(values.iter().map(|&value| value as f32)),
        }
    }

    fn recode(&mut self, codes: &[f32]) {
        let present = self.narrow.iter_mut().filter(|value| !value.is_nan());
        present.for_each(|value| *value = codes[*value as usize]);
    }

    fn replay(&self, mut visit: impl FnMut(&[f64])) {
        const PART: usize = 1 << 12;
        self.narrow.chunks(PART).for_each(|part| visit(&widen(part.to_vec())));
        self.exact.iter().flat_map(|exact| exact.chunks(PART)).for_each(visit);
    }
}

impl Values {
    /// Moves the values so far into a table.
    pub fn drain_into(
        &mut self,
        table: TableBuilder,
        field: Field,
        keeps_exact: bool,
    ) -> TableBuilder {
        let (mut narrow, exact) = (std::mem::take(&mut self.narrow), self.exact.take());
        match exact {
            _ if keeps_exact => {
                let mut exact = exact.unwrap_or_else(|| widen(narrow));
                exact.shrink_to_fit();
                table.exact(field, exact)
            }
            Some(exact) => {
                table.field(field, Vec::from_iter(exact.iter().map(|&value| value as f32)))
            }
            None => {
                narrow.shrink_to_fit();
                table.field(field, narrow)
            }
        }
    }
}

fn widen(narrow: Vec<f32>) -> Vec<f64> {
    let mut exact = Vec::new();
    reserve(&mut exact, narrow.capacity());
    exact.extend(narrow.into_iter().map(f64::from));
    exact
}
