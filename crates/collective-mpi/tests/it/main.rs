//! The collective under a real `mpirun`, which starts this test binary again as each rank.

#![cfg(feature = "mpi")]

use std::process::{Command, Output};

use boskage_collective_mpi::{Mpi, launched_ranks, run};
use boskage_tensor_core::collective::gather_values;
use boskage_tensor_core::{Collective, CollectiveError, ExactSum};

/// As a rank, runs `work`. Otherwise runs the calling test on three ranks and returns their output.
fn on_three_ranks(work: impl FnOnce(&Mpi) -> Result<(), CollectiveError>) -> Option<Output> {
    if launched_ranks().is_some() {
        run(work).unwrap();
        return None;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut mpirun = Command::new("mpirun");
    mpirun.args(["--allow-run-as-root", "--oversubscribe", "--timeout", "120", "-n", "3"]);
    mpirun.arg(std::env::current_exe().unwrap()).args([
        &test,
        "--exact",
        "--ignored",
        "--nocapture",
    ]);
    Some(mpirun.output().expect("mpirun is installed"))
}

#[test]
#[ignore = "needs Open MPI"]
fn sums_and_gathers_agree_on_every_rank() {
    let Some(output) = on_three_ranks(|job| {
        let rank = job.rank() as i64;
        let mut values: Vec<i64> = (0..300_000).map(|at| at * rank).chain([i64::MAX]).collect();
        std::thread::scope(|scope| scope.spawn(|| job.all_sum(&mut values)).join().unwrap())?;
        assert_eq!(values.pop(), Some(i64::MAX.wrapping_mul(3)));
        assert!(values.into_iter().eq((0..300_000).map(|at| 3 * at)));

        assert_eq!(gather_values(job, &vec![rank; 2 - job.rank()])?, [vec![0, 0], vec![1], vec![]]);
        assert_eq!(job.all_gather(&[])?, vec![Vec::<u8>::new(); 3]);
        let mut sum = ExactSum::from_iter([[1e100, 1.0, -1e100][job.rank()]]);
        sum.sync(job)?;
        println!("the sum is {}", sum.value());
        Ok(())
    }) else {
        return;
    };
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches("the sum is 1\n").count(), 3);
}

#[test]
#[ignore = "needs Open MPI"]
fn one_ranks_failure_ends_the_job_with_its_message() {
    let Some(output) = on_three_ranks(|job| {
        if job.rank() == 1 {
            job.abort("row 7 is bad");
        }
        job.all_sum(&mut [1])
    }) else {
        return;
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{errors}");
    assert!(errors.contains("error on rank 1") && errors.contains("row 7 is bad"), "{errors}");
}
