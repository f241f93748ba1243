//! The collective under a real `mpirun`, which starts this test binary again as each rank.

#![cfg(feature = "mpi")]

mod launchers;
mod users;

use std::ffi::OsString;
use std::process::{Command, Output};

use boskage_collective_mpi::{Mpi, launched_ranks, run};
use boskage_tensor_core::collective::gather_values;
use boskage_tensor_core::{Collective, ExactSum};

type Outcome = Result<(), Box<dyn std::error::Error>>;

const NO_NETWORK: [(&str, &str); 4] = [
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_oob_tcp_if_include", "127.0.0.1/8"),
    ("OMPI_MCA_ess_singleton_isolated", "1"),
];

/// As a rank, runs `work`. Otherwise runs the calling test on `ranks` and returns their output.
fn on_ranks(ranks: usize, work: impl FnOnce(&Mpi) -> Outcome) -> Option<Output> {
    if launched_ranks().is_some() {
        run(work).unwrap();
        return None;
    }
    Some(mpirun(ranks, &[]))
}

/// The program and arguments that run the calling test alone.
fn this_test() -> [OsString; 5] {
    let test = std::thread::current().name().unwrap().into();
    [
        std::env::current_exe().unwrap().into(),
        test,
        "--exact".into(),
        "--ignored".into(),
        "--nocapture".into(),
    ]
}

/// Runs the calling test on `ranks` of this machine, which talk through shared memory and loopback.
fn mpirun(ranks: usize, options: &[&str]) -> Output {
    let mut mpirun = Command::new("mpirun");
    mpirun.envs(NO_NETWORK).args(options);
    mpirun.args(["--allow-run-as-root", "--oversubscribe", "--timeout", "120"]);
    mpirun.args(["-n", &ranks.to_string()]).args(this_test());
    mpirun.output().expect("mpirun is installed")
}

/// Expects every one of `ranks` to get through `work`.
fn passes_on_ranks(ranks: usize, work: impl FnOnce(&Mpi) -> Outcome) {
    const DONE: &str = "this rank is done";
    let Some(output) = on_ranks(ranks, |job| work(job).map(|()| println!("{DONE}"))) else {
        return;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches(DONE).count(), ranks);
}

#[test]
#[ignore = "needs Open MPI"]
fn sums_and_gathers_agree_on_every_rank() {
    passes_on_ranks(3, |job| {
        assert_eq!(job.local_rank(), job.rank());
        let rank = job.rank() as i64;
        let mut values: Vec<i64> = (0..300_000).map(|at| at * rank).chain([i64::MAX]).collect();
        std::thread::scope(|scope| scope.spawn(|| job.all_sum(&mut values)).join().unwrap())?;
        assert_eq!(values.pop(), Some(i64::MAX.wrapping_mul(3)));
        assert!(values.into_iter().eq((0..300_000).map(|at| 3 * at)));

        assert_eq!(gather_values(job, &vec![rank; 2 - job.rank()])?, [vec![0, 0], vec![1], vec![]]);
        assert_eq!(job.all_gather(&[])?, vec![Vec::<u8>::new(); 3]);
        // The longest part takes two steps, and rank 0 sends nothing.
        let part =
            |from: usize, to: usize| vec![(3 * from + to) as u8; from * [0, 5, 12 << 20][to]];
        let parts = [0, 1, 2].map(|to| part(job.rank(), to));
        let received = job.all_to_all(&parts.each_ref().map(Vec::as_slice))?;
        assert!(received == [0, 1, 2].map(|from| part(from, job.rank())));
        let mut sum = ExactSum::from_iter([[1e100, 1.0, -1e100][job.rank()]]);
        sum.sync(job)?;
        assert_eq!(sum.value(), 1.0);
        Ok(())
    });
}

#[test]
#[ignore = "needs Open MPI"]
fn one_ranks_failure_ends_the_job_with_its_message() {
    let Some(output) = on_ranks(3, |job| {
        if job.rank() == 1 {
            job.abort("row 7 is bad");
        }
        Ok(job.all_sum(&mut [1])?)
    }) else {
        return;
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{errors}");
    assert!(errors.contains("error on rank 1") && errors.contains("row 7 is bad"), "{errors}");
}
