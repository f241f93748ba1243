//! What a program may hand to training, and what must not matter about it.

mod precision;
mod types;
mod wide_sparse;

use boskage_gbdt_core::{Dataset, Model, Params, Trainer};

fn fit(rows: &Dataset<'_>) -> Model {
    Trainer::new(&Params::xgboost().build().unwrap()).fit(rows, 10).unwrap().model
}
