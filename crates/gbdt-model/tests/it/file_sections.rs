//! Stored files for the sections of format 2 that `files` and `derived` do not store.

use boskage_gbdt_model::cell::Decimal;
use boskage_gbdt_model::{Model, ModelParts, Objective, round_to_steps};
use ndarray::array;

use super::{fixture, towns};

/// The model in the file, which must be these parts and must be written as the same bytes.
fn stored(name: &str, parts: ModelParts) -> Model {
    let model = Model::from_bytes(&fixture(name)).unwrap();
    assert_eq!(model.parts(), &parts);
    assert_eq!(model.to_bytes(), fixture(name));
    model
}

#[test]
fn a_stored_file_keeps_its_threshold_exposure_and_notations() {
    let mut parts = towns();
    parts.threshold = Some(0.25);
    parts.columns.offset = Some("years".into());
    parts.columns.offset_is_exposure = true;
    parts.columns.notations.offset.decimal = Some(Decimal::Comma);
    parts.columns.notations.weight.markers.add("-999".into());
    parts.columns.notations.labels = vec![parts.columns.notations.weight.clone()];
    stored("version-2-roles.bsk", parts);
}

#[test]
fn a_stored_file_keeps_leaf_vectors_as_floats_and_as_bytes() {
    let mut parts = ModelParts::new(towns().schema, Objective::SquaredError, vec![0.0; 2]);
    parts.rounds = towns().rounds.split_off(1);
    let mut rounded = vec![1.0, -0.3];
    round_to_steps(&mut rounded);
    parts.rounds[0][0].vectors = vec![vec![], vec![0.1, 0.7], rounded.clone()];
    let model = stored("version-2-vectors.bsk", parts);
    let margins = model.margins(&array![[20.0, 0.0], [60.0, 0.0]]).unwrap();
    assert_eq!(margins, array![[0.1, 0.7], [rounded[0], rounded[1]]]);
}
