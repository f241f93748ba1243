//! What a program may hand to training, and what must not matter about it.

mod precision;
mod types;
mod wide_sparse;

use boskage_gbdt_core::{Dataset, Model};

fn fit(rows: &Dataset<'_>) -> Model {
    crate::common::train("", rows, 10)
}
