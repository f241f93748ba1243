//! `--memory-limit` and `--checkpoint`.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use boskage_tensor_core::random::Key;
use boskage_tensor_io::npy;
use ndarray::{Array2, Axis};

use crate::sandbox::Sandbox;

/// With `x.npy` and `y.npy`, and the first rows of both as `rank.libsvm`.
fn with_arrays(rows: usize, columns: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let x = Array2::from_shape_fn((rows, columns), |(row, column)| {
        Key::new(column as u64).unit(row as u64) as f32
    });
    let y = x.map_axis(Axis(1), |row| (3.0 * row[0] * row[1]).floor());
    npy::write(sandbox.path("x.npy"), &x).unwrap();
    npy::write(sandbox.path("y.npy"), &y).unwrap();
    let line = |row: usize| {
        let stored = x.row(row).into_iter().enumerate().filter(|(_, value)| **value > 0.5);
        let entries: String = stored.map(|(at, value)| format!(" {at}:{value}")).collect();
        format!("{} qid:{}{entries}\n", y[row], row / 20)
    };
    sandbox.write("rank.libsvm", (0..400).map(line).collect::<String>());
    sandbox
}

/// The least limit that the command accepts, by its own word.
#[track_caller]
fn least_limit(sandbox: &Sandbox, arguments: &str) -> usize {
    let refusal = sandbox.exits(1, &format!("train {arguments} --memory-limit 1MB")).stderr;
    let (before, _) = refusal.split_once(" MB would do").expect(&refusal);
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

#[track_caller]
fn assert_same_under_a_limit(sandbox: &Sandbox, arguments: &str) {
    let least = least_limit(sandbox, arguments);
    let train = |more: &str| {
        let summary = sandbox.ok(&format!("train {arguments} {more} -o m.bsk --json")).json();
        (fs::read(sandbox.path("m.bsk")).unwrap(), summary["validation"].clone())
    };
    assert!(train("") == train(&format!("--memory-limit {least}MB --cache-dir .")), "{arguments}");
}

#[test]
fn a_limit_changes_no_model_and_leaves_no_file() {
    let loans = Sandbox::with_loans();
    let table = "loans.csv --label repaid --drop id --rounds 6";
    assert_same_under_a_limit(&loans, &format!("{table} --early-stopping 2 --weight years"));
    assert_same_under_a_limit(&loans, &format!("{table} --valid 0.3 --time id"));
    assert_same_under_a_limit(&loans, &format!("{table} --valid new.csv"));
    fs::rename(loans.path("m.bsk"), loans.path("first.bsk")).unwrap();
    assert_same_under_a_limit(&loans, "new.csv --continue-from first.bsk --rounds 2");
    assert_eq!(loans.files(), ["first.bsk", "loans.csv", "m.bsk", "new.csv"]);

    let arrays = with_arrays(500, 5);
    assert_same_under_a_limit(
        &arrays,
        "x.npy --labels y.npy --rounds 3 --set objective=multi:softprob",
    );
    assert_same_under_a_limit(&arrays, "x.npy --label 4 --drop 2 --rounds 3 --valid 0.2");
    assert_same_under_a_limit(
        &arrays,
        "rank.libsvm --set objective=rank:ndcg --rounds 3 --valid 0.2",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn resident_memory_stays_within_the_least_limit() {
    // The values alone are 64 MB, and their bins 36 MB.
    let sandbox = with_arrays(250_000, 64);
    let arguments = "x.npy --labels y.npy --rounds 2 --early-stopping 2 --threads 2";
    let limit = least_limit(&sandbox, arguments);
    assert!(limit < 64, "{limit}");
    let mut command = sandbox.command(&format!("train {arguments} --memory-limit {limit}MB"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM"));
        peak = line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    assert!((1..=limit * 1_150_000 / 1024).contains(&peak), "{peak} KiB under {limit} MB");
}

#[test]
fn a_killed_run_resumes_to_the_same_file_and_harms_no_model() {
    let sandbox = with_arrays(5000, 8);
    let train = "train x.npy --labels y.npy --rounds 200 --set subsample=0.8";
    sandbox.ok(&format!("{train} -o unbroken.bsk"));
    sandbox.write("m.bsk", "the old model");
    let resumable = format!("{train} -o m.bsk --checkpoint rounds");
    let recorded = || fs::metadata(sandbox.path("rounds")).map_or(0, |file| file.len());
    for limit in ["", "--memory-limit 1GB"] {
        let before = recorded();
        let mut child = sandbox.command(&format!("{resumable} {limit}")).spawn().unwrap();
        while recorded() < before + 5000 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(sandbox.read("m.bsk"), "the old model");
    }
    sandbox
        .refuses(&format!("{resumable} --set eta=0.7"), &["checkpoint", "other rows or settings"]);
    assert!(sandbox.ok(&resumable).stderr.contains("resumed"));
    assert!(
        fs::read(sandbox.path("m.bsk")).unwrap() == fs::read(sandbox.path("unbroken.bsk")).unwrap()
    );
    assert!(!sandbox.path("rounds").exists());
}

#[test]
fn what_cannot_work_is_refused() {
    let sandbox = Sandbox::with_loans();
    let train = "train loans.csv --label repaid";
    sandbox.exits(2, &format!("{train} --memory-limit 200"));
    sandbox.refuses(&format!("{train} --memory-limit 1GB --cache-dir gone"), &["no folder gone"]);
    sandbox.refuses(&format!("{train} --memory-limit 1GB --group town"), &["line", "together"]);
    sandbox.refuses(&format!("{train} -o m.bsk --checkpoint ./m.bsk"), &["two files"]);
    sandbox.refuses(&format!("{train} -o m.bsk --checkpoint new.csv"), &["some other file"]);
}
