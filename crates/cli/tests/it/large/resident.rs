//! The process stays within the limit that a refusal names.

use std::process::Stdio;
use std::time::Duration;

use super::{named_limit, with_arrays};
use crate::sandbox::{Sandbox, csv};

#[track_caller]
fn assert_within(sandbox: &Sandbox, arguments: &str, limit: usize) {
    assert_peak(sandbox, &format!("train {arguments} --memory-limit {limit}MB"), limit);
}

#[track_caller]
fn assert_peak(sandbox: &Sandbox, arguments: &str, limit: usize) {
    let mut child = sandbox.command(arguments).stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM"));
        peak = line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    assert!((1..=limit * 1_150_000 / 1024).contains(&peak), "{peak} KiB under {limit} MB");
}

#[test]
fn with_more_bins_than_fit() {
    // The values alone are 96 MB, and their bins 48 MB.
    let sandbox = with_arrays(250_000, 96);
    let arguments = "x.npy --labels y.npy --rounds 2 --threads 2";
    let limit = named_limit(&sandbox, arguments, 1);
    assert!(limit < 100, "{limit}");
    assert_within(&sandbox, &format!("{arguments} -o m.bsk"), limit);
    assert_peak(&sandbox, "predict m.bsk x.npy -o p.npy --threads 2", 70);
}

#[test]
fn with_many_long_category_names() {
    let sandbox = Sandbox::new();
    let rows = (0..10_000).map(|row| format!("{},note {row:02000}", row % 7));
    sandbox.write("t.csv", csv("y,note", rows));
    let arguments = "t.csv --label y --rounds 1 --threads 16 -o m.bsk";
    assert_within(&sandbox, arguments, named_limit(&sandbox, arguments, 1));
}

#[test]
fn with_statistics_of_many_categories() {
    let sandbox = Sandbox::new();
    let row = |row: usize| {
        let codes = [29_989, 19_997, 24_989, 22_963].map(|levels| (row % levels).to_string());
        format!("{},{}", row % 8, codes.join(","))
    };
    sandbox.write("t.csv", csv("y,a,b,c,d", (0..120_000).map(row)));
    let arguments =
        "t.csv --label y --categorical y,a,b,c,d --rounds 1 --set max_leaves=2 -o m.bsk";
    assert_within(&sandbox, arguments, named_limit(&sandbox, arguments, 1));
}

#[test]
fn with_trees_that_outgrow_the_first_limit() {
    let sandbox = with_arrays(4000, 4);
    let train = "x.npy --label 1 --preset xgboost --set max_depth=0 --set eta=1e-4 --set lambda=0 --threads 1";
    let for_rows = named_limit(&sandbox, &format!("{train} --rounds 0"), 1);
    let arguments = format!("{train} --rounds 150 -o m.bsk");
    let words = ["too small for these trees", "for 150 rounds"];
    sandbox.refuses(&format!("train {arguments} --memory-limit {for_rows}MB"), &words);
    assert_within(&sandbox, &arguments, named_limit(&sandbox, &arguments, for_rows));
}
