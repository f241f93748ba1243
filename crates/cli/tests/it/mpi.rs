//! `boskage train` under a real `mpirun`.

use std::process::{Command, Output, Stdio};

use crate::sandbox::{Printed, Sandbox, csv};

/// `mpirun` with its own arguments, in which `boskage` stands for the command.
fn mpirun(sandbox: &Sandbox, arguments: &str) -> Command {
    let word = |word| if word == "boskage" { env!("CARGO_BIN_EXE_boskage") } else { word };
    let mut command = Command::new("mpirun");
    // The ranks talk through memory and the loopback interface only.
    command.env("OMPI_MCA_oob_tcp_if_include", "127.0.0.1/8").env("OMPI_MCA_btl", "self,vader");
    command.args(["--allow-run-as-root", "--oversubscribe", "--timeout", "120"]);
    command.args(arguments.split_whitespace().map(word)).current_dir(sandbox.path("."));
    command.stdin(Stdio::null());
    command
}

/// `ranks` ranks with `more` arguments give the model and scores of one process without them.
fn assert_same_as_alone(sandbox: &Sandbox, ranks: usize, arguments: &str, more: &str) {
    let alone = sandbox.json(&format!("train {arguments} -o alone.bsk"));
    let job = format!("-n {ranks} boskage train {arguments} {more} --json -o ranks.bsk");
    // Parsing also shows that only one rank printed.
    let together = Printed::by(&mut mpirun(sandbox, &job), 0).json();
    assert_eq!(together["validation"], alone["validation"], "{job}");
    assert!(sandbox.bytes("ranks.bsk") == sandbox.bytes("alone.bsk"), "{job}");
}

fn assert_fails(sandbox: &Sandbox, output: Output, words: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && errors.contains(words), "{errors}");
    assert!(sandbox.files().iter().all(|name| name.ends_with(".csv")), "{:?}", sandbox.files());
}

#[test]
#[ignore = "needs Open MPI"]
fn ranks_write_the_model_of_one_process() {
    let sandbox = Sandbox::with_loans();
    let query =
        |row: u32| format!("{},{},{},{}", row / 20, row * 7 % 11, row % 5, row * 7 % 11 / 3);
    sandbox.write("queries.csv", csv("q,a,b,grade", (0..400).map(query)));
    sandbox.write("two.csv", "x,y\n1,5\n2,7.5\n");
    for (ranks, arguments) in [
        (2, "loans.csv --label repaid"),
        (
            3,
            "loans.csv new.csv --label town --rounds 5 --set subsample=0.7 --set colsample_bynode=0.5",
        ),
        (
            2,
            "loans.csv --label income --valid new.csv --set grow_policy=lossguide --set max_leaves=9",
        ),
        (3, "queries.csv --label grade --group q --rounds 5 --set objective=rank:ndcg"),
        (2, "loans.csv --label repaid --rounds 5 --memory-limit 200MB"),
        (3, "two.csv --label y --rounds 3 --set objective=reg:squarederror"),
    ] {
        assert_same_as_alone(&sandbox, ranks, arguments, "--threads 1");
    }
    // The shares of these limits and thread counts make pages of other sizes.
    let row = |row: u32| format!("{},{},{}", row % 977, row % 13, row % 977 / 99 + row % 2);
    sandbox.write("long.csv", csv("a,b,y", (0..90_000).map(row)));
    for more in ["--threads 1", "--threads 3", "--threads 1 --memory-limit 90MB"] {
        assert_same_as_alone(&sandbox, 2, "long.csv --label y --categorical b --rounds 2", more);
    }
}

#[test]
#[ignore = "needs Open MPI"]
fn ranks_that_read_unlike_shares_write_the_model_of_one_process() {
    let sandbox = Sandbox::with_loans();
    let visit = |row: u32| {
        let (shop, word, day) = (row / 8, row * row % 23, row / 3);
        let spent =
            shop * 37 % 11 + word % 5 * 3 + u32::from(day % 7 < 2) * 6 + row * row * 13 % 17;
        let date = format!("2024-{:02}-{:02}", 1 + day / 28, 1 + day % 28);
        format!("shop {shop},{date},\"it was word{word},\non visit {row}\",{},{spent}", row / 7)
    };
    sandbox.write("visits.csv", csv("shop,day,review,g,y", (0..480).map(visit)));
    for (ranks, arguments, more) in [
        (2, "visits.csv --label y --drop g", ""),
        (3, "visits.csv --label y --group g --rounds 3 --valid 0.2", ""),
        (
            3,
            "visits.csv --label y --time day --rounds 3 --valid visits.csv",
            "--memory-limit 200MB",
        ),
    ] {
        assert_same_as_alone(&sandbox, ranks, arguments, &format!("--threads 1 {more}"));
    }
}

#[test]
#[ignore = "needs Open MPI"]
fn ranks_write_the_report_of_one_process() {
    let sandbox = Sandbox::with_loans();
    let train = "train loans.csv --label repaid --rounds 5 --valid 0.2 --threads 1 --report";
    sandbox.ok(&format!("{train} alone.html"));
    Printed::by(&mut mpirun(&sandbox, &format!("-n 2 boskage {train} ranks.html")), 0);
    let charts = |name| sandbox.read(name).split_once("</dl>").unwrap().1.to_owned();
    assert!(charts("ranks.html") == charts("alone.html"));
}

#[test]
#[ignore = "needs Open MPI"]
fn ranks_choose_the_crosses_of_one_process() {
    let sandbox = Sandbox::with_pairs();
    assert_same_as_alone(&sandbox, 2, Sandbox::CROSSING, "--threads 1 --memory-limit 200MB");
    sandbox.assert_crossed("ranks.bsk");
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs Open MPI, and a GPU or lavapipe"]
fn each_rank_can_train_on_a_gpu() {
    assert_same_as_alone(
        &Sandbox::with_loans(),
        2,
        "loans.csv --label repaid --rounds 3",
        "--device gpu",
    );
}

#[test]
#[ignore = "needs Open MPI"]
fn a_bad_row_or_another_setting_on_one_rank_ends_the_job() {
    let sandbox = Sandbox::with_loans();
    sandbox.write("bad.csv", sandbox.read("loans.csv") + "600,inf,Oslo,1,no\n");
    let job = "-n 2 boskage train bad.csv --label repaid --rounds 5 -o m.bsk";
    assert_fails(&sandbox, mpirun(&sandbox, job).output().unwrap(), "bad.csv, line 602");
    sandbox.write("bad.csv", sandbox.read("loans.csv") + "600,1,Oslo,1,\n");
    assert_fails(&sandbox, mpirun(&sandbox, job).output().unwrap(), "--drop-missing-labels");

    let rank = "-n 1 boskage train loans.csv --label repaid --rounds 5 -o m.bsk";
    let job = format!("{rank} : {rank} --set eta=0.5");
    assert_fails(&sandbox, mpirun(&sandbox, &job).output().unwrap(), "different settings");
}

#[test]
#[ignore = "needs Open MPI"]
fn standard_input_that_reaches_one_rank_is_refused() {
    let sandbox = Sandbox::with_loans();
    let rows = std::fs::File::open(sandbox.path("loans.csv")).unwrap();
    let mut job = mpirun(&sandbox, "-n 2 boskage train - --label repaid --rounds 5 -o m.bsk");
    assert_fails(&sandbox, job.stdin(rows).output().unwrap(), "does not reach every rank");
}

#[test]
#[ignore = "needs Open MPI"]
fn a_killed_rank_ends_the_job() {
    let sandbox = Sandbox::with_loans();
    let train = "boskage train loans.csv --label repaid --rounds 100000000 --threads 1 -o m.bsk";
    let job = format!("-n 1 {train} : -n 1 timeout --foreground --signal KILL 3 {train}");
    assert_fails(&sandbox, mpirun(&sandbox, &job).output().unwrap(), "137");
}
