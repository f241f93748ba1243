#![doc = include_str!("../README.md")]

// The lifecycle.
mod cached;
mod custom;
mod error;
mod input;
mod metric;
mod stored;
pub use cached::Cached;
pub use custom::{Custom, Definition, Reduction, StateDict, States};
pub use error::Error;
pub use input::{Batch, Element, Predictions, Scores, Values};
pub use metric::Metric;

// The catalogue.
mod calibration;
mod classes;
mod curves;
mod diagnostics;
mod mean;
mod moments;
mod ordered;
mod ranking;
mod sort;
mod tally;
pub use boskage_tensor_core::AftDistribution;
pub use calibration::{Calibration, Norm};
pub use classes::{Average, ClassReport, ClassScore, ConfusionMatrix, Report, Score, Task};
pub use curves::{Area, Curve, Curves};
pub use diagnostics::{Lifetime, calibration_curve, kaplan_meier};
pub use mean::Mean;
pub use moments::Moments;
pub use ordered::Ordered;
pub use ranking::Ranking;

// Metrics chosen at run time.
mod collection;
mod named;
mod summary;
mod threshold;
pub use collection::{AnyMetric, Collection, Member};
pub use named::{Accumulator, NamedMetric, Scored};
pub use summary::{Summary, Value};
pub use threshold::{OperatingPoint, Threshold};

pub use boskage_tensor_core::collective::{self, Collective, Solo};
/// The version of ndarray that this crate's arrays are of.
pub use ndarray;
