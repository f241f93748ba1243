//! `train`: the task that it chooses, its rounds, and what it leaves behind.

use boskage_gbdt_core::Model;
use ndarray::{Array1, Array2, Axis, concatenate};
use serde_json::json;

use crate::jobs::column;
use crate::sandbox::{Sandbox, csv};

#[test]
fn the_sample_trains_with_no_settings_and_reports_a_held_out_score() {
    let sandbox = Sandbox::with_penguins();
    let text = sandbox.ok("train penguins.csv --label species -o m.bsk").stdout;
    assert!(text.contains("Adelie, Chinstrap, Gentoo") && text.contains("Validation"), "{text}");
    let summary = sandbox.json("train penguins.csv --label species");
    assert_eq!((&summary["trained_rows"], &summary["features"]), (&json!(344), &json!(7)));
    assert!(summary["validation"]["scores"]["accuracy"].as_f64().unwrap() > 0.93, "{summary}");
    assert_eq!(sandbox.files(), ["m.bsk", "penguins.csv"]);
}

#[test]
fn rounds_are_exact_and_hold_nothing_out_unless_asked() {
    let sandbox = Sandbox::with_penguins();
    let train = |rest| sandbox.json(&format!("train penguins.csv --label species {rest}"));
    let all = train("--rounds 7");
    assert_eq!((&all["rounds"], &all["trained_rows"]), (&json!(7), &json!(344)));
    assert!(all["validation"].is_null());
    let part = train("--rounds 7 --valid 0.25");
    assert_eq!((&part["trained_rows"], &part["validation"]["rows"]), (&json!(258), &json!(86)));
}

#[test]
fn an_early_stopped_model_scores_its_best_round_after_loading() {
    let sandbox = Sandbox::with_loans();
    let summary = sandbox.json(
        "train loans.csv --label repaid --drop id --valid new.csv --rounds 500 --early-stopping 5 \
         --set eta=0.5 --metric logloss -o m.bsk",
    );
    let history = summary["validation"]["history"]["logloss"].as_array().unwrap();
    let rounds = summary["rounds"].as_u64().unwrap() as usize;
    assert_eq!(history.len(), rounds + 5);
    let loaded = sandbox.score("m.bsk new.csv --metric logloss", "logloss");
    assert!((loaded - history[rounds - 1].as_f64().unwrap()).abs() < 1e-7);
}

#[test]
fn threads_never_change_the_model_but_subsample_alone_does() {
    let sandbox = Sandbox::with_loans();
    let model =
        |rest| sandbox.trained(&format!("loans.csv --label repaid --drop id --rounds 5 {rest}"));
    assert_eq!(model("--threads 1"), model("--set nthread=3"));
    assert_ne!(model(""), model("--set subsample=0.5"));
}

#[test]
fn the_positive_class_is_printed_and_can_be_chosen() {
    let sandbox = Sandbox::with_loans();
    let train = "train loans.csv --label repaid --drop id --rounds 3 --preset xgboost -o m.bsk";
    sandbox.prints(train, "positive class: YES");
    let yes = sandbox.predictions("m.bsk new.csv");
    sandbox.prints(&format!("{train} --positive no"), "positive class: no");
    let both = yes + sandbox.predictions("m.bsk new.csv");
    assert!(both.iter().all(|sum| (sum - 1.0).abs() < 1e-4), "{both}");
}

#[test]
fn numbered_classes_that_start_at_3_are_predicted_by_name() {
    let sandbox = Sandbox::new();
    let rows = (0..90).map(|row| format!("{row};{}", [3, 10, 8][row / 30]));
    sandbox.write("wine.csv", csv("acid;quality", rows));
    for how in ["--set objective=multi:softprob", "--categorical quality"] {
        sandbox.ok(&format!("train wine.csv --label quality --rounds 10 -o m.bsk {how}"));
        let scored = sandbox.ok("predict m.bsk wine.csv").stdout;
        assert!(scored.starts_with("prediction,probability_3,probability_8,probability_10\n"));
        assert_eq!([0, 44, 89].map(|row| column(&scored, "prediction")[row]), ["3", "10", "8"]);
    }
}

#[test]
fn an_array_trains_alike_with_its_labels_inside_or_beside_it() {
    let sandbox = Sandbox::new();
    let x = Array2::from_shape_fn((60, 2), |(row, column)| (row % (5 + 2 * column)) as f32);
    let y: Array1<f32> = x.outer_iter().map(|row| row[0] * 2.0 + row[1]).collect();
    sandbox.write_array("x.npy", &x);
    sandbox.write_array("y.npy", &y);
    sandbox.write_array("yx.npy", concatenate![Axis(1), y.insert_axis(Axis(1)), x]);
    sandbox.ok("train x.npy --labels y.npy --categorical 1 --rounds 20 -o beside.bsk");
    sandbox.ok("train yx.npy --label 0 --categorical 2 --rounds 20 -o inside.bsk");
    let model = Model::load(sandbox.path("beside.bsk")).unwrap();
    assert!(model.schema().fields()[1].kind.is_categorical());

    let expected = sandbox.predictions("beside.bsk x.npy");
    assert_eq!(expected.shape(), [60]);
    assert_eq!(sandbox.predictions("inside.bsk x.npy"), expected);
    assert_eq!(sandbox.predictions("inside.bsk yx.npy"), expected);
    let beside = sandbox.ok("eval beside.bsk x.npy --labels y.npy").stdout;
    assert_eq!(sandbox.ok("eval inside.bsk yx.npy").stdout, beside);
    sandbox.refuses("predict beside.bsk yx.npy -o p.csv", &["yx.npy", "2 features", "has 3"]);
    sandbox.refuses("train x.npy --labels y.npy --valid x.npy", &["--valid-labels"]);
}

#[test]
fn libsvm_files_carry_their_labels_and_say_what_absent_means() {
    let sandbox = Sandbox::new();
    // Zeros belong with the ones, and missing values with the fives.
    sandbox.write("rows.txt", "0 1:1\n0 0:1 1:1\n1 0:5 1:1\n1 0:nan 1:1\n".repeat(10));
    let accuracy = |how| {
        sandbox.ok(&format!("train rows.txt --rounds 20 --set eta=1 -o m.bsk {how}"));
        sandbox.score("m.bsk rows.txt", "accuracy")
    };
    assert_eq!((accuracy(""), accuracy("--absent missing")), (1.0, 0.75));
}

#[test]
fn cv_reports_each_fold_and_writes_out_of_fold_predictions_in_file_order() {
    let sandbox = Sandbox::with_penguins();
    let summary = sandbox.json(
        "cv penguins.csv --label sex --drop-missing-labels --folds 3 --rounds 30 --keep sex -o folds.csv",
    );
    let rows =
        summary["folds"].as_array().unwrap().iter().map(|fold| fold["rows"].as_u64().unwrap());
    assert_eq!(rows.collect::<Vec<_>>(), [111; 3]);

    let written = sandbox.read("folds.csv");
    let cells: Vec<Vec<&str>> = written.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(cells[0], ["sex", "prediction", "probability_female", "probability_male"]);
    assert_eq!((cells.len(), &cells[4][..]), (345, &[""; 4][..]));
    let right = cells.iter().filter(|row| !row[0].is_empty() && row[0] == row[1]).count() as f64;
    assert!((right / 333.0 - summary["mean"]["accuracy"].as_f64().unwrap()).abs() < 1e-9);
}

#[test]
fn continuing_gives_the_model_of_one_longer_training() {
    let sandbox = Sandbox::with_loans();
    sandbox.ok("train loans.csv --label repaid --drop id --rounds 7 -o whole.bsk");
    sandbox.ok("train loans.csv --label repaid --drop id --rounds 4 -o m.bsk");
    sandbox.ok("train loans.csv --continue-from m.bsk --rounds 3 -o m.bsk");
    let load = |name| Model::load(sandbox.path(name)).unwrap();
    assert_eq!(load("m.bsk"), load("whole.bsk"));
    sandbox.exits(2, "train loans.csv --continue-from m.bsk");
    sandbox
        .refuses("train new.csv --continue-from m.bsk --rounds 1 --positive no", &["--positive"]);
}

#[test]
fn a_ranker_takes_queries_whose_rows_stand_apart() {
    let sandbox = Sandbox::new();
    let row = |row: usize| format!("q{},{},{}", row % 20, row / 20 + 10 * (row % 20), row / 20);
    sandbox.write("t.csv", csv("query,x,grade", (0..80).map(row)));
    let train = "train t.csv --label grade --set objective=rank:ndcg --set min_child_weight=0";
    sandbox.refuses(train, &["--group"]);
    let summary = sandbox.json(&format!("{train} --group query --rounds 60 -o m.bsk"));
    assert_eq!((&summary["task"], &summary["features"]), (&json!("ranking"), &json!(1)));
    let ndcg =
        |rounds| sandbox.score(&format!("m.bsk t.csv --metric ndcg --rounds {rounds}"), "ndcg");
    assert!(ndcg(0) < 0.6 && ndcg(60) > 0.95, "{} {}", ndcg(0), ndcg(60));
}

#[test]
fn survival_bounds_and_quantiles_go_through_files_and_back() {
    let sandbox = Sandbox::new();
    let upper = |x: usize| if x.is_multiple_of(4) { "inf".to_owned() } else { (x + 2).to_string() };
    let rows = (0..60).map(|x| format!("{x},{},{}", x + 1, upper(x)));
    sandbox.write("t.csv", csv("x,low,high", rows));
    sandbox.ok("train t.csv --label low,high --set objective=survival:aft --rounds 60 -o m.bsk");
    let times = sandbox.predictions("m.bsk t.csv");
    assert!(times[1] < 10.0 && times[58] > 30.0, "{times}");
    assert!(sandbox.ok("eval m.bsk t.csv").stdout.starts_with("aft-nloglik"));

    let quantiles = "--set objective=reg:quantileerror --set quantile_alpha=0.1,0.9";
    sandbox.ok(&format!("train t.csv --label low --drop high {quantiles} --rounds 5 -o m.bsk"));
    assert_eq!(sandbox.header("predict m.bsk t.csv"), "quantile_0.1,quantile_0.9");
}
