//! The `boskage` program: it prepares the process, and the library of this package does the rest.

use std::process::ExitCode;

fn main() -> ExitCode {
    skip_network_search();
    boskage_collective_mpi::widen_default_binding();
    boskage::run(std::env::args_os()).into()
}

/// Spares a job on one machine the fifth of a second in which Open MPI looks for a fast network.
/// It must be called before any thread starts.
#[allow(unsafe_code)]
fn skip_network_search() {
    const TRANSPORT: &str = "OMPI_MCA_pml";
    let [here, all, chosen] =
        ["OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE", TRANSPORT].map(std::env::var_os);
    if all.is_some() && here == all && chosen.is_none() {
        // SAFETY: `main` calls this first, so no other thread can be reading the environment.
        unsafe { std::env::set_var(TRANSPORT, "ob1") };
    }
}
