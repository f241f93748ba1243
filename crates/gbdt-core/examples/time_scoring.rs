//! Times loading, scoring or explaining a model, for `benches/scoring.py`.
//!
//! Usage: `time_scoring MODEL X.npy TASK...`, each task being `load`, `predict:ROWS`, `shap:ROWS`
//! or `interactions:ROWS`. It prints the seconds that one call takes, a line for each task.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use boskage_gbdt_core::Model;
use ndarray::{Ix2, s};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, rows, tasks @ ..] = &arguments[..] else {
        return Err("usage: time_scoring MODEL X.npy TASK...".into());
    };
    let model = Model::load(path)?;
    let tensor = boskage_tensor_io::npy::read(rows)?;
    let x = tensor.view::<f32, Ix2>()?;
    let mut out = vec![0.0; model.outputs()];
    for task in tasks {
        let (name, rows) = task.split_once(':').unwrap_or((task, "1"));
        let rows: usize = rows.parse()?;
        // Each call takes new rows, so that the processor cannot learn the branches.
        let batch = |call: usize| {
            let start = call % (x.nrows() / rows) * rows;
            x.slice(s![start..start + rows, ..])
        };
        let seconds = match (name, rows) {
            ("load", _) => fastest(|_| Model::load(path))?,
            ("predict", 1) => {
                let all = x.as_slice().ok_or("the rows must be in C order")?;
                let mut rows = all.chunks(x.ncols()).cycle();
                fastest(|_| {
                    model.predict_row(rows.next().unwrap_or_default(), black_box(&mut out))
                })?
            }
            ("predict", _) => fastest(|call| model.predict(batch(call)))?,
            ("shap", _) => fastest(|call| model.scorer().shap(batch(call)))?,
            ("interactions", _) => fastest(|call| model.scorer().interactions(batch(call)))?,
            _ => return Err(format!("unknown task {name}").into()),
        };
        println!("{seconds:e}");
    }
    Ok(())
}

/// The mean time of a call, in the fastest of three runs of at least 20 ms.
fn fastest<T, E>(mut work: impl FnMut(usize) -> Result<T, E>) -> Result<f64, E> {
    let (mut best, mut calls) = (f64::INFINITY, 0);
    for _ in 0..3 {
        let (start, first) = (Instant::now(), calls);
        while start.elapsed() < Duration::from_millis(20) {
            // The clock is read less and less often, since it can cost more than a call.
            for _ in 0..=(calls - first) / 8 {
                black_box(work(calls)?);
                calls += 1;
            }
        }
        best = best.min(start.elapsed().as_secs_f64() / (calls - first) as f64);
    }
    Ok(best)
}
