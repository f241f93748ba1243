//! Training as one rank of a job that `mpirun` or `srun` started.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Solo;

static IS_FIRST: AtomicBool = AtomicBool::new(true);

/// Whether this process is the rank that prints. Alone, it is.
pub fn is_first() -> bool {
    IS_FIRST.load(Ordering::Relaxed)
}

/// Runs `train` as a rank if a launcher started several, and otherwise as it is. It is given the
/// job, and its number among the ranks on its machine.
pub fn join(
    out: &mut dyn Write,
    train: impl FnOnce(&mut dyn Write, &dyn Collective, usize) -> Result<()>,
) -> Result<()> {
    if boskage_collective_mpi::launched_ranks().is_none_or(|ranks| ranks == 1) {
        return train(out, &Solo, 0);
    }
    #[cfg(not(feature = "mpi"))]
    anyhow::bail!(
        "this boskage was built without MPI; install it with `--features mpi` or, if the tasks are \
         independent, set {}=1",
        boskage_collective_mpi::NO_MPI
    );
    #[cfg(feature = "mpi")]
    Ok(boskage_collective_mpi::run(|job| {
        IS_FIRST.store(job.rank() == 0, Ordering::Relaxed);
        let out = if is_first() { out } else { &mut std::io::sink() };
        train(out, job, job.local_rank()).map_err(|error| crate::output::faults(&error).join("\n"))
    })?)
}
