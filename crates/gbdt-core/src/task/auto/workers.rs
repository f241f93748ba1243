//! Runs several fits at once when each is too small to keep the threads busy.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::configuration::Configuration;
use crate::train::ThreadPool;
use crate::{Params, Result};

/// Where a job runs.
#[derive(Clone, Copy)]
pub(super) struct Worker {
    threads: usize,
    /// Whether no other worker runs beside it.
    pub(super) is_alone: bool,
    /// The jobs of the first worker never overlap, so they may tell of their progress.
    pub(super) is_first: bool,
}

impl Worker {
    /// The configuration with which a fit stays on this worker's threads.
    pub(super) fn confine(self, config: &Configuration) -> Configuration {
        Configuration { params: config.params.on_threads(self.threads), ..config.clone() }
    }
}

/// The outcome of each job in order, or the error of the first that fails.
///
/// Each worker has a pool of its own. In a shared one, a thread that waits within a fit could take
/// up another fit, and then wait for a lock that it holds itself.
pub(super) fn run<T: Send>(
    jobs: usize,
    at_once: bool,
    params: &Params,
    work: impl Fn(usize, Worker) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let threads = params.threads();
    let workers = if at_once { threads.min(jobs) } else { 1 };
    if workers <= 1 {
        let worker = Worker { threads, is_alone: true, is_first: true };
        return (0..jobs).map(|job| work(job, worker)).collect();
    }
    let next = AtomicUsize::new(workers);
    let run_worker = |number: usize| {
        let worker = Worker { threads: threads / workers, is_alone: false, is_first: number == 0 };
        let pool = match ThreadPool::new(&params.on_threads(worker.threads)) {
            Ok(pool) => pool,
            Err(error) => return vec![(number, Err(error))],
        };
        let (mut job, mut outcomes) = (number, Vec::new());
        while job < jobs {
            let outcome = pool.install(|| work(job, worker));
            if outcome.is_err() {
                // Every earlier job is under way, so the first error is among the outcomes.
                next.fetch_max(jobs, Ordering::Relaxed);
            }
            outcomes.push((job, outcome));
            job = next.fetch_add(1, Ordering::Relaxed);
        }
        outcomes
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let run_worker = &run_worker;
        let workers =
            Vec::from_iter((0..workers).map(|worker| scope.spawn(move || run_worker(worker))));
        let ended = workers.into_iter().map(|worker| worker.join());
        ended.flat_map(|own| own.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    outcomes.sort_by_key(|&(job, _)| job);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
