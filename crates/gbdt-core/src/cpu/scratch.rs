//! The buffers that a task borrows from its thread.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::accumulate::Accumulator;
use super::aligned::AlignedBuffer;
use super::scan::ScanBuffers;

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
        let idle = self.free_list(thread).pop();
        idle.unwrap_or_else(|| Box::new(ThreadScratch { thread, ..ThreadScratch::default() }))
    }

    /// Its cells must be zero again.
    pub(super) fn put_back(&self, scratch: Box<ThreadScratch>) {
        self.free_list(scratch.thread).push(scratch);
    }

    #[expect(clippy::vec_box, reason = "as above")]
    fn free_list(&self, thread: usize) -> MutexGuard<'_, Vec<Box<ThreadScratch>>> {
        self.0[thread].0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
