//! Each rank adds its share of a series, and the total has the same bits on any number of ranks.
//!
//! ```text
//! cargo build -p boskage-collective-mpi --features mpi --example shared_sum
//! mpirun -n 2 target/debug/examples/shared_sum
//! ```

use boskage_tensor_core::batch::share;
use boskage_tensor_core::{Collective, CollectiveError, ExactSum};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Ok(boskage_collective_mpi::run(|job| {
        let terms = share(1_000_000, job.rank(), job.ranks()).map(|n| 1.0 / (n + 1) as f64);
        let mut total: ExactSum = terms.collect();
        total.sync(job)?;
        if job.rank() == 0 {
            println!("{}, from a job of {}", total.value(), job.ranks());
        }
        Ok::<_, CollectiveError>(())
    })?)
}
