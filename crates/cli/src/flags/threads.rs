//! The `--threads` flag.

use anyhow::{Context, Result};

#[derive(clap::Args, Clone, Copy)]
pub struct Threads {
    /// The number of threads, which never changes a result [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=4096))]
    pub threads: Option<u16>,
}

impl Threads {
    pub fn start(self) -> Result<()> {
        start_threads(self.threads.map(usize::from))
    }
}

/// Sizes the pool that reading and scoring share.
pub fn start_threads(count: Option<usize>) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0));
    pool.build_global().context("cannot start the worker threads")
}
