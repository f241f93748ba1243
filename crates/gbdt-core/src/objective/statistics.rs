//! Weighted statistics of the labels, exact and over all ranks.

use boskage_tensor_core::ExactSum;
use boskage_tensor_core::collective::Ranks;

use super::Quantiles;
use crate::Result;

/// One output's labels and weights.
pub(super) struct LabelColumn<'a> {
    pub(super) labels: &'a [f32],
    pub(super) weights: Option<&'a [f32]>,
    pub(super) ranks: Ranks<'a>,
}

impl LabelColumn<'_> {
    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row].into())
    }

    pub(super) fn sum(&self, term: impl Fn(usize) -> f64) -> Result<f64> {
        Ok(self.ranks.sum((0..self.labels.len()).map(|row| self.weight(row) * term(row)))?)
    }

    pub(super) fn total_weight(&self) -> Result<f64> {
        match self.weights {
            Some(_) => self.sum(|_| 1.0),
            None => Ok(self.ranks.count(self.labels.len())? as f64),
        }
    }

    pub(super) fn mean(&self, transform: impl Fn(f64) -> f64) -> Result<f64> {
        let sum = self.sum(|row| transform(self.labels[row].into()))?;
        Ok(sum / self.total_weight()?.max(f64::MIN_POSITIVE))
    }

    pub(super) fn quantile(&self, alpha: f32) -> Result<f64> {
        let rows = self.labels.len();
        let quantiles = Quantiles::new(self.ranks.count(rows)?, self.weights, self.ranks)?;
        Ok(quantiles.by_group(alpha, 1, &vec![0; rows], self.labels)?[0].into())
    }

    /// The weight of each class, where the labels are class numbers.
    pub(super) fn class_weights(&self, classes: usize) -> Result<Vec<f64>> {
        let mut sums = vec![ExactSum::new(); classes];
        for (row, &label) in self.labels.iter().enumerate() {
            sums[label as usize].add(self.weight(row));
        }
        sums.into_iter().map(|mut sum| Ok(sum.sync(self.ranks.0).map(|()| sum.value())?)).collect()
    }
}
