//! Several metrics that are fed together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::mismatch_unless;
use crate::{Area, Batch, Calibration, ClassScore, Error, Mean, Metric, Moments, Ordered, Ranking};

macro_rules! any_metric {
    ($($kind:ident),*) => {
        /// Any metric of the catalogue whose value is one number. Each converts with `into()`.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum AnyMetric {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $kind($kind),)*
        }

        $(impl From<$kind> for AnyMetric {
            fn from(metric: $kind) -> Self {
                Self::$kind(metric)
            }
        })*

        impl AnyMetric {
            fn fits(&self, other: &Self) -> bool {
                match (self, other) {
                    $((Self::$kind(ours), Self::$kind(theirs)) => ours.fits(theirs),)*
                    _ => false,
                }
            }
        }

        impl Metric for AnyMetric {
            type Input<'a> = Batch<'a>;
            type Output = f64;

            fn fresh(&self) -> Self {
                match self {
                    $(Self::$kind(metric) => metric.fresh().into(),)*
                }
            }

            fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
                match self {
                    $(Self::$kind(metric) => metric.update(batch),)*
                }
            }

            fn merge(&mut self, other: &Self) -> Result<(), Error> {
                match (self, other) {
                    $((Self::$kind(ours), Self::$kind(theirs)) => ours.merge(theirs),)*
                    _ => Err(Error::Mismatch),
                }
            }

            fn compute(&self) -> f64 {
                match self {
                    $(Self::$kind(metric) => metric.compute(),)*
                }
            }
        }
    };
}

any_metric!(Area, Calibration, ClassScore, Mean, Moments, Ordered, Ranking);

/// Named metrics that take the same batches. If one refuses a batch, none counts it.
///
/// A metric of your own, or one whose value is not one number, goes beside it in a pair:
///
/// ```
/// use boskage_metrics::{Batch, Collection, ConfusionMatrix, Mean, Metric, Task};
///
/// let scores = Collection::new().with("accuracy", Mean::accuracy())?;
/// let mut both = (scores, ConfusionMatrix::new(Task::multiclass(2))?);
/// both.update(&Batch::new(&[0, 1], &[1, 1]))?;
/// let (scores, matrix) = both.compute();
/// assert_eq!((scores["accuracy"], matrix[[1, 0]]), (0.5, 1.0));
/// # Ok::<(), boskage_metrics::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[must_use]
pub struct Collection {
    members: BTreeMap<String, AnyMetric>,
}

impl Collection {
    /// A collection with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a member.
    ///
    /// # Errors
    /// When the name is taken.
    pub fn with(mut self, name: &str, metric: impl Into<AnyMetric>) -> Result<Self, Error> {
        match self.members.insert(name.to_owned(), metric.into()) {
            None => Ok(self),
            Some(_) => Err(Error::DuplicateName { name: name.to_owned() }),
        }
    }

    /// The member of this name.
    pub fn get(&self, name: &str) -> Option<&AnyMetric> {
        self.members.get(name)
    }

    /// What the members make of one batch, known to merge into them.
    fn trial(&self, batch: &Batch<'_>) -> Result<Self, Error> {
        let mut alone = self.fresh();
        alone.members.values_mut().try_for_each(|metric| metric.update(batch))?;
        self.check_fits(&alone).map(|()| alone)
    }

    fn check_fits(&self, other: &Self) -> Result<(), Error> {
        let mut pairs = self.members.values().zip(other.members.values());
        mismatch_unless(
            self.members.keys().eq(other.members.keys()) && pairs.all(|(a, b)| a.fits(b)),
        )
    }

    fn map<T>(&self, each: impl Fn(&AnyMetric) -> T) -> BTreeMap<String, T> {
        self.members.iter().map(|(name, metric)| (name.clone(), each(metric))).collect()
    }
}

impl Metric for Collection {
    type Input<'a> = Batch<'a>;
    type Output = BTreeMap<String, f64>;

    fn fresh(&self) -> Self {
        Self { members: self.map(AnyMetric::fresh) }
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.merge(&self.trial(batch)?)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.check_fits(other)?;
        self.members.values_mut().zip(other.members.values()).try_for_each(|(a, b)| a.merge(b))
    }

    fn compute(&self) -> Self::Output {
        self.map(AnyMetric::compute)
    }
}

/// The collection changes last, once it cannot fail, so both sides take a batch or neither does.
impl<M: for<'a> Metric<Input<'a> = Batch<'a>>> Metric for (Collection, M) {
    type Input<'a> = Batch<'a>;
    type Output = (BTreeMap<String, f64>, M::Output);

    fn fresh(&self) -> Self {
        (self.0.fresh(), self.1.fresh())
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let alone = self.0.trial(batch)?;
        self.1.update(batch)?;
        self.0.merge(&alone)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.0.check_fits(&other.0)?;
        self.1.merge(&other.1)?;
        self.0.merge(&other.0)
    }

    fn compute(&self) -> Self::Output {
        (self.0.compute(), self.1.compute())
    }

    fn forward(&mut self, batch: &Batch<'_>) -> Result<Self::Output, Error> {
        let alone = self.0.trial(batch)?;
        let other = self.1.forward(batch)?;
        self.0.merge(&alone).map(|()| (alone.compute(), other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ConfusionMatrix, Scores, Task};

    #[test]
    fn a_batch_that_one_of_a_pair_refuses_counts_in_neither() {
        let loss = Collection::new().with("loss", Mean::log_loss(Scores::Probabilities)).unwrap();
        let mut both = (loss, ConfusionMatrix::new(Task::binary(0.5)).unwrap());
        let before = both.to_json().unwrap();
        // The matrix takes no shares as labels, and the loss no probability above 1.
        for (prediction, label) in [(0.9, 0.5), (1.5, 1.0)] {
            both.update(&Batch::new(&[prediction], &[label])).unwrap_err();
            assert_eq!(both.to_json().unwrap(), before);
        }
    }
}
