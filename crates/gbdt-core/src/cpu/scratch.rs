//! The buffers that a task borrows from its thread.

use std::sync::Mutex;

use super::accumulate::Accumulator;
use super::aligned::AlignedBuffer;
use super::scan::ScanBuffers;
use crate::parallel::lock;

#[derive(Default)]
pub(super) struct ThreadScratch {
    pub(super) accumulator: Accumulator,
    /// A feature's prefix sums, where they are not kept.
    pub(super) prefix: AlignedBuffer,
    pub(super) scan: ScanBuffers,
    thread: usize,
}

/// Idle scratch by thread, so that cells stay in the cache that has them.
pub(super) struct ScratchPool(Vec<FreeList>);

/// On cache lines of its own, which no other thread's tasks write.
#[derive(Default)]
#[repr(align(128))]
#[expect(clippy::vec_box, reason = "scratch moves in and out with every task")]
struct FreeList(Mutex<Vec<Box<ThreadScratch>>>);

impl ScratchPool {
    pub(super) fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| FreeList::default()).collect())
    }

    pub(super) fn take(&self) -> Box<ThreadScratch> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.0.len();
        let idle = lock(&self.0[thread].0).pop();
        idle.unwrap_or_else(|| Box::new(ThreadScratch { thread, ..ThreadScratch::default() }))
    }

    /// Its cells must be zero again.
    pub(super) fn put_back(&self, scratch: Box<ThreadScratch>) {
        lock(&self.0[scratch.thread].0).push(scratch);
    }
}
