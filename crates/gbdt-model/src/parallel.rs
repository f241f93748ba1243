//! Loops that run on the current rayon pool with the feature `parallel`, and else on the caller.

#[cfg(feature = "parallel")]
use rayon::prelude::*;

/// Gives `work` each chunk with its index. The error is that of the earliest chunk that has one.
pub(crate) fn try_for_each_chunk<T: Send, E: Send>(
    values: &mut [T],
    chunk: usize,
    work: impl Fn(usize, &mut [T]) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let fault = |(index, chunk)| work(index, chunk).err();
    #[cfg(feature = "parallel")]
    if values.len() > chunk {
        let first = values.par_chunks_mut(chunk).enumerate().find_map_first(fault);
        return first.map_or(Ok(()), Err);
    }
    values.chunks_mut(chunk).enumerate().find_map(fault).map_or(Ok(()), Err)
}

/// The result for each item, in order.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    #[cfg(feature = "parallel")]
    let items = items.par_iter();
    #[cfg(not(feature = "parallel"))]
    let items = items.iter();
    items.map(work).collect()
}
