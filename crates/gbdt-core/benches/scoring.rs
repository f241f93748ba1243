//! Scoring, explaining and loading a model of 100 trees of depth 6.

#![allow(missing_docs, reason = "criterion's macros declare public items")]

use boskage_gbdt_core::{Dataset, Model, Params, Trainer};
use boskage_tensor_core::random::Key;
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::{Array2, s};

const ROWS: usize = 20_000;
const FEATURES: usize = 28;

fn scoring(criterion: &mut Criterion) {
    let value = |(row, feature)| Key::new(0).unit((row * FEATURES + feature) as u64) as f32;
    let x = Array2::from_shape_fn((ROWS, FEATURES), value);
    let y: Vec<f32> = x.rows().into_iter().map(|row| row.sum().sin()).collect();
    let params = Params::xgboost().build().unwrap();
    let model = Trainer::new(&params).fit(&Dataset::new(&x, &y[..]), 100).unwrap().model;

    let (mut rows, mut out) = (x.as_slice().unwrap().chunks(FEATURES).cycle(), [0.0]);
    criterion.bench_function("one row", |bench| {
        bench.iter(|| model.predict_row(rows.next().unwrap(), &mut out).unwrap());
    });
    let bytes = model.to_bytes();
    criterion.bench_function("load", |bench| bench.iter(|| Model::from_bytes(&bytes).unwrap()));

    let mut group = criterion.benchmark_group("batch");
    for rows in [16, 256, ROWS] {
        let batch = x.slice(s![..rows, ..]);
        group.throughput(Throughput::Elements(rows as u64));
        group.bench_function(BenchmarkId::new("predict", rows), |bench| {
            bench.iter(|| model.predict(batch).unwrap());
        });
        group.bench_function(BenchmarkId::new("shap", rows), |bench| {
            bench.iter(|| model.scorer().shap(batch).unwrap());
        });
    }
}

criterion_group!(benches, scoring);
criterion_main!(benches);
