//! Runs fits side by side that are too small to share among threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::configuration::Configuration;
use crate::train::ThreadPool;
use crate::{Params, Result};

/// Where a job runs.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    threads: usize,
    /// Whether no other lane runs beside it.
    pub(super) is_alone: bool,
    /// The jobs of the first lane never overlap, so they may tell of their progress.
    pub(super) is_first: bool,
}

impl Lane {
    /// The configuration with which a fit stays on this lane's threads.
    pub(super) fn confine(self, config: &Configuration) -> Configuration {
        Configuration { params: config.params.on_threads(self.threads), ..config.clone() }
    }
}

/// The outcome of each job in order, or the error of the first that fails.
///
/// Each lane has a pool of its own. In a shared one, a thread that waits within a fit could take
/// up another fit, and then wait for a lock that it holds itself.
pub(super) fn run<T: Send>(
    jobs: usize,
    at_once: bool,
    params: &Params,
    work: impl Fn(usize, Lane) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let threads = params.threads();
    let lanes = if at_once { threads.min(jobs) } else { 1 };
    if lanes <= 1 {
        let lane = Lane { threads, is_alone: true, is_first: true };
        return (0..jobs).map(|job| work(job, lane)).collect();
    }
    let next = AtomicUsize::new(lanes);
    let run_lane = |number: usize| {
        let lane = Lane { threads: threads / lanes, is_alone: false, is_first: number == 0 };
        let pool = match ThreadPool::new(&params.on_threads(lane.threads)) {
            Ok(pool) => pool,
            Err(error) => return vec![(number, Err(error))],
        };
        let (mut job, mut outcomes) = (number, Vec::new());
        while job < jobs {
            let outcome = pool.install(|| work(job, lane));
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
        let run_lane = &run_lane;
        let lanes = Vec::from_iter((0..lanes).map(|lane| scope.spawn(move || run_lane(lane))));
        let ended = lanes.into_iter().map(|lane| lane.join());
        ended.flat_map(|own| own.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    outcomes.sort_by_key(|&(job, _)| job);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
