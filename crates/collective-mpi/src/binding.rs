//! Undoes the part of Open MPI's default binding that leaves cores idle.
//!
//! Open MPI expects one thread in each rank. So it binds each of one or two ranks to a single core,
//! and each of more to a single socket, even if the rank has a machine to itself.

use crate::launcher::number;

/// Open MPI passes on `--bind-to`, `--map-by`, `--cpu-set`, `--cpus-per-proc` and `--rankfile` in
/// these.
const CHOICES: [&str; 6] = [
    "OMPI_MCA_hwloc_base_binding_policy",
    "OMPI_MCA_rmaps_base_mapping_policy",
    "OMPI_MCA_hwloc_base_cpu_list",
    "OMPI_MCA_hwloc_base_cpu_set",
    "OMPI_MCA_rmaps_base_cpus_per_rank",
    "OMPI_MCA_orte_rankfile",
];

/// Gives this rank an equal share of its machine's cores, if Open MPI bound it to fewer unasked. A
/// binding that the user chose stays, and so do the limits of a container or a Slurm allocation.
///
/// It affects the calling thread and those that it starts later, so call it first in `main`. It
/// does nothing except on Linux.
pub fn widen_default_binding() {
    let is_bound = number("OMPI_MCA_orte_bound_at_launch") == Some(1);
    let is_chosen = CHOICES.iter().any(|choice| std::env::var_os(choice).is_some());
    let place = number("OMPI_COMM_WORLD_LOCAL_RANK").zip(number("OMPI_COMM_WORLD_LOCAL_SIZE"));
    if let Some((local_rank, local_ranks)) = place
        && local_rank < local_ranks
        && is_bound
        && !is_chosen
    {
        // A rank that stays bound is slower, and no less right.
        let _ = take_share(local_rank, local_ranks);
    }
}

#[cfg(target_os = "linux")]
fn take_share(local_rank: usize, local_ranks: usize) -> std::io::Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let bind_to = |cpus: &[usize]| {
        let mut set = CpuSet::new();
        cpus.iter().for_each(|&cpu| set.set(cpu));
        sched_setaffinity(None, &set)
    };
    let bound = sched_getaffinity(None)?;
    // The kernel narrows a request for all processors to those that the process may use.
    let mut cpus = Vec::from_iter(0..CpuSet::MAX_CPU);
    bind_to(&cpus)?;
    let allowed = sched_getaffinity(None)?;
    cpus.retain(|&cpu| allowed.is_set(cpu));

    let share = cpus.len() / local_ranks;
    if share > bound.count() as usize {
        Ok(bind_to(&cpus[local_rank * share..][..share])?)
    } else {
        Ok(sched_setaffinity(None, &bound)?)
    }
}

#[cfg(not(target_os = "linux"))]
fn take_share(_local_rank: usize, _local_ranks: usize) -> std::io::Result<()> {
    Ok(())
}
