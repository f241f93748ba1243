mod bad_input;
mod behaviour;
mod checkpoints;
mod devices;
mod naive;
mod objectives;
mod params;
mod shaping;
mod streaming;
mod vectors;
mod xgboost;

use boskage_gbdt_core::{Dataset, Model, Params, ParamsBuilder, Trainer};

/// XGBoost's defaults, changed by settings like `eta=0.1 max_depth=3`.
pub fn builder(settings: &str) -> ParamsBuilder {
    let pairs = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    pairs.fold(Params::xgboost(), |params, (name, value)| params.set(name, value).unwrap())
}

pub fn train(settings: &str, rows: &Dataset<'_>, rounds: usize) -> Model {
    Trainer::new(&builder(settings).build().unwrap()).fit(rows, rounds).unwrap().model
}
