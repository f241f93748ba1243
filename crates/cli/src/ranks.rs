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

/// Spares a job on one machine the fifth of a second in which Open MPI looks for a fast network.
/// It must be called before any thread starts.
#[allow(unsafe_code)]
pub fn skip_network_search() {
    const TRANSPORT: &str = "OMPI_MCA_pml";
    let [here, all, chosen] =
        ["OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE", TRANSPORT].map(std::env::var_os);
    if all.is_some() && here == all && chosen.is_none() {
        // SAFETY: `main` calls this first, so no other thread can be reading the environment.
        unsafe { std::env::set_var(TRANSPORT, "ob1") };
    }
}

/// Runs `train` as a rank if a launcher started several, and otherwise as it is.
pub fn join(
    out: &mut dyn Write,
    train: impl FnOnce(&mut dyn Write, &dyn Collective) -> Result<()>,
) -> Result<()> {
    if boskage_collective_mpi::launched_ranks().is_none_or(|ranks| ranks == 1) {
        return train(out, &Solo);
    }
    #[cfg(not(feature = "mpi"))]
    anyhow::bail!("this boskage was built without MPI; install it with `--features mpi`");
    #[cfg(feature = "mpi")]
    Ok(boskage_collective_mpi::run(|job| {
        IS_FIRST.store(job.rank() == 0, Ordering::Relaxed);
        if is_first() { train(out, job) } else { train(&mut std::io::sink(), job) }
    })?)
}
