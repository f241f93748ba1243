//! Scoring, explaining, storing and exchanging models.

mod allocation;
mod derived;
mod exchange;
mod exports;
mod files;
mod imports;
mod inputs;
#[cfg(feature = "onnx")]
mod onnx;
mod rows_by_name;
mod scoring;

use std::path::PathBuf;

use boskage_gbdt_model::{Format, Model, ModelError, Objective};
use boskage_gbdt_model::{ModelParts, Node, Rule, Side, Split, Tree};
use boskage_tensor_core::{Field, Kind, Schema};

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/it")
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(folder().join("fixtures").join(name)).unwrap()
}

fn leaf(value: f32, cover: f32) -> Node {
    Node { split: None, value, cover }
}

fn fork(feature: u32, rule: Rule, missing: Side, [left, right]: [u32; 2], cover: f32) -> Node {
    let split = Split { feature, rule, missing, left, right, gain: cover / 4.0 };
    Node { split: Some(split), value: 0.0, cover }
}

/// A model of the feature `x` that gives -1 on the left and 1 on the right.
fn stump(kind: Kind, rule: Rule, missing: Side) -> ModelParts {
    let schema = Schema::new(vec![Field::new("x", kind)]);
    let mut parts = ModelParts::new(schema, Objective::SquaredError, vec![0.0]);
    let nodes = vec![fork(0, rule, missing, [1, 2], 2.0), leaf(-1.0, 1.0), leaf(1.0, 1.0)];
    parts.rounds.push(vec![Tree::new(0, nodes)]);
    parts
}

/// The stump that divides numbers at 3.
fn below_three() -> ModelParts {
    stump(Kind::Number, Rule::Below(3.0), Side::Left)
}

fn one_of(codes: &[u32]) -> Rule {
    Rule::OneOf(codes.iter().copied().collect())
}

fn levels(names: &[&str]) -> Kind {
    Kind::Category(names.iter().map(|&name| name.to_owned()).collect())
}

fn with_field(mut parts: ModelParts, at: usize, change: impl FnOnce(&mut Field)) -> ModelParts {
    let mut fields = parts.schema.fields().to_vec();
    change(&mut fields[at]);
    parts.schema = Schema::new(fields);
    parts
}

/// A tree for each test, whose right leaves are 1, 2, 4 and so on: a margin spells out the answers.
fn answers(fields: Vec<Field>, tests: Vec<(u32, Rule, Side)>) -> ModelParts {
    let mut parts = ModelParts::new(Schema::new(fields), Objective::SquaredError, vec![0.0]);
    for ((feature, rule, missing), bit) in tests.into_iter().zip(0..) {
        let right = leaf(2.0_f32.powi(bit), 1.0);
        let nodes = vec![fork(feature, rule, missing, [1, 2], 2.0), leaf(0.0, 1.0), right];
        parts.rounds.push(vec![Tree::new(0, nodes)]);
    }
    parts
}

/// Two rounds on `age` and `city`, with the root's children apart.
fn towns() -> ModelParts {
    let fields = [("age", Kind::Number), ("city", levels(&["Lima", "Oslo", "Pune"]))];
    let schema = Schema::new(fields.map(|(name, kind)| Field::new(name, kind)).into());
    let first = vec![
        fork(0, Rule::Below(30.0), Side::Right, [1, 3], 40.0),
        leaf(-0.25, 12.0),
        leaf(0.125, 8.0),
        fork(1, one_of(&[0, 1]), Side::Left, [2, 4], 28.0),
        leaf(0.5, 20.0),
    ];
    let second =
        vec![fork(0, Rule::Below(50.0), Side::Left, [1, 2], 32.0), leaf(0.0, 24.0), leaf(2.0, 8.0)];
    let mut parts = ModelParts::new(schema, Objective::Logistic, vec![-1.0]);
    parts.rounds = [first, second].map(|nodes| vec![Tree::new(0, nodes)]).into();
    parts.columns.labels = vec!["bought".into()];
    parts.columns.classes = Some(["no", "yes"].map(String::from).into());
    parts
}

/// The margins of a one-feature model, which a batch, a large batch and single rows must share.
fn margins(model: &Model, values: &[f32]) -> Vec<f32> {
    let score =
        |values: &[f32]| model.margins(values.as_chunks::<1>().0).unwrap().column(0).to_vec();
    let batch = score(values);
    assert_eq!(score(&values.repeat(600)), batch.repeat(600));
    for (&value, &margin) in values.iter().zip(&batch) {
        let mut alone = [0.0];
        model.margins_row(&[value], &mut alone).unwrap();
        assert_eq!(alone, [margin]);
    }
    batch
}

fn xgboost_json(parts: &ModelParts) -> Result<String, ModelError> {
    let bytes = Model::new(parts.clone())?.export(Format::XgboostJson)?;
    Ok(String::from_utf8(bytes).unwrap())
}

/// The model in a stored file, which must be these parts and must be written as the same bytes.
#[track_caller]
fn stored(name: &str, parts: ModelParts) -> Model {
    let model = Model::from_bytes(&fixture(name)).unwrap();
    assert_eq!(model.parts(), &parts);
    assert_eq!(Model::new(parts).unwrap().to_bytes(), fixture(name));
    model
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl ToString>, words: &str) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}
