//! Weighted statistics of the labels, exact and over all ranks.

use boskage_tensor_core::{Collective, ExactSum};

use super::{LossInputs, Quantiles};
use crate::Result;
use crate::data::Shard;

/// One output's labels and weights.
pub(super) struct LabelColumn<'a> {
    pub(super) labels: &'a [f32],
    pub(super) weights: Option<&'a [f32]>,
    pub(super) shard: Shard,
    pub(super) collective: &'a dyn Collective,
}

impl<'a> LabelColumn<'a> {
    pub(super) fn new(rows: LossInputs<'a>, output: usize) -> Self {
        let labels = rows.labels.get(output).unwrap_or(&rows.labels[0]);
        Self {
            labels,
            weights: rows.weights.of(output),
            shard: rows.shard,
            collective: rows.collective,
        }
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row].into())
    }

    fn total(&self, mut sum: ExactSum) -> Result<f64> {
        sum.sync(self.collective)?;
        Ok(sum.value())
    }

    pub(super) fn sum(&self, term: impl Fn(usize) -> f64) -> Result<f64> {
        self.total((0..self.labels.len()).map(|row| self.weight(row) * term(row)).collect())
    }

    pub(super) fn total_weight(&self) -> Result<f64> {
        self.weights.map_or(Ok(self.shard.total_rows as f64), |_| self.sum(|_| 1.0))
    }

    pub(super) fn mean(&self, transform: impl Fn(f64) -> f64) -> Result<f64> {
        let sum = self.sum(|row| transform(self.labels[row].into()))?;
        Ok(sum / self.total_weight()?.max(f64::MIN_POSITIVE))
    }

    pub(super) fn quantile(&self, alpha: f32) -> Result<f64> {
        let Self { shard, collective, .. } = *self;
        let quantiles = Quantiles::new(shard.total_rows, self.weights, collective)?;
        Ok(quantiles.by_group(alpha, 1, &vec![0; shard.rows], self.labels)?[0].into())
    }

    /// The weight of each class, where the labels are class numbers.
    pub(super) fn class_weights(&self, classes: usize) -> Result<Vec<f64>> {
        let mut sums = vec![ExactSum::new(); classes];
        for (row, &label) in self.labels.iter().enumerate() {
            sums[label as usize].add(self.weight(row));
        }
        sums.into_iter().map(|sum| self.total(sum)).collect()
    }
}
