//! The catalogue's metrics as enums, which can be stored and restored without knowing their kind.

use std::any::Any;

use serde::{Deserialize, Serialize};

use crate::{
    Area, Batch, Calibration, ClassReport, ClassScore, ConfusionMatrix, Curves, Error, Mean,
    Metric, Moments, Ordered, Ranking, Value,
};

macro_rules! one_of {
    ($(#[$doc:meta])* $visibility:vis $name:ident -> $output:ty: $($kind:ident),*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        $visibility enum $name {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $kind($kind),)*
        }

        $(impl From<$kind> for $name {
            fn from(metric: $kind) -> Self {
                Self::$kind(metric)
            }
        })*

        impl $name {
            /// A copy of a metric, if it is of one of these kinds.
            pub(super) fn recognise(metric: &dyn Any) -> Option<Self> {
                metric.downcast_ref().cloned()
                    $(.or_else(|| metric.downcast_ref().cloned().map(Self::$kind)))*
            }

            pub(super) fn as_any(&self) -> &dyn Any {
                match self {
                    $(Self::$kind(metric) => metric,)*
                }
            }

            pub(super) fn fits(&self, other: &Self) -> bool {
                match (self, other) {
                    $((Self::$kind(ours), Self::$kind(theirs)) => ours.fits(theirs),)*
                    _ => false,
                }
            }
        }

        impl Metric for $name {
            type Input<'a> = Batch<'a>;
            type Output = $output;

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

            fn compute(&self) -> $output {
                match self {
                    $(Self::$kind(metric) => metric.compute().into(),)*
                }
            }
        }
    };
}

one_of! {
    /// Any metric of the catalogue whose value is one number. Each converts with `into()`.
    pub AnyMetric -> f64: Area, Calibration, ClassScore, Mean, Moments, Ordered, Ranking
}

one_of! {
    /// The rest of the catalogue.
    pub(super) TableMetric -> Value: ClassReport, ConfusionMatrix, Curves
}
