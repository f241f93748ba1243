//! Trains one model on the CPU and one on the first card, and finds them the same.

use boskage_gbdt_core::{Dataset, Params, Trainer};
use boskage_gbdt_gpu::Gpu;
use ndarray::Array2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let x = Array2::from_shape_fn((2000, 4), |(row, column)| (row * (7 + 4 * column) % 101) as f32);
    let y: Vec<f32> = x.rows().into_iter().map(|row| row[0] * row[1] - row[2]).collect();
    let (rows, params) = (Dataset::new(&x, &y), Params::xgboost().max_depth(4).build()?);

    let gpu = Gpu::new()?;
    gpu.notes().iter().for_each(|note| eprintln!("note: {note}"));
    let on_gpu = Trainer::new(&params).device(&gpu).fit(&rows, 10)?.model;
    let on_cpu = Trainer::new(&params).fit(&rows, 10)?.model;

    assert!(on_gpu.to_bytes() == on_cpu.to_bytes());
    assert!(on_gpu.scorer().on(&gpu).predict(&x)? == on_cpu.predict(&x)?);
    println!("{} gave the CPU's model and predictions, through {}", gpu.name(), gpu.api());
    Ok(())
}
