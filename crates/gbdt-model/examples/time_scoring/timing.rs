//! The clock and the rows. `benches/hessboost` shares this file, so that both sides are timed alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// The numbers of a file that holds nothing but `f32`s.
pub fn read_rows(path: &str) -> std::io::Result<Vec<f32>> {
    Ok(std::fs::read(path)?.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect())
}

/// The mean time of a call, in the fastest run of at least 2 ms. There are five runs, or as many as
/// take 100 ms. Each call takes the next batch, so that the processor cannot learn the branches.
pub fn fastest<B, T, E>(
    batches: impl Iterator<Item = B> + Clone,
    mut work: impl FnMut(B) -> Result<T, E>,
) -> Result<f64, E> {
    let mut batches = batches.cycle();
    let mut best = f64::INFINITY;
    let (first_start, mut runs) = (Instant::now(), 0);
    while runs < 5 || first_start.elapsed() < Duration::from_millis(100) {
        runs += 1;
        let (start, mut calls) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(2) {
            // The clock is read less and less often, since it can cost more than a call.
            for batch in batches.by_ref().take(1 + calls / 8) {
                black_box(work(batch)?);
                calls += 1;
            }
            assert!(calls > 0, "the file has fewer rows than a batch");
        }
        best = best.min(start.elapsed().as_secs_f64() / calls as f64);
    }
    Ok(best)
}
