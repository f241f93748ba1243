//! mmsegmentation's way of stating a loader: per device, and distributed unless told otherwise.

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Solo;

use super::{Collate, Distributed, Loader, LoaderOptions, Sampler, Tail};
use crate::dataset::config::require;
use crate::dataset::{Result, SharedDataset};

/// The arguments of [`build_dataloader`], under mmsegmentation's names.
#[derive(Clone, Copy)]
pub struct DataloaderOptions<'a> {
    /// Samples in a batch, for each device. Default 1.
    pub samples_per_gpu: usize,
    /// Worker threads for each device. Default 2.
    pub workers_per_gpu: usize,
    /// Devices that this process feeds; it counts only when `dist` is off. Default 1.
    pub num_gpus: usize,
    /// Whether each rank of `job` feeds one device from its own share. Default on.
    pub dist: bool,
    /// Whether each epoch has a new order. Default on.
    pub shuffle: bool,
    /// Default 0.
    pub seed: u64,
    /// Whether to leave out an epoch's last batch when it is short. Default off.
    pub drop_last: bool,
    /// How ranks share a remainder. Default padded; choose [`Tail::Uneven`] to evaluate.
    pub tail: Tail,
    /// The ranks that share the data. Default: this process alone.
    pub job: &'a dyn Collective,
}

impl Default for DataloaderOptions<'_> {
    fn default() -> Self {
        Self {
            samples_per_gpu: 1,
            workers_per_gpu: 2,
            num_gpus: 1,
            dist: true,
            shuffle: true,
            seed: 0,
            drop_last: false,
            tail: Tail::Pad,
            job: &Solo,
        }
    }
}

/// Builds a loader by mmsegmentation's rules: a distributed process feeds one device, and any
/// other multiplies the batch size and the workers by `num_gpus`.
///
/// # Errors
/// When `samples_per_gpu` or `num_gpus` is 0.
pub fn build_dataloader<T: Collate>(
    dataset: SharedDataset<T>,
    options: DataloaderOptions<'_>,
) -> Result<Loader<T>> {
    let DataloaderOptions { samples_per_gpu, num_gpus, seed, drop_last, .. } = options;
    require(samples_per_gpu > 0, "samples_per_gpu", "must be at least 1")?;
    require(num_gpus > 0, "num_gpus", "must be at least 1")?;
    let (sampler, devices) = if options.dist {
        let mut shard = Distributed::for_job(options.job)?;
        (shard.shuffle, shard.tail) = (options.shuffle, options.tail);
        (Sampler::Distributed(shard), 1)
    } else {
        (if options.shuffle { Sampler::Random } else { Sampler::Sequential }, num_gpus)
    };
    let batch_size = samples_per_gpu.saturating_mul(devices);
    let workers = options.workers_per_gpu.saturating_mul(devices);
    let rest = LoaderOptions::default();
    Loader::new(dataset, LoaderOptions { batch_size, sampler, drop_last, seed, workers, ..rest })
}
