//! Times hessboost's scoring from Rust, as gbdt-model's example `time_scoring` times ours.
//!
//! Usage: `time_hessboost MODEL.ubj X.f32 predict:ROWS...`

#[path = "../../../crates/gbdt-model/examples/time_scoring/timing.rs"]
mod timing;

use std::error::Error;
use std::hint::black_box;

use hessboost::prelude::{BoostedModel, ModelFormat};
use timing::{fastest, read_rows};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, rows, tasks @ ..] = &arguments[..] else {
        return Err("usage: time_hessboost MODEL.ubj X.f32 predict:ROWS...".into());
    };
    let (model, x) = (BoostedModel::load(path, ModelFormat::XgboostUbjson)?, read_rows(rows)?);
    let mut out = vec![0.0; model.prediction_width()];
    for task in tasks {
        let rows: usize = task.strip_prefix("predict:").ok_or("unknown task")?.parse()?;
        let batches = x.chunks_exact(rows * model.n_features());
        let seconds = match rows {
            1 => fastest(batches, |row| model.predict_row_into(row, .., black_box(&mut out)))?,
            _ => fastest(batches, |x| model.predict_rows(x, ..))?,
        };
        println!("{seconds:e}");
    }
    Ok(())
}
