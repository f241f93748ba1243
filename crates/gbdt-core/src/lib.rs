#![doc = include_str!("../README.md")]

mod data;
pub use data::*;

mod params;
pub use params::{
    DropSampling, DropScaling, FeatureRef, GpuApi, GpuRequest, GrowPolicy, Monotone, MultiStrategy,
    PairMethod, ParamInfo, Params, ParamsBuilder, Sampling,
};

mod train;
pub use train::{
    Binned, Checkpoint, Curve, CustomMetric, EvalSet, Fit, MemoryLimit, Options, Round, Session,
    Trainer,
};

mod cpu;
pub use cpu::Cpu;

mod parallel;

mod grow;

mod objective;
pub use objective::{AftDistribution, CustomObjective, Objective, RankGain};

pub use boskage_gbdt_model as model;
pub use model::{Model, ModelError};

pub mod task;

pub mod device;
pub use device::Pair;

#[doc(hidden)]
pub mod formulas;

mod error;
pub use error::{BoxError, Error, Result};

// The types of other crates that our signatures use.
pub use boskage_metrics::{self as metrics, NamedMetric, Scored};
pub use boskage_tensor_core::collective::{self, Collective, CollectiveError};
pub use boskage_tensor_core::{
    self as tensor_core, Batch, BatchSource, Csr, CsrView, Field, Kind, Levels, Schema, Table,
    TableError,
};
pub use ndarray;

use boskage_tensor_core::simd;
