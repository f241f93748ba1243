//! Remembering a metric's value between updates.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::{Error, Metric};

/// A metric that computes at most once between changes, and remembers its last
/// [`forward`](Metric::forward). It is saved exactly as the metric inside it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound(serialize = "M: Serialize", deserialize = "M: Deserialize<'de>"))]
pub struct Cached<M: Metric> {
    metric: M,
    #[serde(skip)]
    value: OnceLock<M::Output>,
    #[serde(skip)]
    last_batch: Option<M::Output>,
}

impl<M: Metric> Cached<M> {
    /// Wraps a metric, with nothing remembered.
    pub fn new(metric: M) -> Self {
        Self { metric, value: OnceLock::new(), last_batch: None }
    }

    /// The value, if it has been computed since the last change.
    pub fn cached(&self) -> Option<&M::Output> {
        self.value.get()
    }

    /// What `forward` last returned, unless there was a reset since.
    pub fn last_batch(&self) -> Option<&M::Output> {
        self.last_batch.as_ref()
    }

    /// The metric inside.
    pub fn inner(&self) -> &M {
        &self.metric
    }

    /// The metric inside, to change. The value is forgotten.
    pub fn inner_mut(&mut self) -> &mut M {
        self.value.take();
        &mut self.metric
    }
}

impl<M: Metric<Output: Clone>> Metric for Cached<M> {
    type Input<'a> = M::Input<'a>;
    type Output = M::Output;

    fn fresh(&self) -> Self {
        Self::new(self.metric.fresh())
    }

    fn update(&mut self, input: &Self::Input<'_>) -> Result<(), Error> {
        self.inner_mut().update(input)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.inner_mut().merge(&other.metric)
    }

    fn compute(&self) -> M::Output {
        // Not `get_or_init`: while a parallel compute waits, rayon may run a job on this thread
        // that asks for the value again.
        self.value.get().cloned().unwrap_or_else(|| {
            let value = self.metric.compute();
            self.value.get_or_init(|| value).clone()
        })
    }

    fn forward(&mut self, input: &Self::Input<'_>) -> Result<M::Output, Error> {
        let value = self.inner_mut().forward(input)?;
        Ok(self.last_batch.insert(value).clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mean;

    #[test]
    fn with_no_update_in_between_compute_returns_the_cache_as_it_is() {
        let metric = Cached { value: 5.0.into(), ..Cached::new(Mean::mae()) };
        assert_eq!(metric.compute(), 5.0);
    }
}
