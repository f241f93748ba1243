//! One pass over the data, and the threads that work ahead of it.
//!
//! Batches are assigned to the workers in turn and each worker has a bounded queue of its own, so
//! reading the queues in turn restores the order with no sorting and no shared lock.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

use serde::{Deserialize, Serialize};

use super::{Collate, Loader, Sampler, streams};
use crate::dataset::{Error, Key, Result, SharedDataset, guarded};

/// A place in training. Keep it with a checkpoint and pass it to [`Loader::resume`] on a loader
/// with the same data, seed, sampler and batch size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The epoch's number.
    pub epoch: u64,
    /// How many of its batches have been taken.
    pub batch: usize,
}

/// The batches of one epoch, in order.
///
/// A batch with a bad sample is an `Err` that names it; the batches after it still follow.
/// Dropping the epoch stops its workers.
pub struct Epoch<T: Collate> {
    plan: Arc<Plan<T>>,
    position: Position,
    first_batch: usize,
    queues: Vec<Option<Receiver<Result<T::Batch>>>>,
    threads: Vec<JoinHandle<()>>,
}

impl<T: Collate> Epoch<T> {
    pub(super) fn start(loader: &Loader<T>, position: Position) -> Self {
        let options = &loader.options;
        let streams = streams(options.seed, position.epoch);
        let plan = Arc::new(Plan {
            dataset: Arc::clone(&loader.dataset),
            shared: Arc::clone(&loader.shared),
            order: options.sampler.order(loader.dataset.len(), streams.order),
            may_repeat: matches!(options.sampler, Sampler::Weighted(_)),
            batch_size: options.batch_size,
            batches: loader.batches,
            augmentation: streams.augmentation,
            abandoned: AtomicBool::new(false),
        });
        let workers = options.workers.min(plan.batches.saturating_sub(position.batch));
        let (mut queues, mut threads) = (Vec::new(), Vec::new());
        for worker in 0..workers {
            // A worker whose queue is full holds one more batch while it waits.
            let (sender, queue) = sync_channel(options.prefetch.min(plan.batches) - 1);
            let plan = Arc::clone(&plan);
            let spawned =
                thread::Builder::new().name(format!("loader-{worker}")).spawn(move || {
                    let mut own = (position.batch + worker..plan.batches).step_by(workers);
                    let _ = own.try_for_each(|batch| sender.send(plan.load(batch)));
                });
            queues.push(spawned.is_ok().then_some(queue));
            threads.extend(spawned);
        }
        Self { plan, position, first_batch: position.batch, queues, threads }
    }

    /// Where the next batch lies. Batches that workers have ready do not count as taken.
    pub fn position(&self) -> Position {
        self.position
    }
}

impl<T: Collate> Iterator for Epoch<T> {
    type Item = Result<T::Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.position.batch;
        if batch >= self.plan.batches {
            return None;
        }
        self.position.batch += 1;
        let worker = (batch - self.first_batch).checked_rem(self.queues.len());
        Some(match worker.and_then(|worker| self.queues[worker].as_ref()) {
            Some(queue) => queue.recv().unwrap_or_else(|_| Err(Error::other("a worker died"))),
            // No workers were asked for, or the system refused this one its thread.
            None => self.plan.load(batch),
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.plan.batches.saturating_sub(self.position.batch);
        (left, Some(left))
    }
}

impl<T: Collate> ExactSizeIterator for Epoch<T> {}

impl<T: Collate> fmt::Debug for Epoch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Epoch").field("position", &self.position).finish_non_exhaustive()
    }
}

impl<T: Collate> Drop for Epoch<T> {
    fn drop(&mut self) {
        self.plan.abandoned.store(true, Ordering::Relaxed);
        self.queues.clear();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

/// All that any thread needs to make any batch of the epoch.
struct Plan<T: Collate> {
    dataset: SharedDataset<T>,
    shared: Arc<T::Shared>,
    order: Vec<usize>,
    may_repeat: bool,
    batch_size: usize,
    batches: usize,
    augmentation: Key,
    abandoned: AtomicBool,
}

impl<T: Collate> Plan<T> {
    fn load(&self, batch: usize) -> Result<T::Batch> {
        let start = batch * self.batch_size;
        let indices = &self.order[start..][..self.batch_size.min(self.order.len() - start)];
        let samples = indices.iter().zip(start..).map(|(&index, place)| self.sample(index, place));
        let samples = samples.collect::<Result<Vec<T>>>()?;
        let name = || format!("the batch that starts with {}", self.dataset.name(indices[0]));
        guarded(name, || T::collate(samples, &self.shared))
    }

    fn sample(&self, index: usize, place: usize) -> Result<T> {
        if self.abandoned.load(Ordering::Relaxed) {
            return Err(Error::other("the epoch was dropped"));
        }
        // A sample drawn twice in an epoch should not be augmented the same way twice.
        let draw = if self.may_repeat { place } else { index };
        let key = self.augmentation.child(draw as u64);
        guarded(|| self.dataset.name(index), || self.dataset.get(index, key))
    }
}
