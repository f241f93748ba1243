//! A named metric over batches.

use boskage_tensor_core::Collective;
use serde::{Deserialize, Serialize};

use crate::error::mismatch_unless;
use crate::{AnyMetric, Error, Metric, NamedMetric, Scored};

/// The streaming form of a [`NamedMetric`]. Errors count rows from the first batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accumulator {
    name: NamedMetric,
    rows: usize,
    /// Chosen by the shapes of the first rows.
    metric: Option<AnyMetric>,
}

impl Accumulator {
    pub(super) fn new(name: NamedMetric) -> Self {
        Self { name, rows: 0, metric: None }
    }

    /// Takes in a batch, as [`Metric::update`] does, with no need to import that trait.
    ///
    /// # Errors
    /// When the shapes or values do not suit the metric. Nothing of that batch is then counted.
    pub fn update(&mut self, input: &Scored<'_>) -> Result<(), Error> {
        let batch = input.batch();
        let Some(rows) = batch.rows()? else { return Ok(()) };
        let updated = match &mut self.metric {
            Some(metric) => metric.update(&batch),
            None => {
                let mut metric = self.name.resolve(rows.width, rows.group_sizes.is_some())?;
                metric.update(&batch).map(|()| self.metric = Some(metric))
            }
        };
        updated.map_err(|mut error| {
            if let Error::Value { row, .. } = &mut error {
                *row = row.saturating_add(self.rows);
            }
            error
        })?;
        self.rows = self.rows.saturating_add(rows.count);
        Ok(())
    }

    /// The value over the rows of all ranks, each of which must make the call.
    ///
    /// # Errors
    /// As [`Metric::synced`].
    pub fn finish(&self, collective: &dyn Collective) -> Result<f64, Error> {
        Ok(if collective.ranks() == 1 {
            self.compute()
        } else {
            self.synced(collective)?.compute()
        })
    }
}

impl Metric for Accumulator {
    type Input<'a> = Scored<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self::new(self.name.clone())
    }

    fn update(&mut self, input: &Scored<'_>) -> Result<(), Error> {
        Self::update(self, input)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.name == other.name)?;
        match (&mut self.metric, &other.metric) {
            (Some(ours), Some(theirs)) => ours.merge(theirs)?,
            (ours @ None, theirs) => ours.clone_from(theirs),
            (Some(_), None) => {}
        }
        self.rows = self.rows.saturating_add(other.rows);
        Ok(())
    }

    fn compute(&self) -> f64 {
        match (&self.metric, &self.name) {
            (Some(metric), _) => metric.compute(),
            (None, NamedMetric::Ndcg { minus, .. } | NamedMetric::Map { minus, .. }) => {
                f64::from(!minus)
            }
            (None, NamedMetric::ActualOverExpected) => f64::NAN,
            (None, name) if name.higher_is_better() => f64::NAN,
            (None, _) => 0.0,
        }
    }
}
