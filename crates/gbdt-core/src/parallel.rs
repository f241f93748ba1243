//! Fork and join for stages that last microseconds.
//!
//! An idle rayon thread makes system calls and soon sleeps, and waking it takes longer than a whole
//! stage on a small table. A thread that waits for the other half of a join polls for work instead.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::Yield;

/// Idle polls before other programs get a turn between polls: a few tens of microseconds.
const EAGER_POLLS: u32 = 1000;
/// Idle polls before a thread goes back to rayon's own waiting: about a millisecond.
const POLLS: u32 = EAGER_POLLS + 1000;

thread_local! {
    /// Whether this thread does all the work of its stages itself.
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// How many threads share a stage that this one starts.
pub(crate) fn threads() -> usize {
    if IS_ALONE.get() { 1 } else { rayon::current_num_threads() }
}

/// Locks data that a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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
pub(crate) fn join<A: Send, B: Send>(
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
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> impl Iterator<Item = R> {
    map_in_runs(usize::MAX, items, work)
}

/// [`map`] where threads take whole runs of items, of which there are at most `runs`. A single run
/// stays on this thread and wakes no other.
pub(crate) fn map_in_runs<T: Send, R: Send>(
    runs: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> impl Iterator<Item = R> {
    fn divide<T: Send>(slots: &mut [T], runs: usize, work: &(dyn Fn(&mut T) + Sync)) {
        if slots.len().min(runs) <= 1 {
            return slots.iter_mut().for_each(work);
        }
        let (first, second) = slots.split_at_mut(slots.len() / 2);
        join(move || divide(first, runs / 2, work), move || divide(second, runs / 2, work));
    }
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    divide(&mut slots, if threads() > 1 { runs } else { 1 }, &|(item, result)| {
        *result = item.take().map(&work)
    });
    slots.into_iter().filter_map(|(_, result)| result)
}

/// [`map`] with no results.
pub(crate) fn for_each<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    map(items, work).for_each(drop);
}

/// Finds out whether short rounds are quicker on one thread, and runs them there if so.
///
/// No rule can tell. A cache line takes from 20 to 200 ns to pass between two cores, a virtual
/// machine's cores move about, and other work may be using them.
#[derive(Default)]
pub(crate) struct ThreadTuner {
    is_alone: bool,
    /// Rounds run in periods, each on one thread or on all. A short period is a trial.
    rounds_left: u32,
    /// The time of the period's last [`Self::TIMED`] rounds.
    time: Duration,
    /// During a trial, the time of the period before it.
    time_to_beat: Option<Duration>,
}

impl ThreadTuner {
    const TIMED: u32 = 4;
    /// A trial's first round fills the caches.
    const TRIAL: u32 = Self::TIMED + 1;
    /// A longer round always gains from more threads.
    const SHORT: Duration = Duration::from_millis(2);
    /// The rounds until the next trial, if this one took twice as long; and their bounds.
    const WAIT_PER_LOSS: f32 = 200.0;
    const MIN_WAIT: u32 = 30;
    const MAX_WAIT: u32 = 400;

    pub(crate) fn round<T>(&mut self, work: impl FnOnce() -> T) -> T {
        if self.rounds_left == 0 {
            self.next_period();
        }
        let start = Instant::now();
        let before = IS_ALONE.replace(self.is_alone);
        let result = work();
        IS_ALONE.set(before);
        self.record(start.elapsed());
        result
    }

    fn record(&mut self, time: Duration) {
        self.rounds_left -= 1;
        self.time += if self.rounds_left < Self::TIMED { time } else { Duration::ZERO };
    }

    fn next_period(&mut self) {
        let time = std::mem::take(&mut self.time);
        self.rounds_left = Self::TRIAL;
        if let Some(time_to_beat) = self.time_to_beat.take() {
            self.is_alone ^= time > time_to_beat;
            // The more a trial loses, the longer the next one waits. A win may only mean that
            // the period before had stalled, so the next trial then comes soon.
            let loss = time.saturating_sub(time_to_beat).div_duration_f32(time_to_beat);
            self.rounds_left =
                ((Self::WAIT_PER_LOSS * loss) as u32).clamp(Self::MIN_WAIT, Self::MAX_WAIT);
        } else if self.is_alone || (!time.is_zero() && time < Self::SHORT * Self::TIMED) {
            self.is_alone = !self.is_alone;
            self.time_to_beat = Some(time);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of 1,000 rounds that take these microseconds alone and together, over the least.
    fn excess(times: impl Fn(u32) -> [u64; 2]) -> f64 {
        let mut tuner = ThreadTuner::default();
        let mut taken = 0;
        let mut least = 0;
        for [alone, together] in (0..1000).map(times) {
            if tuner.rounds_left == 0 {
                tuner.next_period();
            }
            let time = if tuner.is_alone { alone } else { together };
            tuner.record(Duration::from_micros(time));
            taken += time;
            least += alone.min(together);
        }
        taken as f64 / least as f64
    }

    #[test]
    fn rounds_go_the_quicker_way_and_follow_a_change() {
        assert!(excess(|_| [100, 150]) < 1.05);
        assert!(excess(|round| [400, if round == 7 { 6000 } else { 200 }]) < 1.25);
        assert!(excess(|_| [900, 200]) < 1.08);
        assert!(excess(|round| if round < 500 { [300, 400] } else { [300, 200] }) < 1.06);
        assert_eq!(excess(|_| [50_000, 4_000]), 1.0);
    }

    #[test]
    fn results_keep_their_order_in_any_number_of_runs() {
        for runs in [0, 1, 3, usize::MAX] {
            assert!(map_in_runs(runs, 0..100, |item| 2 * item).eq((0..200).step_by(2)));
        }
    }
}
