//! Long work, which runs on a thread pool with the GIL released.
//!
//! Rayon's global pool is never used: its threads would be gone after a `fork`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// How often the calling thread looks for Ctrl-C.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// What running work shares with the calling thread: cancellation, an exception, and warnings.
#[derive(Default)]
pub struct Job {
    cancelled: AtomicBool,
    exception: Mutex<Option<PyErr>>,
    warnings: Mutex<Vec<String>>,
}

impl Job {
    /// Set once Ctrl-C was pressed or a callback has raised. The work should then return anything.
    pub fn cancel_flag(&self) -> &AtomicBool {
        &self.cancelled
    }

    /// Whether [`cancel_flag`](Self::cancel_flag) is set.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Calls Python. An exception gives `None`, cancels the job and comes out of [`run`] as itself.
    pub fn call<T>(&self, callback: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        if self.is_cancelled() {
            return None;
        }
        let fail = |exception| {
            lock(&self.exception).get_or_insert(exception);
            self.cancelled.store(true, Ordering::Relaxed);
        };
        Python::attach(callback).map_err(fail).ok()
    }

    /// Issues a warning once the work is done.
    pub fn warn(&self, message: impl ToString) {
        lock(&self.warnings).push(message.to_string());
    }

    /// Issues the warnings, and puts any exception of Python's before the work's own result.
    fn finish<T>(self, py: Python<'_>, result: PyResult<T>) -> PyResult<T> {
        if let Some(exception) = lock(&self.exception).take() {
            return Err(exception);
        }
        let value = result?;
        let warnings = std::mem::take(&mut *lock(&self.warnings));
        warnings.iter().try_for_each(|message| crate::error::warn(py, message))?;
        Ok(value)
    }
}

/// Runs `work` without the GIL, on a pool of `threads` threads or else of one for each core.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Job) -> PyResult<T> + Send,
) -> PyResult<T> {
    let job = Job::default();
    let pool = Pool::take(threads)?;
    let mut result = None;
    py.detach(|| {
        let (running, done) = mpsc::channel::<()>();
        pool.threads.in_place_scope(|scope| {
            scope.spawn(|_| {
                // A panic drops it too, so the wait always ends.
                let _running = running;
                result = Some(work(&job));
            });
            while done.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                job.call(|py| py.check_signals());
            }
        });
    });
    pool.give_back();
    job.finish(py, result.expect("the scope waits for its work"))
}

/// Runs `work` on this thread, which suits only what is brief and starts nothing in parallel.
pub fn run_here<T>(py: Python<'_>, work: impl FnOnce(&Job) -> PyResult<T>) -> PyResult<T> {
    let job = Job::default();
    let result = work(&job);
    job.finish(py, result)
}

/// The number of threads for an estimator's `n_jobs`, or `None` for the default. As in joblib, -2
/// is all cores but one.
pub fn thread_count(n_jobs: &Bound<'_, PyAny>) -> PyResult<Option<usize>> {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let refusal = |_| {
        PyTypeError::new_err(format!("n_jobs should be a whole number or None, not {n_jobs:?}"))
    };
    Ok(match n_jobs.extract::<Option<isize>>().map_err(refusal)? {
        None | Some(0 | -1) => None,
        Some(count @ 1..) => Some(count.unsigned_abs().min(*CORES)),
        Some(spared) => Some(CORES.saturating_add_signed(spared + 1).max(1)),
    })
}

/// Threads that serve one job at a time, so that no job waits for another's.
struct Pool {
    threads: ThreadPool,
    /// What was asked for.
    size: Option<usize>,
    process: u32,
}

/// It is locked only under the GIL, and so never while Python forks.
static IDLE_POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

impl Pool {
    const MOST_IDLE: usize = 4;

    fn take(size: Option<usize>) -> PyResult<Self> {
        let process = std::process::id();
        let mut idle = lock(&IDLE_POOLS);
        // A parent's threads do not exist here, and dropping their pool would signal them.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(at) = idle.iter().rposition(|pool| pool.size == size) {
            return Ok(idle.remove(at));
        }
        let threads = ThreadPoolBuilder::new()
            .num_threads(size.or_else(inherited_limit).unwrap_or(0))
            .thread_name(|number| format!("boskage-{number}"))
            .build()
            .map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
        Ok(Self { threads, size, process })
    }

    fn give_back(self) {
        let mut idle = lock(&IDLE_POOLS);
        if idle.len() == Self::MOST_IDLE {
            idle.remove(0);
        }
        idle.push(self);
    }
}

/// joblib and job schedulers share out the cores by this variable.
fn inherited_limit() -> Option<usize> {
    std::env::var("OMP_NUM_THREADS").ok()?.trim().parse().ok()
}

/// Locks a mutex whose value no panic can leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
