mod bad_input;
mod behaviour;
mod changed_params;
mod checkpoint_formats;
mod checkpoints;
mod devices;
mod leaves_and_features;
mod naive;
mod objectives;
mod params;
mod scales;
mod sessions;
mod shaping;
mod streaming;
mod unseen;
mod vector_leaves;
mod vectors;
mod xgboost;

use boskage_gbdt_core::device::conformance::with_settings;
use boskage_gbdt_core::{Dataset, Model, Params, ParamsBuilder, Trainer};

/// XGBoost's defaults, changed by settings like `eta=0.1 max_depth=3`.
pub fn builder(settings: &str) -> ParamsBuilder {
    with_settings(Params::xgboost(), settings)
}

pub fn train(settings: &str, rows: &Dataset<'_>, rounds: usize) -> Model {
    Trainer::new(&builder(settings).build().unwrap()).fit(rows, rounds).unwrap().model
}
