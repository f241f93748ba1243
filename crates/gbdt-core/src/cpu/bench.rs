//! The buffers that a task borrows from its thread.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::accumulate::Scratch;
use super::memory::Lines;
use super::scan::ScanSpace;

#[derive(Default)]
pub(super) struct Bench {
    pub(super) scratch: Scratch,
    /// A lane's running sums, where they are not kept.
    pub(super) running: Lines,
    pub(super) scan: ScanSpace,
    thread: usize,
}

/// Idle benches by thread, so that cells stay in the cache that has them.
pub(super) struct Benches(Vec<Shelf>);

/// On cache lines of its own, which no other thread's tasks write.
#[derive(Default)]
#[repr(align(128))]
#[expect(clippy::vec_box, reason = "benches come and go with every task")]
struct Shelf(Mutex<Vec<Box<Bench>>>);

impl Benches {
    pub(super) fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Shelf::default()).collect())
    }

    pub(super) fn take(&self) -> Box<Bench> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.0.len();
        self.shelf(thread).pop().unwrap_or_else(|| Box::new(Bench { thread, ..Bench::default() }))
    }

    /// Its cells must be zero again.
    pub(super) fn put_back(&self, bench: Box<Bench>) {
        self.shelf(bench.thread).push(bench);
    }

    #[expect(clippy::vec_box, reason = "as above")]
    fn shelf(&self, thread: usize) -> MutexGuard<'_, Vec<Box<Bench>>> {
        self.0[thread].0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
