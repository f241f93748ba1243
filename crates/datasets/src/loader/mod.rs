//! Batches from a data set, prepared ahead by worker threads.
//!
//! Invariant: a batch depends on the seed, the epoch and its place in the epoch, and on nothing
//! else. So the worker count never shows in the data, and any batch can be the first one made.

mod collate;
mod epoch;
mod mmseg;
mod sampler;

use std::sync::Arc;

pub use collate::Collate;
pub use epoch::{Epoch, Position};
pub use mmseg::{DataloaderOptions, build_dataloader};
pub use sampler::{Distributed, Sampler, Tail, Weighted};

use crate::dataset::config::require;
use crate::dataset::{Key, Result, SharedDataset};

/// How a [`Loader`] makes its batches.
#[derive(Clone, Debug, PartialEq)]
pub struct LoaderOptions {
    /// Samples in a batch. Default 1.
    pub batch_size: usize,
    /// Default [`Sampler::Sequential`].
    pub sampler: Sampler,
    /// Whether to leave out an epoch's last batch when it is short. Default off.
    pub drop_last: bool,
    /// Fixes the order and every augmentation. Default 0.
    pub seed: u64,
    /// Threads that load; with 0 the caller's thread does. Default: one a core.
    pub workers: usize,
    /// Batches that each worker may have ready or in hand. Default 2.
    pub prefetch: usize,
}

impl Default for LoaderOptions {
    fn default() -> Self {
        Self {
            batch_size: 1,
            sampler: Sampler::Sequential,
            drop_last: false,
            seed: 0,
            workers: std::thread::available_parallelism().map_or(1, usize::from),
            prefetch: 2,
        }
    }
}

/// Turns a data set into epochs of batches.
#[derive(Debug)]
pub struct Loader<T: Collate> {
    dataset: SharedDataset<T>,
    options: LoaderOptions,
    batches: usize,
    shared: Arc<T::Shared>,
}

impl<T: Collate> Loader<T> {
    /// Prepares to load. No sample is read until an epoch starts.
    ///
    /// # Errors
    /// When the batch size or prefetch is 0, or the sampler does not fit the data set.
    pub fn new(dataset: SharedDataset<T>, options: LoaderOptions) -> Result<Self> {
        require(options.batch_size > 0, "batch_size", "must be at least 1")?;
        require(options.prefetch > 0, "prefetch", "must be at least 1")?;
        let samples = options.sampler.count(dataset.len())?;
        let batches = match options.drop_last {
            true => samples / options.batch_size,
            false => samples.div_ceil(options.batch_size),
        };
        Ok(Self { dataset, options, batches, shared: Arc::default() })
    }

    /// The batches of epoch `number`. Each number has its own order and augmentations.
    pub fn epoch(&self, number: u64) -> Epoch<T> {
        self.resume(Position { epoch: number, batch: 0 })
    }

    /// The rest of an epoch from [`Epoch::position`]. The batches before it are not loaded.
    pub fn resume(&self, position: Position) -> Epoch<T> {
        Epoch::start(self, position)
    }

    /// How many batches an epoch has.
    pub fn len(&self) -> usize {
        self.batches
    }

    /// Whether an epoch has no batch.
    pub fn is_empty(&self) -> bool {
        self.batches == 0
    }

    /// The settings in force.
    pub fn options(&self) -> &LoaderOptions {
        &self.options
    }
}

/// An epoch's two independent sources of randomness.
struct Streams {
    order: Key,
    augmentation: Key,
}

fn streams(seed: u64, epoch: u64) -> Streams {
    let key = Key::new(seed).child(epoch);
    Streams { order: key.child(0), augmentation: key.child(1) }
}
