//! Real files, as they are, beside XGBoost with equal settings.

use std::process::Command;

use crate::sandbox::{Printed, Sandbox, outside};

const SETTINGS: &str = "--preset xgboost --rounds 40 --set eta=0.2";

/// Holds out every fifth line of the file, and compares the two tools' loss on those.
fn within_one_percent(variable: &str, file: &str, label: &str, drop: &str, metric: &str) {
    let sandbox = Sandbox::new();
    let text = std::fs::read_to_string(outside(variable, file)).unwrap();
    let header = usize::from(label.parse::<usize>().is_err());
    for (name, held_out) in [("train.csv", false), ("test.csv", true)] {
        let lines = text.split_inclusive('\n').enumerate();
        let kept = lines.filter(|&(line, _)| line < header || (line % 5 == 4) == held_out);
        sandbox.write(name, kept.map(|(_, line)| line).collect::<String>());
    }
    let flags = format!("--label {label} --drop={drop} --drop-missing-labels {SETTINGS}");
    sandbox.ok(&format!("train train.csv {flags} -o m.bsk"));
    let ours =
        sandbox.score(&format!("m.bsk test.csv --drop-missing-labels --metric {metric}"), metric);

    let mut python = Command::new(std::env::var_os("BOSKAGE_PYTHON").expect("set BOSKAGE_PYTHON"));
    python.args(["-c", include_str!("xgboost_loss.py"), label, drop, metric]);
    let printed = Printed::by(python.current_dir(sandbox.path("")), 0);
    let theirs: f64 = printed.stdout.trim().parse().unwrap();
    println!("{file}: {metric} {ours:.5}, XGBoost {theirs:.5}");
    assert!(ours <= theirs * 1.01, "{file}: {metric} is {ours}, but XGBoost's is {theirs}");
}

#[test]
#[ignore = "needs XGBoost and real tables"]
fn flights() {
    let drop = "dep_time,dep_delay,arr_time,air_time,tailnum,time_hour";
    within_one_percent("BOSKAGE_DOWNLOADS", "flights.csv", "arr_delay", drop, "rmse");
}

#[test]
#[ignore = "needs XGBoost and real tables"]
fn adult() {
    within_one_percent("BOSKAGE_DOWNLOADS", "adult.data", "14", "", "logloss");
}

#[test]
#[ignore = "needs XGBoost and real tables"]
fn bank() {
    within_one_percent("BOSKAGE_TEST_DATA", "tables/bank-full.csv", "y", "", "logloss");
}

#[test]
#[ignore = "needs XGBoost and real tables"]
fn california_housing() {
    let file = "tables/california_housing.csv";
    within_one_percent("BOSKAGE_TEST_DATA", file, "median_house_value", "", "rmse");
}

#[test]
#[ignore = "needs XGBoost and real tables"]
fn letter_recognition() {
    let file = "tables/letter-recognition.data";
    within_one_percent("BOSKAGE_TEST_DATA", file, "Letter", "", "mlogloss");
}

#[test]
#[ignore = "needs real tables"]
fn adult_test_scores_past_its_junk_line_and_eval_lists_its_labels() {
    let sandbox = Sandbox::new();
    for file in ["adult.data", "adult.test"] {
        std::fs::copy(outside("BOSKAGE_DOWNLOADS", file), sandbox.path(file)).unwrap();
    }
    sandbox.prints("train adult.data --label 14 --rounds 5 -o m.bsk", "positive class: >50K");
    assert_eq!(sandbox.predictions("m.bsk adult.test").shape(), [16_281]);
    sandbox.refuses("eval m.bsk adult.test", &["line 2", "\"<=50K.\", \">50K.\""]);
}
