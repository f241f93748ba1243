//! Fork and join for stages that last microseconds.
//!
//! An idle rayon thread makes system calls and soon sleeps, and waking it takes longer than a whole
//! stage on a small table. A thread that waits for the other half of a join polls for work instead.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::Yield;

/// Idle polls before other programs get a turn between polls: a few tens of microseconds.
const EAGER_POLLS: u32 = 1000;
/// Idle polls before a thread goes back to rayon's own waiting: about a millisecond.
const POLLS: u32 = EAGER_POLLS + 1000;

fn work_until(is_done: impl Fn() -> bool) {
    let mut idle = 0;
    while !is_done() && idle < POLLS {
        idle = if rayon::yield_now() == Some(Yield::Executed) { 0 } else { idle + 1 };
        if idle > EAGER_POLLS {
            std::thread::yield_now();
        } else if idle > 0 {
            std::hint::spin_loop();
        }
    }
}

/// [`rayon::join`] that stays awake while it waits.
pub(super) fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (started, done) = (AtomicBool::new(false), AtomicBool::new(false));
    let first = || {
        let result = first();
        // If nobody took the second half, returning runs it here.
        work_until(|| !started.load(Ordering::Relaxed) || done.load(Ordering::Relaxed));
        result
    };
    rayon::join(first, || {
        started.store(true, Ordering::Relaxed);
        let result = second();
        done.store(true, Ordering::Relaxed);
        result
    })
}

/// The results of `work` on each item, in order. Neighbours tend to run on the same thread, call
/// after call, which keeps their data in its cache.
pub(super) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> impl Iterator<Item = R> {
    fn divide<T: Send>(slots: &mut [T], work: &(dyn Fn(&mut T) + Sync)) {
        if slots.len() <= 1 {
            return slots.iter_mut().for_each(work);
        }
        let (first, second) = slots.split_at_mut(slots.len() / 2);
        join(|| divide(first, work), || divide(second, work));
    }
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    divide(&mut slots, &|(item, result)| *result = item.take().map(&work));
    slots.into_iter().filter_map(|(_, result)| result)
}

/// [`map`] with no results.
pub(super) fn for_each<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    map(items, work).for_each(drop);
}
