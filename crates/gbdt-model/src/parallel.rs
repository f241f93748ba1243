//! Loops that run on the current rayon pool with the feature `parallel`, and else on the caller.

use std::cell::Cell;

#[cfg(feature = "parallel")]
use rayon::prelude::*;

thread_local!(static IS_SERIAL: Cell<bool> = const { Cell::new(false) });

/// Runs `work`, in which scoring stays on this thread even with the feature `parallel`. That is for
/// a library inside another program, whose build may have turned the feature on.
pub fn serially<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_SERIAL.set(self.0);
        }
    }
    let _restore = Restore(IS_SERIAL.replace(true));
    work()
}

/// Gives `work` each chunk with its index. The error is that of the earliest chunk that has one.
pub(crate) fn try_for_each_chunk<T: Send, E: Send>(
    values: &mut [T],
    chunk: usize,
    work: impl Fn(usize, &mut [T]) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let fault = |(index, chunk)| work(index, chunk).err();
    #[cfg(feature = "parallel")]
    if values.len() > chunk && !IS_SERIAL.get() {
        let first = values.par_chunks_mut(chunk).enumerate().find_map_first(fault);
        return first.map_or(Ok(()), Err);
    }
    values.chunks_mut(chunk).enumerate().find_map(fault).map_or(Ok(()), Err)
}

/// The result for each item, in order.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    #[cfg(feature = "parallel")]
    if !IS_SERIAL.get() {
        return items.par_iter().map(work).collect();
    }
    items.iter().map(work).collect()
}
