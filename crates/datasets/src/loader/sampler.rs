//! The order in which an epoch visits samples: a function of the seed and the epoch alone.

use boskage_tensor_core::Collective;
use boskage_tensor_core::math::ln;

use crate::dataset::config::require;
use crate::dataset::{Error, Key, Result};

/// Chooses an epoch's samples and their order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Sampler {
    /// Every sample, first to last.
    Sequential,
    /// Every sample, in a new order each epoch.
    Random,
    /// Samples drawn in proportion to their weights.
    Weighted(Weighted),
    /// One rank's share of an order that all ranks agree on.
    Distributed(Distributed),
}

impl Sampler {
    /// The indices that `epoch` visits in a data set of `len` samples.
    ///
    /// # Errors
    /// When the sampler has weights for another number of samples.
    pub fn indices(&self, len: usize, seed: u64, epoch: u64) -> Result<Vec<usize>> {
        self.count(len)?;
        Ok(self.order(len, super::streams(seed, epoch).order))
    }

    /// How many indices an epoch has.
    pub(super) fn count(&self, len: usize) -> Result<usize> {
        match self {
            Self::Sequential | Self::Random => Ok(len),
            Self::Weighted(Weighted { weights, draws, .. }) if weights.len() == len => Ok(*draws),
            Self::Weighted(Weighted { weights, .. }) => {
                let problem = format!("{} given for a data set of {len} samples", weights.len());
                Err(Error::config("weights", problem))
            }
            Self::Distributed(shard) => Ok(shard.count(len)),
        }
    }

    pub(super) fn order(&self, len: usize, key: Key) -> Vec<usize> {
        let all = |shuffle: bool| {
            let mut order: Vec<usize> = (0..len).collect();
            if shuffle {
                key.shuffle(&mut order);
            }
            order
        };
        match self {
            Self::Sequential => all(false),
            Self::Random => all(true),
            Self::Weighted(weighted) => weighted.draw(key),
            Self::Distributed(shard) => {
                let order = all(shard.shuffle);
                let positions = (shard.rank..).step_by(shard.ranks).take(shard.count(len));
                positions.map(|position| order[position % len]).collect()
            }
        }
    }
}

/// Draws samples in proportion to their weights. A sample of weight 0 is never drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Weighted {
    weights: Vec<f64>,
    draws: usize,
    replacement: bool,
}

impl Weighted {
    /// `draws` independent draws an epoch, so a sample may come up more than once.
    ///
    /// # Errors
    /// When a weight is negative or not finite, or all are zero.
    pub fn with_replacement(weights: Vec<f64>, draws: usize) -> Result<Self> {
        if let Some(at) = weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            let problem = format!("{} is negative or not finite", weights[at]);
            return Err(Error::config(&format!("weights[{at}]"), problem));
        }
        let largest = weights.iter().copied().fold(0.0, f64::max);
        require(largest > 0.0, "weights", "at least one must be above zero")?;
        // Scaled so that their sum cannot overflow.
        let weights = weights.into_iter().map(|weight| weight / largest).collect();
        Ok(Self { weights, draws, replacement: true })
    }

    /// `draws` different samples an epoch.
    ///
    /// # Errors
    /// As [`with_replacement`](Self::with_replacement), and when fewer than `draws` weights are above zero.
    pub fn without_replacement(weights: Vec<f64>, draws: usize) -> Result<Self> {
        let sampler = Self::with_replacement(weights, draws)?;
        let available = sampler.weights.iter().filter(|&&weight| weight > 0.0).count();
        if draws > available {
            let problem = format!("{draws} asked for, but only {available} weights are above zero");
            return Err(Error::config("draws", problem));
        }
        Ok(Self { replacement: false, ..sampler })
    }

    fn draw(&self, key: Key) -> Vec<usize> {
        if self.replacement {
            let mut total = 0.0;
            let add = |weight: &f64| {
                total += weight;
                total
            };
            let ends: Vec<f64> = self.weights.iter().map(add).collect();
            let points = (0..self.draws as u64).map(|draw| key.unit(draw) * total);
            return points.map(|point| ends.partition_point(|&end| end <= point)).collect();
        }
        // Each sample arrives after an exponential wait whose rate is its weight.
        let candidates = self.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0);
        let mut arrivals: Vec<(f64, usize)> = candidates
            .map(|(index, weight)| (-ln(1.0 - key.unit(index as u64)) / weight, index))
            .collect();
        arrivals.sort_by(|a, b| a.0.total_cmp(&b.0));
        arrivals.into_iter().take(self.draws).map(|(_, index)| index).collect()
    }
}

/// What to do when the samples do not divide evenly among the ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    /// Repeat samples from the start, so that every rank takes the same number of steps.
    #[default]
    Pad,
    /// Leave the remainder out.
    Drop,
    /// Give some ranks one sample more. Each sample counts exactly once, as evaluation needs.
    Uneven,
}

/// Rank `r` of `W` takes positions `r`, `r + W`, ... of the order. All ranks need the same seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distributed {
    rank: usize,
    ranks: usize,
    /// Whether the order changes each epoch. Default on.
    pub shuffle: bool,
    /// The treatment of the remainder. Default padded.
    pub tail: Tail,
}

impl Distributed {
    /// The share of `rank` among `ranks`.
    ///
    /// # Errors
    /// When `rank` is not below `ranks`.
    pub fn new(rank: usize, ranks: usize) -> Result<Self> {
        if rank >= ranks {
            return Err(Error::config("rank", format!("{rank} is not below the {ranks} ranks")));
        }
        Ok(Self { rank, ranks, shuffle: true, tail: Tail::Pad })
    }

    /// This rank's share of its job.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn for_job(job: &dyn Collective) -> Result<Self> {
        Self::new(job.rank(), job.ranks())
    }

    /// In order and unpadded, so that merged metrics count each sample once.
    #[must_use]
    pub fn for_evaluation(self) -> Self {
        Self { shuffle: false, tail: Tail::Uneven, ..self }
    }

    fn count(&self, len: usize) -> usize {
        match self.tail {
            Tail::Pad => len.div_ceil(self.ranks),
            Tail::Drop => len / self.ranks,
            Tail::Uneven => len.saturating_sub(self.rank).div_ceil(self.ranks),
        }
    }
}
