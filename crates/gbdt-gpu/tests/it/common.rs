//! The card, tables and comparisons that the tests share.

use std::sync::LazyLock;

use boskage_gbdt_core::device::conformance::{as_sparse, with_settings};
use boskage_gbdt_core::{Absent, Dataset, Fit, Params, Trainer};
use boskage_gbdt_gpu::Gpu;
use boskage_tensor_core::Csr;
use boskage_tensor_core::random::Key;
use ndarray::{Array2, ArrayView2};

pub static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().unwrap());

/// XGBoost's defaults, changed by `name=value` words.
pub fn params(settings: &str) -> Params {
    with_settings(Params::xgboost(), settings).build().unwrap()
}

/// Uniform values in `[0, 1)`, of which the share `missing` is NaN.
pub fn values(rows: usize, columns: usize, missing: f64) -> Array2<f32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        let key = Key::new(column as u64).child(row as u64);
        if key.unit(0) < missing { f32::NAN } else { key.unit(1) as f32 }
    })
}

/// Depends on every column, and on whether it is missing.
pub fn amounts(x: &Array2<f32>) -> Vec<f32> {
    let term = |(at, &value): (usize, &f32)| {
        let value = if value.is_nan() { (at % 2) as f32 } else { value };
        (value * (2 + at % 5) as f32).sin()
    };
    x.outer_iter().map(|row| row.iter().enumerate().map(term).sum()).collect()
}

pub fn classes(x: &Array2<f32>, classes: usize) -> Vec<f32> {
    amounts(x).iter().map(|amount| (amount.abs() as usize % classes) as f32).collect()
}

/// Stores the values that are not NaN.
pub fn sparse(x: ArrayView2<'_, f32>) -> Csr {
    as_sparse(x, Absent::Missing)
}

/// Trains on `gpu`, watching the training rows, and checks the model and curves against the CPU's.
#[track_caller]
pub fn fit_on(gpu: &Gpu, settings: &str, rows: &Dataset<'_>, rounds: usize) -> Fit {
    let params = params(settings);
    let fit = Trainer::new(&params).device(gpu).watch("train", rows).fit(rows, rounds).unwrap();
    let cpu_params = params.to_builder().set("device", "cpu").unwrap().build().unwrap();
    let known = Trainer::new(&cpu_params).watch("train", rows).fit(rows, rounds).unwrap();
    let context = format!("{} rows with {settings:?}", rows.rows());
    assert!(fit.model.to_bytes() == known.model.to_bytes(), "the models differ: {context}");
    assert_eq!(format!("{:?}", fit.history), format!("{:?}", known.history), "{context}");
    fit
}

#[track_caller]
pub fn fit(settings: &str, rows: &Dataset<'_>, rounds: usize) -> Fit {
    fit_on(&GPU, settings, rows, rounds)
}

pub fn splits(fit: &Fit) -> usize {
    fit.model.trees().map(|tree| tree.splits().count()).sum()
}
