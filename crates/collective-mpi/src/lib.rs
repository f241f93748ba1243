#![doc = include_str!("../README.md")]

#[cfg(feature = "mpi")]
mod job;
#[cfg(feature = "mpi")]
pub use job::{Mpi, StartError, run};

/// How many ranks a launcher such as `mpirun` or `srun` started, if one started this process.
pub fn launched_ranks() -> Option<usize> {
    // Those of Open MPI, of MPICH and Intel MPI, and of a Slurm step.
    const SIZES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];
    SIZES.into_iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}
