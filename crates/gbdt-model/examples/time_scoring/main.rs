//! Times loading, scoring or explaining a model, for `benches/scoring.py`.
//!
//! Usage: `time_scoring MODEL X.f32 TASK...`, each task being `load`, `predict:ROWS`, `shap:ROWS`
//! or `interactions:ROWS`. It prints the seconds that one call takes, a line for each task.

mod timing;

use std::error::Error;
use std::hint::black_box;

use boskage_gbdt_model::Model;
use ndarray::ArrayView2;
use timing::{fastest, read_rows};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, rows, tasks @ ..] = &arguments[..] else {
        return Err("usage: time_scoring MODEL X.f32 TASK...".into());
    };
    let (model, x) = (Model::load(path)?, read_rows(rows)?);
    let mut out = vec![0.0; model.outputs()];
    for task in tasks {
        let (name, rows) = task.split_once(':').unwrap_or((task, "1"));
        let (rows, width) = (rows.parse()?, model.width());
        let view = |batch| ArrayView2::from_shape((rows, width), batch).expect("it has that size");
        let batches = x.chunks_exact(rows * width);
        let seconds = match (name, rows) {
            ("load", _) => fastest(batches, |_| Model::load(path))?,
            ("predict", 1) => fastest(batches, |row| model.predict_row(row, black_box(&mut out)))?,
            ("predict", _) => fastest(batches, |x| model.predict(view(x)))?,
            ("shap", _) => fastest(batches, |x| model.scorer().shap(view(x)))?,
            ("interactions", _) => fastest(batches, |x| model.scorer().interactions(view(x)))?,
            _ => return Err(format!("unknown task {name}").into()),
        };
        println!("{seconds:e}");
    }
    Ok(())
}
