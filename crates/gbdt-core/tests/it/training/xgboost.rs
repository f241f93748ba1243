//! Every objective beside XGBoost itself. `xgboost_judge.py` sets the cases and judges our models.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use boskage_gbdt_core::device::conformance::Sample;
use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::{Absent, Model, Objective, Params, Trainer};
use boskage_tensor_io::npy;
use ndarray::Array2;
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    params: BTreeMap<String, String>,
    rounds: usize,
    groups: Option<Vec<usize>>,
    weights: Option<Vec<f32>>,
    /// Whether zeros are left out of a sparse matrix.
    sparse: bool,
    /// Whether to continue from XGBoost's first rounds.
    continued: bool,
}

fn judge(step: &str, folder: &Path) {
    let python = std::env::var("BOSKAGE_PYTHON").expect("BOSKAGE_PYTHON is not set");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/training/xgboost_judge.py");
    let output = Command::new(python).arg(script).arg(step).arg(folder).output().unwrap();
    print!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs XGBoost in BOSKAGE_PYTHON, and BOSKAGE_TEST_DATA"]
fn every_objective_fits_as_well_as_xgboost_and_scores_the_same_there() {
    let folder = tempfile::tempdir().unwrap();
    judge("prepare", folder.path());
    let cases = std::fs::read(folder.path().join("cases.json")).unwrap();
    for (name, case) in serde_json::from_slice::<BTreeMap<String, Case>>(&cases).unwrap() {
        let path = |ending: &str| folder.path().join(format!("{name}.{ending}"));
        let array =
            |ending| -> Array2<f32> { npy::read(path(ending)).unwrap().to_array().unwrap() };
        let sample = |features| {
            let sample = Sample::of(array(features), array("y.npy"), Objective::SquaredError);
            if case.sparse { sample.compressed(Absent::Zero) } else { sample }
        };
        let training = Sample {
            groups: case.groups.clone(),
            weights: case.weights.clone(),
            ..sample("x.npy")
        };
        let params = Params::xgboost().set_all(&case.params).unwrap().build().unwrap();
        let first = case.continued.then(|| Model::load(path("first.json")).unwrap());
        let mut trainer = first.iter().fold(Trainer::new(&params), Trainer::continuing);
        let rounds = case.rounds - first.as_ref().map_or(0, Model::rounds);
        let model = trainer.fit(&training.dataset(), rounds).unwrap().model;

        model.save_as(path("ours.json"), Format::XgboostJson).unwrap();
        let predictions = model.predict(sample("test.npy").dataset().features()).unwrap();
        npy::write(path("ours.npy"), &predictions).unwrap();
    }
    judge("judge", folder.path());
}
