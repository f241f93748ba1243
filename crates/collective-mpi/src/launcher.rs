//! What a launcher such as `mpirun` or `srun` tells a process through its environment.

/// The variable that, set to anything but nothing or 0, makes each process that a launcher starts a
/// job of its own. It is for independent tasks, such as one training for each fold.
pub const NO_MPI: &str = "BOSKAGE_NO_MPI";

/// The size of the job according to Open MPI, MVAPICH, MPICH and Intel MPI, and a Slurm step. Slurm
/// is last, since an MPI's own launcher may run within one of its steps.
const SIZES: [&str; 4] =
    ["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// How many ranks a launcher such as `mpirun` or `srun` started, if one started this process and
/// [`NO_MPI`] is not set.
pub fn launched_ranks() -> Option<usize> {
    let is_independent =
        std::env::var_os(NO_MPI).is_some_and(|value| !value.is_empty() && value != "0");
    if is_independent { None } else { SIZES.into_iter().find_map(number) }
}

pub(crate) fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}
