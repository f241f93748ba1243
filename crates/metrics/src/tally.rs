//! Exact totals: a weighted mean, and a table of weights.

use boskage_tensor_core::ExactSum;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::input::{Block, Domains, Rows};

/// The two sums of a weighted mean.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WeightedMean {
    pub(crate) total: ExactSum,
    pub(crate) weight: ExactSum,
}

impl WeightedMean {
    /// A term of no weight is absent, even if it is infinite.
    pub(crate) fn add(&mut self, term: f64, weight: f64) {
        if weight > 0.0 {
            self.total.add(term * weight);
            self.weight.add(weight);
        }
    }

    /// [`add`](Self::add) for many terms, which it overwrites.
    pub(crate) fn add_all(&mut self, terms: &mut [f64], weights: Option<&[f64]>) {
        if let Some(weights) = weights {
            for (term, &weight) in terms.iter_mut().zip(weights) {
                *term = if weight > 0.0 { *term * weight } else { 0.0 };
            }
            self.weight.add_slice(weights);
        } else {
            self.weight.add_count(terms.len() as u64);
        }
        self.total.add_slice(terms);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.total.merge(&other.total);
        self.weight.merge(&other.weight);
    }

    pub(crate) fn value(&self) -> f64 {
        self.total.value() / self.weight.value()
    }
}

/// The weight that has fallen in each of a fixed number of cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// Rows that came without weights.
    counts: Vec<u64>,
    /// The other rows; empty until there is one.
    weights: Vec<ExactSum>,
}

impl Tally {
    /// A cell number for what must not be counted.
    pub(crate) const NOWHERE: u32 = u32::MAX;

    pub(crate) fn new(cells: usize) -> Self {
        Self { counts: vec![0; cells], weights: Vec::new() }
    }

    pub(crate) fn has_len(&self, cells: usize) -> bool {
        self.counts.len() == cells && [0, cells].contains(&self.weights.len())
    }

    pub(crate) fn get(&self, cell: usize) -> f64 {
        let Some(mut sum) = self.weights.get(cell).cloned() else {
            return self.counts[cell] as f64;
        };
        sum.add_count(self.counts[cell]);
        sum.value()
    }

    /// Counts all the rows or, on an error, none. `locate` is given a buffer of floats to work
    /// in, and lists the same number of cells for each row.
    pub(crate) fn update(
        &mut self,
        rows: &Rows<'_>,
        domains: Domains,
        locate: impl Fn(&Block<'_>, &mut Vec<f64>, &mut Vec<u32>) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let len = self.counts.len();
        if rows.cells() < len {
            // Listing a small batch's cells costs less than a second table.
            let lists = rows.fold(domains, Vec::new, |lists, block| {
                let mut cells = Vec::new();
                locate(block, &mut Vec::new(), &mut cells)?;
                lists.push((cells, block.weights.map(<[f64]>::to_vec)));
                Ok(())
            })?;
            lists.iter().flatten().for_each(|(cells, weights)| self.add(cells, weights.as_deref()));
            return Ok(());
        }
        let start = || (Self::new(len), Vec::new(), Vec::new());
        let parts = rows.fold(domains, start, |(part, buffer, cells), block| {
            locate(block, buffer, cells).map(|()| part.add(cells, block.weights))
        })?;
        parts.iter().for_each(|(part, ..)| self.merge(part));
        Ok(())
    }

    /// Adds rows that came without weights.
    pub(crate) fn add_count(&mut self, cell: u32, rows: u64) {
        self.counts[cell as usize] = self.counts[cell as usize].wrapping_add(rows);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for (count, other) in self.counts.iter_mut().zip(&other.counts) {
            *count = count.wrapping_add(*other);
        }
        self.weights.resize(self.weights.len().max(other.weights.len()), ExactSum::new());
        self.weights.iter_mut().zip(&other.weights).for_each(|(sum, other)| sum.merge(other));
    }

    fn add(&mut self, cells: &[u32], weights: Option<&[f64]>) {
        let Some(weights) = weights else {
            let counts = self.counts.as_mut_slice();
            for &cell in cells {
                if let Some(count) = counts.get_mut(cell as usize) {
                    *count = count.wrapping_add(1);
                }
            }
            return;
        };
        self.weights.resize(self.counts.len(), ExactSum::new());
        for (cells, &weight) in cells.chunks(cells.len() / weights.len()).zip(weights) {
            for &cell in cells {
                if let Some(sum) = self.weights.get_mut(cell as usize) {
                    sum.add(weight);
                }
            }
        }
    }
}

/// The weighted mean of those values that are not NaN: this is where a 0/0 is left out.
pub(crate) fn mean_of_defined(values_and_weights: impl Iterator<Item = (f64, f64)>) -> f64 {
    let mut mean = WeightedMean::default();
    values_and_weights.filter(|(value, _)| !value.is_nan()).for_each(|(v, w)| mean.add(v, w));
    mean.value()
}
