//! Times a loader on your own data set.
//!
//! `cargo run --release --features image --example images_per_second CONFIG BATCH WORKERS SECONDS`

use std::hint::black_box;
use std::time::Instant;

use boskage_datasets::dataset::read_config;
use boskage_datasets::loader::{Loader, LoaderOptions, Sampler};
use boskage_datasets::segmentation::build_dataset;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [config, batch_size, workers, seconds] = arguments.as_slice() else {
        anyhow::bail!("usage: images_per_second CONFIG BATCH WORKERS SECONDS");
    };
    let (batch_size, workers, seconds) = (batch_size.parse()?, workers.parse()?, seconds.parse()?);
    let options =
        LoaderOptions { batch_size, workers, sampler: Sampler::Random, ..Default::default() };
    let loader = Loader::new(build_dataset(&read_config(config)?)?, options)?;

    let mut batches = (0..).flat_map(|epoch| loader.epoch(epoch));
    // The first batches pay for starting up.
    batches.by_ref().take(2 * workers + 2).try_for_each(|batch| batch.map(drop))?;
    let (start, mut images) = (Instant::now(), 0);
    for batch in batches {
        images += black_box(batch?).meta().len();
        if start.elapsed().as_secs_f64() > seconds {
            break;
        }
    }
    println!("{:.1}", images as f64 / start.elapsed().as_secs_f64());
    Ok(())
}
