//! Processes that were not started as a job of this MPI, or not with the cores that they need.

use std::process::Command;
use std::thread::available_parallelism;

use boskage_collective_mpi::{NO_MPI, launched_ranks, run, widen_default_binding};

use super::{NO_NETWORK, mpirun, this_test};

/// What the calling test prints when it is run again with these variables.
fn printed_with(variables: &[(&str, &str)]) -> String {
    let [program, arguments @ ..] = this_test();
    let mut command = Command::new(program);
    command.args(arguments).envs(NO_NETWORK).envs(variables.iter().copied());
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs Open MPI"]
fn a_process_that_another_mpi_launched_does_no_work() {
    if launched_ranks().is_some() {
        let outcome = run(|_| Ok::<_, String>("it worked".to_owned()));
        return println!("{}", outcome.unwrap_or_else(|error| error.to_string()));
    }
    let printed = printed_with(&[("PMI_SIZE", "3"), ("PMI_RANK", "1")]);
    assert!(printed.contains("started 3 ranks, but MPI joined 1"), "{printed}");
}

#[test]
#[ignore = "runs itself again, with the tests that need Open MPI"]
fn slurm_tasks_can_be_independent() {
    const TASKS: (&str, &str) = ("SLURM_STEP_NUM_TASKS", "4");
    if std::env::var_os(NO_MPI).is_some() {
        return println!("ranks: {:?}", launched_ranks());
    }
    assert!(printed_with(&[TASKS, (NO_MPI, "0")]).contains("ranks: Some(4)"));
    assert!(printed_with(&[TASKS, (NO_MPI, "1")]).contains("ranks: None"));
}

#[test]
#[ignore = "needs Open MPI"]
fn a_lone_rank_gets_every_core_unless_it_was_bound_on_purpose() {
    let cores = || available_parallelism().unwrap();
    if launched_ranks().is_some() {
        let before = cores();
        widen_default_binding();
        return println!("from {before} cores to {}.", cores());
    }
    let change = |options| {
        let printed = String::from_utf8(mpirun(1, options).stdout).unwrap();
        let (_, rest) = printed.split_once("from ").expect(&printed);
        let (before, after) = rest.split_once('.').unwrap().0.split_once(" cores to ").unwrap();
        [before, after].map(|count| count.parse::<usize>().unwrap())
    };
    assert!(change(&[])[1] >= cores().get());
    for chosen in [&["--bind-to", "hwthread"], &["--map-by", "slot:PE=1"]] {
        let [before, after] = change(chosen);
        assert_eq!(before, after);
    }
}
