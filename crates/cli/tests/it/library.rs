//! A Rust program gets the command's answers from the libraries.

use boskage_pipeline::{
    Context, Destination, Model, Output, Params, ScoreOptions, Scoring, Setting, TrainOptions,
};
use boskage_report::{FoldScores, Report, Summary};

use crate::sandbox::Sandbox;

const TRAIN: &str = "loans.csv --label repaid --drop id --set eta=0.3";

fn options() -> TrainOptions {
    let params = Params::builder().set("eta", 0.3).unwrap().build().unwrap();
    TrainOptions { drop: vec!["id".into()], params, ..TrainOptions::label("repaid") }
}

#[test]
fn training_gives_the_same_file_summary_and_page() {
    let sandbox = Sandbox::with_loans();
    let printed = sandbox.ok(&format!("train {TRAIN} -o m.bsk --report r.html --json"));
    let options = TrainOptions { keep_sample: true, ..options() };
    let training = boskage_pipeline::train(sandbox.path("loans.csv"), &options, &Context::new());
    let training = training.unwrap();
    assert_eq!(training.model().to_bytes(), sandbox.bytes("m.bsk"));

    let summary: serde_json::Value = serde_json::from_str(&Summary::new(&training).json()).unwrap();
    for key in ["rows", "rounds", "choices", "validation", "top_features"] {
        assert_eq!(summary[key], printed.json()[key], "{key}");
    }
    // The facts above the charts have the time that training took.
    let charts = |page: String| page.split_once("<h2>").unwrap().1.to_owned();
    let page = boskage_report::html(&training, &Setting::to_string).unwrap();
    assert!(charts(page) == charts(sandbox.read("r.html")));
}

#[test]
fn cross_validation_gives_the_same_scores_and_predictions() {
    let sandbox = Sandbox::with_loans();
    let printed = sandbox.ok(&format!("cv {TRAIN} --rounds 9 --folds 3 --keep id -o folds.csv"));
    let options = TrainOptions { rounds: Some(9), ..options() };
    let (file, keep) = (sandbox.path("loans.csv"), ["id".to_owned()]);
    let done = boskage_pipeline::cross_validate(file, &options, 3, &keep, &Context::new()).unwrap();
    assert_eq!(FoldScores::new(&done).text(), printed.stdout);
    let mut csv = Vec::new();
    done.write(Destination::Writer(&mut csv)).unwrap();
    assert_eq!(csv, sandbox.read("folds.csv").into_bytes());
}

#[test]
fn scoring_gives_the_same_numbers() {
    let sandbox = Sandbox::with_loans();
    sandbox.ok(&format!("train {TRAIN} --rounds 9 -o m.bsk"));
    let model = Model::load(sandbox.path("m.bsk")).unwrap();
    let context = Context::new();
    let file = sandbox.path("new.csv");
    let scoring = || Scoring::new(&model, &file, &ScoreOptions::default(), &context).unwrap();

    let predicted = sandbox.predictions("m.bsk new.csv").mapv(f64::from);
    assert_eq!(scoring().predictions().unwrap().column(0).into_dyn(), predicted);
    for (output, command) in [(Output::Predictions, "predict"), (Output::Shap, "explain")] {
        let mut csv = Vec::new();
        scoring().write(output, Destination::Writer(&mut csv)).unwrap();
        assert_eq!(csv, sandbox.ok(&format!("{command} m.bsk new.csv")).stdout.into_bytes());
    }
    let scores = scoring().evaluate(&["auc", "f1"]).unwrap();
    assert_eq!(scores.text(), sandbox.ok("eval m.bsk new.csv --metric auc,f1").stdout);
    let mut features = scoring().importance().unwrap();
    features.sort_by(|a, b| b.shap.partial_cmp(&a.shap).unwrap());
    assert_eq!(features.text(), sandbox.ok("importance m.bsk new.csv").stdout);
}
