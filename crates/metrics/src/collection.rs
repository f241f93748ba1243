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
        let mut alone = self.fresh();
        alone.members.values_mut().try_for_each(|metric| metric.update(batch))?;
        self.merge(&alone)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        let mut pairs = self.members.values().zip(other.members.values());
        mismatch_unless(
            self.members.keys().eq(other.members.keys()) && pairs.all(|(a, b)| a.fits(b)),
        )?;
        self.members.values_mut().zip(other.members.values()).try_for_each(|(a, b)| a.merge(b))
    }

    fn compute(&self) -> Self::Output {
        self.map(AnyMetric::compute)
    }
}
