//! Agreement with XGBoost and LightGBM themselves. `peers.py` is their side.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use boskage_gbdt_model::{Features, Model, Origin};
use boskage_gbdt_model::{Format, Importance, Link, Rule, Side};
use boskage_tensor_core::{Csr, Kind, Table};
use ndarray::Array2;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{fixture, folder, levels, one_of, stump, towns, with_field};

/// Both sides round each leaf and each sum to `f32`, though not in the same order.
const SCORES: f32 = 1e-5;
/// SHAP values take many more operations, and XGBoost does them in `f32` too.
const SHAP: f32 = 1e-4;

/// Some rows, and what a peer made of them.
#[derive(Deserialize)]
struct Expected {
    rows: Option<Vec<Option<f32>>>,
    /// Rows for the `predictions`, in place of `rows`, that `f32` cannot hold.
    rows_f64: Option<Vec<[f64; 4]>>,
    table: Option<BTreeMap<String, Vec<Value>>>,
    predictions: Option<Vec<f32>>,
    decimal_predictions: Option<Vec<f32>>,
    margins: Option<Vec<f32>>,
    middle_rounds: Option<Vec<f32>>,
    /// With the zeros left out of a sparse matrix.
    sparse_margins: Option<Vec<f32>>,
    shap: Option<Vec<f32>>,
    interactions: Option<Vec<f32>>,
    leaves: Option<Vec<f32>>,
    gains: Option<BTreeMap<String, f32>>,
    covers: Option<BTreeMap<String, f32>>,
}

impl Expected {
    fn read(path: &Path) -> Self {
        serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
    }

    fn array(&self, model: &Model) -> Array2<f32> {
        let values: Vec<f32> = self.rows.iter().flatten().map(|v| v.unwrap_or(f32::NAN)).collect();
        let columns = model.schema().len();
        Array2::from_shape_vec((values.len() / columns, columns), values).unwrap()
    }

    fn table(&self) -> Option<Table> {
        let columns = self.table.as_ref()?.iter().fold(Table::builder(), |table, (name, cells)| {
            if cells.iter().any(Value::is_string) {
                return table.categories(name, cells.iter().map(Value::as_str));
            }
            let numbers = cells.iter().map(|cell| cell.as_f64().map_or(f32::NAN, |v| v as f32));
            table.numbers(name, numbers.collect::<Vec<_>>())
        });
        Some(columns.build().unwrap())
    }

    fn check(&self, model: &Model, name: &str) {
        if let Some((rows, theirs)) = self.rows_f64.as_ref().zip(self.predictions.as_ref()) {
            return assert_close(&flat(model.predict(rows)), theirs, SCORES, name);
        }
        let (array, table) = (self.array(model), self.table());
        let x = table.as_ref().map_or(Features::from(&array), Features::from);
        let scorer = model.scorer();
        let compare = |what, theirs: &Option<Vec<f32>>, tolerance, ours: &dyn Fn() -> Vec<f32>| {
            if let Some(theirs) = theirs {
                assert_close(&ours(), theirs, tolerance, &format!("{name}: {what}"));
            }
        };
        assert!(self.predictions.is_some() || self.decimal_predictions.is_some());
        compare("predictions", &self.predictions, SCORES, &|| flat(model.predict(x)));
        compare("decimals", &self.decimal_predictions, SCORES, &|| {
            let decimal = model.for_decimal_input().predict(x);
            assert_ne!(decimal.as_ref().unwrap(), model.predict(x).unwrap(), "no row is on a tie");
            flat(decimal)
        });
        compare("margins", &self.margins, SCORES, &|| flat(model.margins(x)));
        compare("rounds", &self.middle_rounds, SCORES, &|| flat(scorer.rounds(2..4).margins(x)));
        compare("sparse", &self.sparse_margins, SCORES, &|| flat(model.margins(sparse(&array))));
        compare("shap", &self.shap, SHAP, &|| flat(scorer.shap(x)));
        compare("interactions", &self.interactions, SHAP, &|| flat(scorer.interactions(x)));
        compare("leaves", &self.leaves, 0.0, &|| {
            flat(scorer.leaves(x).map(|l| l.mapv(|l| l as f32)))
        });

        let importance =
            |what, theirs: &Option<BTreeMap<_, f32>>, measure: fn(&Importance) -> f64| {
                let used = || model.importance().into_iter().filter(|feature| feature.splits > 0);
                let theirs = theirs.as_ref().map(|scores| scores.values().copied().collect());
                compare(what, &theirs, SCORES, &|| used().map(|f| measure(&f) as f32).collect());
            };
        importance("gain", &self.gains, |feature| feature.total_gain);
        importance("cover", &self.covers, Importance::mean_cover);
    }
}

fn flat<D: ndarray::Dimension, E: std::fmt::Debug>(
    array: Result<ndarray::Array<f32, D>, E>,
) -> Vec<f32> {
    array.unwrap().into_iter().collect()
}

fn assert_close(ours: &[f32], theirs: &[f32], tolerance: f32, what: &str) {
    assert_eq!(ours.len(), theirs.len(), "{what}");
    for (at, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        let close = (ours - theirs).abs() <= tolerance * theirs.abs().max(1.0);
        assert!(close, "{what}, value {at}: ours is {ours} and theirs {theirs}");
    }
}

fn sparse(x: &Array2<f32>) -> Csr {
    let stored = || x.indexed_iter().filter(|&(_, &value)| value != 0.0);
    let offsets = (0..=x.nrows()).map(|row| stored().take_while(|((r, _), _)| *r < row).count());
    let (columns, values) = stored().map(|((_, column), &value)| (column as u32, value)).unzip();
    Csr::new(offsets.collect(), columns, values, x.ncols()).unwrap()
}

fn run_peer(command: &str, folder_for_files: &Path) {
    let python = std::env::var("BOSKAGE_PYTHON").expect("BOSKAGE_PYTHON is not set");
    let mut peer = Command::new(python);
    peer.arg(folder().join("peers.py")).arg(command).arg(folder_for_files);
    let output = peer.env("OMP_NUM_THREADS", "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Checks each model of the folder as it is and after a trip through our format.
fn check_imports(folder: &Path) -> Vec<(String, Model, Expected)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let check = |path: PathBuf| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let model = Model::load(path.with_extension("model")).unwrap();
        let expected = Expected::read(&path);
        expected.check(&model, &name);
        assert!(Model::from_bytes(&model.to_bytes()).unwrap() == model, "{name}");
        (name, model, expected)
    };
    paths.filter(|path| path.extension().is_some_and(|e| e == "expected")).map(check).collect()
}

/// Has XGBoost score each model, in both spellings, on the rows beside it.
fn check_exports(cases: &[(String, Model, Value)]) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str, extension: &str| folder.path().join(format!("{name}.{extension}"));
    for (name, model, rows) in cases {
        model.save_as(path(name, "json"), Format::XgboostJson).unwrap();
        model.save_as(path(name, "ubj"), Format::XgboostUbjson).unwrap();
        fs::write(path(name, "rows"), rows.to_string()).unwrap();
    }
    run_peer("score", folder.path());
    for (name, model, _) in cases {
        for spelling in ["json.expected", "ubj.expected"] {
            Expected::read(&path(name, spelling)).check(model, &format!("export of {name}"));
        }
    }
}

#[test]
fn files_of_older_xgboost_releases_score_as_they_did_there() {
    assert_eq!(check_imports(&folder().join("fixtures")).len(), 10);
}

#[test]
#[ignore = "needs XGBoost in BOSKAGE_PYTHON"]
fn xgboost_models_agree_here_and_again_when_written_back() {
    let folder = tempfile::tempdir().unwrap();
    run_peer("xgboost", folder.path());
    let cases = check_imports(folder.path());
    assert_eq!(cases.len(), 30);
    let (_, pruned, _) = cases.iter().find(|(name, ..)| name == "pruned").unwrap();
    assert!(pruned.trees().any(|tree| tree.nodes.len() > 2 * tree.splits().count() + 1));

    let rows = |given: Expected| json!({ "rows": given.rows, "table": given.table });
    let (_, model, named) = cases.iter().find(|(name, ..)| name == "named-json").unwrap();
    let mut exports = own_exports(model, named);
    let named = |wanted| cases.iter().find(|(name, ..)| name == wanted).unwrap();
    let (_, vectors, given) = named("vector-classes");
    let mut mixed = vectors.parts().clone();
    mixed.rounds.extend(named("classes").1.parts().rounds.clone());
    exports.push(("mixed".into(), Model::new(mixed).unwrap(), json!({ "rows": given.rows })));
    exports.extend(cases.into_iter().map(|(name, model, given)| (name, model, rows(given))));
    exports.extend(awkward_exports());
    check_exports(&exports);
}

/// Models with our own rule for unseen categories, on a table with gaps and named categories.
fn own_exports(imported: &Model, given: &Expected) -> Vec<(String, Model, Value)> {
    let mut parts = imported.parts().clone();
    parts.origin = Origin::Boskage;
    let mut far = parts.clone();
    far.label_origins = vec![5.4e6];
    let case = |(name, parts): (&str, _)| {
        (name.to_owned(), Model::new(parts).unwrap(), json!({ "table": given.table }))
    };
    [("ours", parts), ("ours-far-from-zero", far)].map(case).into()
}

/// Models that XGBoost's format cannot hold as they stand.
fn awkward_exports() -> Vec<(String, Model, Value)> {
    let mut certain = towns();
    certain.intercepts = vec![-15.5];
    certain.rounds[1][0].nodes[2].value = 15.0;
    let names = || levels(&["a", "b", "c"]);
    let (numbers, codes) = (json!([-3e38, 0, 3e38, null]), json!([0, 1, 2, null]));
    let bracketed = with_field(towns(), 0, |age| age.name = "age[y]<".into());
    let encoded = Model::from_bytes(&fixture("version-1-encodings.bsk")).unwrap().into_parts();
    let shops = json!(Vec::from_iter((0..120).flat_map(|shop| [shop, shop % 3 - 1])));
    let cases = [
        ("bracketed", bracketed, json!([20, 0, 40, 1])),
        ("encoded", encoded, shops),
        ("apart", towns(), json!([20, 0, 40, 1, 60, 2, null, null])),
        ("certain", certain, json!([60, 0, 60, 2])),
        ("top", stump(Kind::Number, Rule::Below(f32::INFINITY), Side::Right), numbers.clone()),
        ("bottom", stump(Kind::Number, Rule::Below(f32::NEG_INFINITY), Side::Left), numbers),
        ("turned", stump(names(), one_of(&[1]), Side::Right), codes.clone()),
        ("everything", stump(names(), one_of(&[0, 1, 2]), Side::Right), codes.clone()),
        ("nothing", stump(Kind::Code, one_of(&[]), Side::Right), codes),
    ];
    let case = |(name, parts, rows): (&str, _, _)| {
        (name.to_owned(), Model::new(parts).unwrap(), json!({ "rows": rows }))
    };
    cases.map(case).into()
}

#[test]
#[ignore = "needs LightGBM and XGBoost in BOSKAGE_PYTHON"]
fn lightgbm_models_agree_here_and_again_in_xgboost() {
    let folder = tempfile::tempdir().unwrap();
    run_peer("lightgbm", folder.path());
    let cases = check_imports(folder.path());
    assert_eq!(cases.len(), 29);

    let mut exports = Vec::new();
    for (name, model, expected) in cases {
        let foreign = matches!(
            model.parts().link,
            Link::ScaledSigmoid(_) | Link::SignedSquare | Link::Softplus
        );
        let refused = model.export(Format::XgboostJson).is_err();
        assert_eq!(
            refused,
            foreign || ["zero-as-missing", "beyond-f32"].contains(&&*name),
            "{name}"
        );
        // XGBoost has no category 0 below zero, and refuses a name that it does not know.
        let rows = expected.rows.map(|rows| rows.into_iter().map(|v| v.filter(|&v| v != -0.5)));
        if let Some(rows) = rows.filter(|_| !refused) {
            exports.push((name, model, json!({ "rows": rows.collect::<Vec<_>>() })));
        }
    }
    check_exports(&exports);
}
