//! From a score to a decision: intervals, thresholds, exposure and the log scale.

use std::collections::BTreeMap;

use boskage_gbdt_core::Model;
use serde_json::json;

use crate::jobs::{self, changed, column, mean, numbers};
use crate::report::page_has;
use crate::sandbox::{Sandbox, csv, outside};

const TRAIN: &str = "train train.csv --effort low -o m.bsk";

#[track_caller]
fn assert_within(value: f64, low: f64, high: f64) {
    assert!((low..=high).contains(&value), "{value} is not from {low} to {high}");
}

/// The share of new labels in their intervals: of all rows, and of each quarter of the predictions.
fn coverage(sandbox: &Sandbox, label: &str, level: f64) -> (f64, [f64; 4]) {
    let csv =
        sandbox.ok(&format!("predict m.bsk new.csv --interval {level} --keep {label}")).stdout;
    let [truth, centre, lower, upper] =
        [label, "prediction", "lower", "upper"].map(|c| numbers(&csv, c));
    let mut rows = Vec::from_iter(0..truth.len());
    assert!(rows.iter().all(|&row| lower[row] <= centre[row] && centre[row] <= upper[row]));
    rows.sort_by(|&a, &b| centre[a].total_cmp(&centre[b]));
    let covered =
        |rows: &[usize]| mean(rows.iter().map(|&at| (lower[at]..=upper[at]).contains(&truth[at])));
    (covered(&rows), [0, 1, 2, 3].map(|at| covered(&rows[at * rows.len() / 4..][..rows.len() / 4])))
}

#[test]
fn intervals_cover_their_level_and_follow_the_row() {
    let sandbox = Sandbox::with_job(jobs::houses, 2000);
    sandbox.ok(&format!("{TRAIN} --label price"));
    let (all, quarters) = coverage(&sandbox, "price", 0.9);
    assert_within(all, 0.87, 0.94);
    assert!(quarters.iter().all(|&share| share >= 0.82), "{quarters:?}");
    assert_within(coverage(&sandbox, "price", 0.5).0, 0.44, 0.58);

    let new = "area,built,district\n100,1930,centre\n100,2010,centre\n";
    sandbox.write("two.csv", new);
    let csv = sandbox.ok("predict m.bsk two.csv --interval 0.9").stdout;
    let (lower, upper) = (numbers(&csv, "lower"), numbers(&csv, "upper"));
    assert!(upper[0] - lower[0] > 2.0 * (upper[1] - lower[1]), "{csv}");

    let row = BTreeMap::from([("area", "100"), ("built", "1930"), ("district", "centre")]);
    let scorer = Model::load(sandbox.path("m.bsk")).unwrap().row_scorer();
    let ends = scorer.predict_with_interval(&row, 0.9, &mut [0.0]).unwrap();
    assert_eq!(ends.map(|end| end as f32), [lower[0] as f32, upper[0] as f32]);
    let many = Vec::from_iter((0..600).map(|at| {
        let (area, built) = ((30 + at / 3).to_string(), (1900 + at % 120).to_string());
        BTreeMap::from([("area", area), ("built", built), ("district", "centre".into())])
    }));
    let (all, centres) =
        (scorer.intervals(&many, 0.9).unwrap(), scorer.predict_many(&many).unwrap());
    for (at, row) in many.iter().enumerate() {
        let mut centre = [0.0];
        let ends = scorer.predict_with_interval(row, 0.9, &mut centre).unwrap();
        assert_eq!((ends, centre[0]), ([all[[at, 0]], all[[at, 1]]], centres[[at, 0]]));
    }

    sandbox.refuses("predict m.bsk new.csv --interval 90", &["between 0 and 1"]);
    sandbox.refuses("predict m.bsk new.csv --interval 0.9999", &["0.995 at most"]);
    sandbox.refuses("predict m.bsk new.csv --interval 0.9 --rounds 2", &["whole model"]);
    sandbox.ok("train train.csv --label price --rounds 5 -o fixed.bsk");
    sandbox
        .refuses("predict fixed.bsk new.csv --interval 0.9 -o p.csv", &["held out", "--valid 0.2"]);
    sandbox.ok("train train.csv --label district --rounds 2 --valid 0.2 -o classes.bsk");
    sandbox.refuses("predict classes.bsk new.csv --interval 0.9", &["single amount"]);
}

#[test]
fn calibration_is_the_same_on_any_threads_and_for_streamed_rows() {
    let sandbox = Sandbox::with_job(jobs::houses, 5000);
    let train = "train.csv --label price --drop id --rounds 10 --valid 0.3";
    let bytes = |flags: &str| sandbox.trained(&format!("{train} {flags}"));
    let whole = bytes("--threads 1");
    assert!(whole == bytes("--threads 3") && whole == bytes("--memory-limit 200MB"));
    let model = Model::from_bytes(&whole).unwrap();
    assert!(model.parts().intervals.is_some() && model.parts().summaries.len() == 3);
}

#[test]
fn a_split_by_time_calibrates_on_the_latest_rows() {
    let sandbox = Sandbox::with_job(jobs::sales, 1500);
    let train = format!("{TRAIN} --label units --time day");
    page_has(&sandbox, &train, &["Over time", "start of the held-out rows"]);
    // Rows from any time would cover about two thirds. The 300 latest leave much to chance.
    assert_within(coverage(&sandbox, "units", 0.9).0, 0.78, 0.97);
    page_has(&sandbox, "eval m.bsk new.csv", &["Over time"]);
}

#[test]
fn quantiles_are_calibrated_and_the_summary_says_so() {
    let sandbox = Sandbox::with_job(jobs::houses, 1000);
    let quantiles = "--set objective=reg:quantileerror --set quantile_alpha=0.05,0.95";
    sandbox.prints(
        &format!("{TRAIN} --label price {quantiles}"),
        "between the quantiles 0.05 and 0.95",
    );
    let csv = sandbox.ok("predict m.bsk new.csv --keep price --interval 0.9").stdout;
    for ends in [["quantile_0.05", "quantile_0.95"], ["lower", "upper"]] {
        let (prices, [low, high]) = (numbers(&csv, "price"), ends.map(|end| numbers(&csv, end)));
        assert_within(
            mean((0..1000).map(|at| (low[at]..=high[at]).contains(&prices[at]))),
            0.86,
            0.94,
        );
    }
}

#[test]
fn a_threshold_is_chosen_stored_and_governs_classes_and_metrics() {
    let sandbox = Sandbox::with_job(jobs::payments, 2000);
    let train = format!("{TRAIN} --label fraud --drop id");
    sandbox.prints(&format!("{train} --threshold recall@0.7"), "Validation  average_precision");
    let stored = sandbox.json("info m.bsk")["threshold"].as_f64().unwrap();
    assert_within(stored, 0.03, 0.35);
    for (flag, threshold) in [("", stored), ("--threshold 0.25", 0.25)] {
        let csv = sandbox.ok(&format!("predict m.bsk new.csv --keep fraud {flag}")).stdout;
        let flagged =
            Vec::from_iter(numbers(&csv, "probability_yes").iter().map(|&p| p >= threshold));
        assert!(column(&csv, "prediction").iter().map(|&own| own == "yes").eq(flagged.clone()));
        let cases = column(&csv, "fraud").into_iter().zip(flagged).filter(|row| row.0 == "yes");
        let recall = sandbox.score(&format!("m.bsk new.csv {flag}"), "recall");
        assert!((recall - mean(cases.map(|row| row.1))).abs() < 1e-9);
    }
    assert_within(sandbox.score("m.bsk new.csv", "recall"), 0.55, 0.9);
    page_has(&sandbox, "eval m.bsk new.csv", &["Thresholds", "Worst rows", "10%"]);

    sandbox.refuses(&format!("{train} --rounds 3 --threshold f1"), &["held-out rows"]);
    sandbox.refuses("train train.csv --label amount --threshold 0.2", &["one probability"]);
    sandbox.refuses("predict m.bsk new.csv --threshold 20", &["from 0 to 1"]);
    sandbox.notes("convert m.bsk -o m.json", "holds no threshold");
}

#[test]
fn an_exposure_scales_the_prediction_and_an_unlogged_offset_is_noted() {
    let sandbox = Sandbox::with_job(jobs::policies, 4000);
    let summary = sandbox.json(&format!("{TRAIN} --label claims --exposure years"));
    assert_eq!(summary["objective"], "count:poisson");
    assert_eq!(summary["validation"]["baseline"]["gini"], 0.0);
    sandbox.write("two.csv", "age,region,years,half\n22,north,1,0.5\n22,north,0.0833333,0.5\n");
    let expected = numbers(&sandbox.ok("predict m.bsk two.csv").stdout, "prediction");
    assert_within(expected[0], 0.65, 1.1);
    assert_within(expected[0] / expected[1], 11.999, 12.001);
    let half = numbers(&sandbox.ok("predict m.bsk two.csv --exposure half").stdout, "prediction");
    assert_within(expected[0] / half[0], 1.999, 2.001);
    let row = BTreeMap::from([("age", "22"), ("region", "north"), ("years", "0.5")]);
    let (model, mut by_name) = (Model::load(sandbox.path("m.bsk")).unwrap(), [0.0_f32]);
    model.row_scorer().predict(&row, &mut by_name).unwrap();
    assert_eq!(by_name[0], half[0] as f32);

    let scores = sandbox.json("eval m.bsk new.csv");
    assert_within(scores["actual_over_expected"].as_f64().unwrap(), 0.88, 1.12);
    assert!(scores["gini"].as_f64().unwrap() > 0.2 && scores["poisson-deviance"].is_number());
    assert_within(coverage(&sandbox, "claims", 0.9).0, 0.88, 0.99);
    let wanted = ["Actual and expected, by decile", "Actual and expected, by factor", "north"];
    page_has(&sandbox, "eval m.bsk new.csv", &wanted);

    let months = |years: &str| (12.0 * years.parse::<f64>().unwrap()).to_string();
    sandbox.write("months.csv", changed(&sandbox.read("new.csv"), "years", months));
    assert_eq!(sandbox.drifted("new.csv"), json!([]));
    assert_eq!(sandbox.drifted("months.csv"), json!(["years"]));
    sandbox.notes("predict m.bsk months.csv", "years");
    sandbox.write("bare.csv", "age,region\n22,north\n");
    assert_eq!(sandbox.drifted("bare.csv"), json!([]));
    sandbox.write("fleet.csv", "age,region,years\n22,north,1000\n");
    let fleet = sandbox.ok("predict m.bsk fleet.csv --interval 0.9").stdout;
    assert!(numbers(&fleet, "upper")[0] > 1.2 * numbers(&fleet, "prediction")[0], "{fleet}");

    let offset = "--label claims --set objective=count:poisson --offset years --rounds 1";
    sandbox.notes(&format!("train train.csv {offset}"), "--exposure");
    let days = |years: &str| (365.0 * years.parse::<f64>().unwrap()).ln().to_string();
    sandbox.write("logged.csv", changed(&sandbox.read("train.csv"), "years", days));
    assert!(!sandbox.ok(&format!("train logged.csv {offset}")).stderr.contains("--exposure"));

    sandbox.write("zero.csv", "age,region,years,claims\n22,north,1,0\n30,west,0,1\n");
    for command in ["predict m.bsk zero.csv", "train zero.csv --label claims --exposure years"] {
        sandbox.refuses(command, &["line 3", "\"years\"", "above 0"]);
    }
    sandbox.refuses("predict m.bsk new.csv --offset years", &["--exposure"]);
    let squared = "--label claims --exposure years --set objective=reg:squarederror";
    sandbox.refuses(&format!("train train.csv {squared}"), &["log link"]);
}

#[test]
fn a_label_fitted_on_the_log_scale_is_predicted_and_scored_on_its_own() {
    let sandbox = Sandbox::with_job(jobs::houses, 1000);
    let summary = sandbox.json(&format!("{TRAIN} --label price --log-label --report r.html"));
    let scores = sandbox.json("eval m.bsk new.csv");
    let held_out = &summary["validation"];
    let rmse = |scores: &serde_json::Value| scores["rmse"].as_f64().unwrap();
    assert_within(rmse(&scores) / rmse(&held_out["scores"]), 0.8, 1.2);
    assert_within(rmse(&held_out["baseline"]) / rmse(&held_out["scores"]), 2.0, 3.5);
    let csv = sandbox.ok("predict m.bsk new.csv --keep price").stdout;
    assert_within(mean(numbers(&csv, "prediction")) / mean(numbers(&csv, "price")), 0.97, 1.03);
    assert_within(coverage(&sandbox, "price", 0.9).0, 0.86, 0.95);

    sandbox.ok("convert m.bsk -o m.json");
    let [own, exported] = ["m.bsk", "m.json"].map(|m| sandbox.predictions(&format!("{m} new.csv")));
    assert!((own / exported).iter().all(|ratio| (ratio - 1.0).abs() < 1e-4));
    let more = sandbox.json("train new.csv --continue-from m.bsk --rounds 5");
    assert_eq!(more["continued"]["before"]["rmse"], scores["rmse"]);
    assert!(rmse(&more["continued"]["after"]) < rmse(&scores));

    sandbox.write("counts.csv", jobs::policies(0..500));
    sandbox.ok("train counts.csv --label claims --log-label --rounds 10 -o zeros.bsk");
    let csv = sandbox.ok("predict zeros.bsk counts.csv --keep claims").stdout;
    assert_within(mean(numbers(&csv, "prediction")) / mean(numbers(&csv, "claims")), 0.99, 1.05);
    sandbox.write("losses.csv", "x,y\n1,2\n2,-3\n3,4\n");
    sandbox.refuses("train losses.csv --label y --log-label", &["line 3", "log scale"]);
}

#[test]
#[ignore = "needs real tables"]
fn intervals_cover_the_prices_of_diamonds_on_either_scale() {
    let sandbox = Sandbox::with_real("BOSKAGE_DOWNLOADS", "diamonds.csv", 4);
    for scale in ["", "--log-label"] {
        sandbox.ok(&format!("{TRAIN} --label price {scale}"));
        let (all, quarters) = coverage(&sandbox, "price", 0.9);
        assert_within(all, 0.88, 0.93);
        assert!(quarters.iter().all(|&share| share >= 0.84), "{quarters:?}");
    }
}

#[test]
#[ignore = "needs real tables"]
fn a_chosen_threshold_finds_more_of_a_banks_subscribers() {
    let sandbox = Sandbox::with_real("BOSKAGE_TEST_DATA", "tables/bank-full.csv", 3);
    sandbox.ok(&format!("{TRAIN} --label y --threshold f1"));
    let f1 = |flag| sandbox.score(&format!("m.bsk new.csv {flag}"), "f1");
    assert!(f1("") > f1("--threshold 0.5") + 0.03);
}

#[test]
#[ignore = "needs real tables"]
fn late_flights_are_counted_by_exposure() {
    let text = std::fs::read_to_string(outside("BOSKAGE_DOWNLOADS", "flights.csv")).unwrap();
    let [month, day, carrier, origin, delay] =
        ["month", "day", "carrier", "origin", "arr_delay"].map(|name| column(&text, name));
    let mut counts = BTreeMap::<_, [u32; 2]>::new();
    for row in 0..month.len() {
        let [flights, late] =
            counts.entry([month[row], day[row], carrier[row], origin[row]]).or_default();
        *flights += 1;
        *late += u32::from(delay[row].parse().is_ok_and(|minutes: f64| minutes > 30.0));
    }
    let sandbox = Sandbox::new();
    for (name, first) in [("train.csv", 0), ("new.csv", 1)] {
        let rows = counts.iter().skip(first).step_by(2);
        let rows = rows.map(|(key, [flights, late])| format!("{},{flights},{late}", key.join(",")));
        sandbox.write(name, csv("month,day,carrier,origin,flights,late", rows));
    }
    sandbox.ok(&format!("{TRAIN} --label late --exposure flights"));
    let scores = sandbox.json("eval m.bsk new.csv");
    assert_within(scores["actual_over_expected"].as_f64().unwrap(), 0.88, 1.12);
    assert!(scores["gini"].as_f64().unwrap() > 0.6, "{scores}");
    assert_within(coverage(&sandbox, "late", 0.9).0, 0.88, 0.96);
}
