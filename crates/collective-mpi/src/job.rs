//! The life of an MPI job, and its collective calls.

use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use boskage_tensor_core::{Collective, CollectiveError};
use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};

use crate::{NO_MPI, launched_ranks};

/// How long a failed rank lets rank 0 go first, so that an error which all share is printed once.
const HEAD_START: Duration = Duration::from_millis(300);

/// MPI could not be started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// MPI starts only once in a process.
    #[error("MPI has already been started in this process")]
    AlreadyStarted,
    /// Training calls MPI from a worker thread.
    #[error("this MPI does not allow calls from worker threads; use a build with thread support")]
    NoThreads,
    /// The launcher belongs to another MPI, so each process would take itself for the whole job.
    #[error(
        "the launcher started {launched} ranks, but MPI joined {joined}; use the mpirun of the MPI \
         that this was built with, or srun --mpi=pmix, or for independent tasks set {NO_MPI}=1"
    )]
    WrongLauncher {
        /// The ranks according to the launcher.
        launched: usize,
        /// The ranks according to MPI.
        joined: usize,
    },
}

/// This rank's handle on `MPI_COMM_WORLD`. Its calls fail once [`run`] has returned.
#[derive(Clone, Debug)]
pub struct Mpi {
    rank: usize,
    ranks: usize,
    local_rank: usize,
    /// Why no more calls can be made. The lock also keeps them one at a time, as MPI requires.
    stopped: Arc<Mutex<Option<String>>>,
}

/// Starts MPI, runs `work` as one rank of the job, and stops MPI.
///
/// If `work` fails or panics, this prints its error on standard error and ends every rank's
/// process with status 1, since the others may be waiting for this one.
///
/// # Errors
/// When MPI cannot be started, or has not joined the ranks that the launcher started.
pub fn run<T, E: Display>(work: impl FnOnce(&Mpi) -> Result<T, E>) -> Result<T, StartError> {
    let started = mpi::initialize_with_threading(Threading::Serialized);
    let (universe, threading) = started.ok_or(StartError::AlreadyStarted)?;
    if threading < Threading::Serialized {
        return Err(StartError::NoThreads);
    }
    let world = universe.world();
    let rank = world.rank() as usize;
    let ranks = world.size() as usize;
    if let Some(launched) = launched_ranks()
        && launched > ranks
    {
        return Err(StartError::WrongLauncher { launched, joined: ranks });
    }
    let local_rank = world.split_shared(world.rank()).rank() as usize;
    let job = Mpi { rank, ranks, local_rank, stopped: Arc::default() };

    let outcome = catch_unwind(AssertUnwindSafe(|| work(&job)));
    let aborted = job.stopped().replace("the job has ended".to_owned());
    let reason = match (outcome, aborted) {
        (Ok(Ok(value)), None) => return Ok(value),
        (Ok(Ok(_)), Some(reason)) => reason,
        (Ok(Err(error)), _) => format!("{error:#}"),
        (Err(_), _) => "it panicked".to_owned(),
    };
    if rank > 0 {
        std::thread::sleep(HEAD_START);
    }
    // There is nowhere left to report that standard error is closed.
    let _ = std::io::stderr().write_all(format!("error on rank {rank}: {reason}\n").as_bytes());
    world.abort(1)
}

impl Mpi {
    /// Its number among the ranks on its own machine, by which they share its GPUs.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    fn stopped(&self) -> MutexGuard<'_, Option<String>> {
        self.stopped.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call<T>(
        &self,
        call: impl FnOnce(SimpleCommunicator) -> Result<T, String>,
    ) -> Result<T, CollectiveError> {
        let stopped = self.stopped();
        let outcome = stopped.clone().map_or_else(|| call(SimpleCommunicator::world()), Err);
        outcome.map_err(|reason| CollectiveError::Aborted { rank: self.rank, reason })
    }
}

/// Where each of some consecutive parts starts.
fn starts_of(counts: &[Count]) -> Vec<Count> {
    counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect()
}

impl Collective for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.ranks
    }

    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, CollectiveError> {
        self.call(|world| {
            let mut lengths = vec![0u64; self.ranks];
            world.all_gather_into(&(bytes.len() as u64), &mut lengths[..]);
            let total: u64 = lengths.iter().sum();
            if Count::try_from(total).is_err() {
                return Err(format!(
                    "the ranks tried to share {total} bytes at once; the limit is 2 GiB"
                ));
            }
            let counts: Vec<Count> = lengths.iter().map(|&length| length as Count).collect();
            let starts = starts_of(&counts);
            let mut all = vec![0u8; total as usize];
            if total > 0 {
                world.all_gather_varcount_into(
                    bytes,
                    &mut PartitionMut::new(&mut all[..], &counts[..], &starts[..]),
                );
            }
            let part = |(&start, &count): (&Count, &Count)| {
                all[start as usize..][..count as usize].to_vec()
            };
            Ok(starts.iter().zip(&counts).map(part).collect())
        })
    }

    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>, CollectiveError> {
        // MPI counts in 32 bits, and each step copies what it sends.
        const STEP_BYTES: usize = 1 << 26;
        self.call(|world| {
            let longest = parts.iter().map(|part| part.len()).max().unwrap_or(0);
            let told = parts.iter().flat_map(|part| [part.len() as u64, longest as u64]);
            let mut heard = vec![0_u64; 2 * self.ranks];
            world.all_to_all_into(&Vec::from_iter(told)[..], &mut heard[..]);
            let lengths = Vec::from_iter(heard.iter().step_by(2).map(|&length| length as usize));
            let mut received = Vec::from_iter(lengths.iter().map(|&own| Vec::with_capacity(own)));

            let step = STEP_BYTES / self.ranks;
            for done in (0..heard.into_iter().max().unwrap_or(0) as usize).step_by(step) {
                let piece = |length: usize| done.min(length)..(done + step).min(length);
                let pieces = Vec::from_iter(parts.iter().map(|part| &part[piece(part.len())]));
                let sent = Vec::from_iter(pieces.iter().map(|piece| piece.len() as Count));
                let counts = Vec::from_iter(lengths.iter().map(|&own| piece(own).len() as Count));
                let starts = starts_of(&counts);
                // Each has a spare byte, as Open MPI takes an empty vector's address for `MPI_IN_PLACE`.
                let own = [&pieces[..], &[&[0]]].concat().concat();
                let mut all = vec![0_u8; counts.iter().sum::<Count>() as usize + 1];
                world.all_to_all_varcount_into(
                    &Partition::new(&own[..], &sent[..], starts_of(&sent)),
                    &mut PartitionMut::new(&mut all[..], &counts[..], &starts[..]),
                );
                for ((part, start), count) in received.iter_mut().zip(starts).zip(counts) {
                    part.extend_from_slice(&all[start as usize..][..count as usize]);
                }
            }
            Ok(received)
        })
    }

    fn all_sum(&self, values: &mut [i64]) -> Result<(), CollectiveError> {
        // Small enough that the copy to send stays in cache, and large enough to fill a network.
        const PART: usize = 1 << 17;
        self.call(|world| {
            for part in values.chunks_mut(PART) {
                let own = part.to_vec();
                world.all_reduce_into(&own[..], part, SystemOperation::sum());
            }
            Ok(())
        })
    }

    /// The job ends when [`run`]'s closure returns, which lets it describe the error first.
    fn abort(&self, reason: &str) {
        self.stopped().get_or_insert_with(|| reason.to_owned());
    }
}
