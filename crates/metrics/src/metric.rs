//! The trait of every metric: update, merge, compute, reset, save.

use boskage_tensor_core::Collective;
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, stored};

/// A value that is accumulated over batches.
///
/// Every metric of this crate's catalogue gives the same bits however the rows are divided among
/// batches, threads and ranks, and in whatever order the parts are merged.
pub trait Metric: Sized {
    /// What one update takes: a [`Batch`](crate::Batch), throughout the catalogue.
    type Input<'a>: ?Sized;
    /// What the metric reports.
    type Output;

    /// A metric with the same settings that has seen nothing.
    #[must_use]
    fn fresh(&self) -> Self;

    /// Takes in a batch.
    ///
    /// # Errors
    /// When shapes disagree or a value is out of range. Nothing of that batch is then counted.
    fn update(&mut self, input: &Self::Input<'_>) -> Result<(), Error>;

    /// Takes in all that another metric has seen.
    ///
    /// # Errors
    /// When its settings or columns differ.
    fn merge(&mut self, other: &Self) -> Result<(), Error>;

    /// The value over everything seen since the last reset.
    fn compute(&self) -> Self::Output;

    /// Forgets everything seen.
    fn reset(&mut self) {
        *self = self.fresh();
    }

    /// The value so far, after which the metric starts again: one call for the end of an epoch.
    fn compute_and_reset(&mut self) -> Self::Output {
        let value = self.compute();
        self.reset();
        value
    }

    /// The value of one batch, without touching this metric's state.
    ///
    /// # Errors
    /// As [`update`](Self::update).
    fn of(&self, input: &Self::Input<'_>) -> Result<Self::Output, Error> {
        let mut alone = self.fresh();
        alone.update(input)?;
        Ok(alone.compute())
    }

    /// Takes in a batch, and returns the value of that batch alone.
    ///
    /// # Errors
    /// As [`update`](Self::update).
    fn forward(&mut self, input: &Self::Input<'_>) -> Result<Self::Output, Error> {
        let mut alone = self.fresh();
        alone.update(input)?;
        self.merge(&alone)?;
        Ok(alone.compute())
    }

    /// Calls `update` for each item on rayon's threads, and merges what they saw. One large
    /// [`Batch`](crate::Batch) needs no such help: it is divided among the threads anyway.
    ///
    /// # Errors
    /// When `update` fails. No item is then counted.
    fn par_update<T: Send>(
        &mut self,
        items: impl IntoParallelIterator<Item = T>,
        update: impl Fn(&mut Self, T) -> Result<(), Error> + Send + Sync,
    ) -> Result<(), Error>
    where
        Self: Send + Sync,
    {
        let seen = items
            .into_par_iter()
            .try_fold(|| self.fresh(), |mut part, item| update(&mut part, item).map(|()| part))
            .try_reduce_with(|mut left, right| left.merge(&right).map(|()| left));
        seen.map_or(Ok(()), |seen| self.merge(&seen?))
    }

    /// A copy of this metric merged over all ranks, each of which must make the call. The local
    /// state stays as it is, so updates can go on without counting any row twice.
    ///
    /// # Errors
    /// When a rank has stopped the job, or the ranks' settings differ.
    fn synced(&self, collective: &dyn Collective) -> Result<Self, Error>
    where
        Self: Serialize + DeserializeOwned,
    {
        stored::merge_ranks(Ok(self), collective, Ok)
    }

    /// The settings and state, with a format version. NaN and infinity survive.
    ///
    /// # Errors
    /// When a metric of your own cannot be written as JSON.
    fn to_json(&self) -> Result<String, Error>
    where
        Self: Serialize,
    {
        stored::to_json(self)
    }

    /// Restores what [`to_json`](Self::to_json) wrote, ready to carry on.
    ///
    /// # Errors
    /// When the text is damaged, holds another kind of metric or comes from a later format.
    fn from_json(json: &str) -> Result<Self, Error>
    where
        Self: DeserializeOwned,
    {
        stored::from_json(json)
    }
}
