//! What the ranks of one job do together.
//!
//! Every rank must make the same calls in the same order. Only integers are reduced, because
//! their sum does not depend on the order in which ranks arrive.

mod ranks;
mod route;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

pub use ranks::{Ranks, Span};
pub use route::Route;

/// Summing more values than this takes two calls, in which far less is sent.
const MOST_GATHERED_TO_SUM: usize = 1 << 12;

/// A collective call could not finish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CollectiveError {
    /// A rank gave up, or left while the others were still working.
    #[error("rank {rank} stopped the job: {reason}")]
    Aborted {
        /// The rank that stopped.
        rank: usize,
        /// What it reported.
        reason: String,
    },
    /// The ranks passed buffers that do not fit together.
    #[error("the ranks are out of step; run the same program with the same settings on each")]
    OutOfStep,
}

/// One rank's handle on its job.
pub trait Collective: Send + Sync {
    /// This rank's number, below [`ranks`](Self::ranks).
    fn rank(&self) -> usize;

    /// How many ranks the job has.
    fn ranks(&self) -> usize;

    /// Every rank's bytes, in rank order. Lengths may differ.
    ///
    /// # Errors
    /// When another rank has stopped the job.
    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, CollectiveError>;

    /// Sends each rank its own of the `parts`, and returns what each sent this one, in rank order.
    /// The default shows every rank every part, so a real transport should replace it.
    ///
    /// # Errors
    /// When another rank has stopped the job.
    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>, CollectiveError> {
        let mut received = Vec::new();
        for (rank, part) in parts.iter().enumerate() {
            let all = self.all_gather(part)?;
            received = if rank == self.rank() { all } else { received };
        }
        Ok(received)
    }

    /// Replaces each value by its wrapping sum over the ranks.
    ///
    /// # Errors
    /// When another rank has stopped the job or passed another length.
    fn all_sum(&self, values: &mut [i64]) -> Result<(), CollectiveError> {
        let (count, ranks) = (values.len(), self.ranks());
        if ranks == 1 {
            return Ok(());
        } else if count <= MOST_GATHERED_TO_SUM {
            return add_parts(values, &self.all_gather(bytemuck::cast_slice(values))?);
        }
        let share = |rank| crate::batch::share(count, rank, ranks);
        let parts = Vec::from_iter((0..ranks).map(|to| bytemuck::cast_slice(&values[share(to)])));
        let received = self.all_to_all(&parts)?;
        let own = &mut values[share(self.rank())];
        add_parts(own, &received)?;
        let sums = self.all_gather(bytemuck::cast_slice(own))?;
        (0..ranks).try_for_each(|rank| add_parts(&mut values[share(rank)], &sums[rank..=rank]))
    }

    /// Ends the job after a failure on this rank alone, so that the others do not wait for ever.
    fn abort(&self, reason: &str);
}

/// Overwrites the `sums` with those of the integers in some parts of their length.
fn add_parts(sums: &mut [i64], parts: &[Vec<u8>]) -> Result<(), CollectiveError> {
    if parts.iter().any(|part| part.len() != size_of_val(sums)) {
        return Err(CollectiveError::OutOfStep);
    }
    sums.fill(0);
    for part in parts {
        for (sum, bytes) in sums.iter_mut().zip(part.as_chunks().0) {
            *sum = sum.wrapping_add(i64::from_ne_bytes(*bytes));
        }
    }
    Ok(())
}

/// [`Collective::all_gather`] for plain values.
///
/// # Errors
/// When another rank has stopped the job.
pub fn gather_values<T: bytemuck::Pod>(
    collective: &dyn Collective,
    values: &[T],
) -> Result<Vec<Vec<T>>, CollectiveError> {
    let parts = collective.all_gather(bytemuck::cast_slice(values))?;
    Ok(parts.iter().map(|part| bytemuck::pod_collect_to_vec(part)).collect())
}

/// The job of a single process.
#[derive(Clone, Copy, Debug, Default)]
pub struct Solo;

impl Collective for Solo {
    fn rank(&self) -> usize {
        0
    }

    fn ranks(&self) -> usize {
        1
    }

    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, CollectiveError> {
        Ok(vec![bytes.to_vec()])
    }

    fn abort(&self, _reason: &str) {}
}

/// Runs `work` on `ranks` threads of this process as one job, and returns each rank's result.
///
/// ```
/// use boskage_tensor_core::collective::run_in_process;
///
/// let sums = run_in_process(3, |job| {
///     let mut value = [job.rank() as i64];
///     job.all_sum(&mut value).map(|()| value[0])
/// });
/// assert_eq!(sums, [Ok(3), Ok(3), Ok(3)]);
/// ```
pub fn run_in_process<T: Send>(ranks: usize, work: impl Fn(&dyn Collective) -> T + Sync) -> Vec<T> {
    let rendezvous = Rendezvous {
        state: Mutex::new(RendezvousState { offered: vec![None; ranks], ..Default::default() }),
        changed: Condvar::new(),
    };
    std::thread::scope(|scope| {
        let (rendezvous, work) = (&rendezvous, &work);
        let threads: Vec<_> = (0..ranks)
            .map(|rank| scope.spawn(move || work(&ThreadRank { rendezvous, rank, ranks })))
            .collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|result| result.unwrap_or_else(|p| std::panic::resume_unwind(p))).collect()
    })
}

struct Rendezvous {
    state: Mutex<RendezvousState>,
    changed: Condvar,
}

#[derive(Default)]
struct RendezvousState {
    offered: Vec<Option<Vec<u8>>>,
    finished_calls: u64,
    last_result: Arc<Vec<Vec<u8>>>,
    failure: Option<CollectiveError>,
}

struct ThreadRank<'a> {
    rendezvous: &'a Rendezvous,
    rank: usize,
    ranks: usize,
}

impl ThreadRank<'_> {
    fn state(&self) -> MutexGuard<'_, RendezvousState> {
        self.rendezvous.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Collective for ThreadRank<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.ranks
    }

    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, CollectiveError> {
        let mut state = self.state();
        let call = state.finished_calls;
        state.offered[self.rank] = Some(bytes.to_vec());
        if state.failure.is_none() && state.offered.iter().all(Option::is_some) {
            state.last_result = Arc::new(state.offered.iter_mut().flat_map(Option::take).collect());
            state.finished_calls += 1;
            self.rendezvous.changed.notify_all();
        }
        while state.finished_calls == call {
            if let Some(failure) = &state.failure {
                return Err(failure.clone());
            }
            state = self.rendezvous.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        let result = Arc::clone(&state.last_result);
        drop(state);
        Ok(result.to_vec())
    }

    fn abort(&self, reason: &str) {
        let failure = CollectiveError::Aborted { rank: self.rank, reason: reason.to_owned() };
        self.state().failure.get_or_insert(failure);
        self.rendezvous.changed.notify_all();
    }
}

impl Drop for ThreadRank<'_> {
    fn drop(&mut self) {
        self.abort("it left while other ranks were still working");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gathers_unequal_parts_in_rank_order() {
        let results = run_in_process(3, |job| gather_values(job, &vec![7u32; job.rank()]));
        assert_eq!(results, vec![Ok(vec![vec![], vec![7], vec![7, 7]]); 3]);
    }

    #[test]
    fn a_long_sum_is_shared_out() {
        let long = 0..MOST_GATHERED_TO_SUM as i64 + 2;
        let results = run_in_process(4, |job| {
            let mut values = Vec::from_iter(long.clone().map(|at| at * job.rank() as i64));
            job.all_sum(&mut values).map(|()| values)
        });
        assert_eq!(results, vec![Ok(Vec::from_iter(long.map(|at| 6 * at))); 4]);
    }

    #[test]
    fn each_rank_gets_the_sum_of_its_parts_whether_they_are_even_or_not() {
        for lens in [[4, 5, 4], [0, 11, 2]] {
            let part =
                |rank: usize, times| (0..lens[rank]).map(|at| times * (at + rank as i64)).collect();
            let sums = run_in_process(3, |job| {
                Ranks(job).sum_parts((0..3).map(|to| part(to, job.rank() as i64 + 1)).collect())
            });
            assert_eq!(sums, [0, 1, 2].map(|rank| Ok(part(rank, 6))));
        }
    }

    #[test]
    fn a_rank_that_fails_releases_the_others() {
        let results = run_in_process(2, |job| match job.rank() {
            0 => job.all_sum(&mut [1]).err(),
            _ => {
                job.abort("bad row");
                None
            }
        });
        assert_eq!(
            results[0],
            Some(CollectiveError::Aborted { rank: 1, reason: "bad row".into() })
        );
    }

    #[test]
    fn unequal_lengths_are_an_error() {
        let results = run_in_process(2, |job| job.all_sum(&mut vec![1; job.rank() + 1]));
        assert_eq!(results, vec![Err(CollectiveError::OutOfStep); 2]);
    }
}
