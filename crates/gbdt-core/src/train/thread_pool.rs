//! The thread pool of a training.
//!
//! It is never rayon's global one, so that waiting for other ranks blocks nobody else's work.

use std::cell::Cell;

use crate::{Params, Result};

thread_local! {
    /// The size of the training's pool that this thread belongs to, or 0.
    static OWN_POOL_SIZE: Cell<usize> = const { Cell::new(0) };
}

/// A pool of as many threads as the parameters ask for. One that is made inside such a pool shares
/// it, so a task and all its fits run on the same threads.
pub(crate) struct ThreadPool(Option<rayon::ThreadPool>);

impl ThreadPool {
    pub(crate) fn new(params: &Params) -> Result<Self> {
        let threads = params.threads();
        if OWN_POOL_SIZE.get() == threads {
            return Ok(Self(None));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        Ok(Self(Some(pool.start_handler(move |_| OWN_POOL_SIZE.set(threads)).build()?)))
    }

    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
