//! Adds the same million numbers on one to four ranks. Plain sums drift apart; exact ones do not.

use boskage_tensor_core::batch::share;
use boskage_tensor_core::collective::{gather_values, run_in_process};
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Collective, CollectiveError, ExactSum, math};

const ROWS: usize = 1_000_000;

fn totals(job: &dyn Collective) -> Result<(f64, f64), CollectiveError> {
    // A draw depends on its row alone, so each rank can make just its own.
    let term = |row| math::exp(20.0 * Key::new(7).unit(row as u64));
    let terms: Vec<f64> = share(ROWS, job.rank(), job.ranks()).map(term).collect();

    let plain = gather_values(job, &[terms.iter().sum::<f64>()])?.concat().iter().sum();
    let mut exact: ExactSum = terms.into_iter().collect();
    exact.sync(job)?;
    Ok((plain, exact.value()))
}

fn main() -> Result<(), CollectiveError> {
    for ranks in 1..=4 {
        let (plain, exact) = run_in_process(ranks, totals).swap_remove(0)?;
        println!("on {ranks}: plain {plain:.3}, exact {exact:.3}");
    }
    Ok(())
}
