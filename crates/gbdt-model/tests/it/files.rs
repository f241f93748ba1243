//! Checking a model's parts, and our own file.

use boskage_gbdt_model::cell::{Clock, DateOrder, Decimal};
use boskage_gbdt_model::{
    Coding, ColumnSummary, Field, HeldOut, Intervals, Kind, Lookup, Model, ModelParts, Node,
    Objective, Positions, ResidualBand, Rule, Schema, Split, TargetEncoding, Tree, round_to_steps,
};
use ndarray::array;

use super::{assert_refused, below_three, fixture, one_of, stored, towns};

#[test]
fn a_version_1_file_still_loads_and_scores_the_same() {
    let model = Model::from_bytes(&fixture("version-1.bsk")).unwrap();
    let x = array![[20.0, 0.0], [40.0, 1.0], [60.0, 2.0], [f32::NAN, f32::NAN]];
    assert_eq!(model.margins(&x).unwrap(), array![[-1.25], [-0.5], [1.125], [-0.875]]);
    assert_eq!(model.parts(), &towns());
}

#[test]
fn saving_replaces_the_file_and_leaves_nothing_else() {
    let (model, folder) = (Model::new(towns()).unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("m.bsk");
    std::fs::write(&path, "an older file").unwrap();
    model.save(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap(), model);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_refused(model.save(folder.path().join("absent/m.bsk")), "absent");
    assert_refused(Model::load(folder.path().join("other.bsk")), "other.bsk");
}

#[test]
fn every_truncation_and_every_flipped_bit_is_noticed() {
    let bytes = Model::new(towns()).unwrap().to_bytes();
    for at in 0..bytes.len() {
        assert_refused(Model::from_bytes(&bytes[..at]), if at < 8 { "not a" } else { "cut short" });
        for bit in 0..8 {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << bit;
            assert!(Model::from_bytes(&flipped).is_err(), "bit {bit} of byte {at}");
        }
    }
    assert_refused(Model::from_bytes(&[&bytes[..], b"\n"].concat()), "damaged");
    assert_refused(Model::from_bytes(&[&bytes[..8], &[3], &bytes[9..]].concat()), "version 3");
}

#[test]
fn files_that_are_no_models_get_a_hint() {
    assert_refused(Model::from_bytes(b""), "empty");
    assert_refused(Model::from_bytes(b"\x80\x04\x95"), "pickle");
    assert_refused(Model::from_bytes(b"booster[0]:\n0:leaf=1"), "use save_model");
    assert_refused(Model::from_bytes(br#"{"name": "tree", "version": "v4"}"#), "with save_model");
}

#[test]
fn malformed_parts_are_refused_with_their_place() {
    fn root(parts: &mut ModelParts) -> &mut Split {
        parts.rounds[1][0].nodes[0].split.as_mut().unwrap()
    }
    let refused = |change: fn(&mut ModelParts), words| {
        let mut parts = towns();
        change(&mut parts);
        assert_refused(Model::new(parts), words);
    };
    refused(|parts| root(parts).right = 1000, "tree 1, node 0: its child is node 1000");
    refused(|parts| root(parts).left = 0, "cycle");
    refused(|parts| root(parts).left = 2, "reached twice");
    refused(|parts| root(parts).feature = 2, "feature 2, but the model has 2");
    refused(|parts| root(parts).rule = Rule::Below(f32::NAN), "not a finite number");
    refused(|parts| root(parts).rule = one_of(&[0]), "categories");
    refused(|parts| parts.rounds[0][0].nodes[1].value = f32::INFINITY, "tree 0, node 1");
    refused(|parts| parts.rounds[0][0].nodes[0].split = None, "no path from the root");
    refused(|parts| parts.rounds[0][0].nodes.clear(), "no nodes");
    refused(|parts| parts.rounds[0][0].output = 1, "output 1");
    refused(|parts| parts.objective = Objective::Softmax { classes: 3 }, "1 intercepts");
    refused(|parts| parts.intercepts[0] = f32::NAN, "intercept");
    refused(|parts| parts.label_origins = vec![0.0; 2], "label_origins");
    refused(
        |parts| parts.positions = Some(Positions { columns: vec![0, 1], width: 9 }),
        "positions",
    );
}

/// `stored.py` made these files, and had the release that wrote them score the rows.
#[test]
fn version_1_files_score_to_the_bits_of_their_release_and_again_once_rewritten() {
    #[derive(serde::Deserialize)]
    struct Scored {
        rows: Vec<serde_json::Value>,
        bits: Vec<u32>,
    }
    for (case, derived) in [("dates", 0), ("encodings", 1), ("crosses", 3), ("lightgbm", 0)] {
        let stored = Model::from_bytes(&fixture(&format!("version-1-{case}.bsk"))).unwrap();
        let scored = fixture(&format!("version-1-{case}.scored"));
        let Scored { rows, bits } = serde_json::from_slice(&scored).unwrap();
        assert_eq!(stored.parts().derived.len(), derived, "{case}");
        let rewritten = Model::from_bytes(&stored.to_bytes()).unwrap();
        assert_eq!(rewritten, stored, "{case}");
        for model in [stored.for_decimal_input(), stored, rewritten] {
            let (scorer, mut out) = (model.row_scorer(), [0.0_f32]);
            let score = |row| scorer.predict(row, &mut out).map(|()| out[0].to_bits()).unwrap();
            assert_eq!(Vec::from_iter(rows.iter().map(score)), bits, "{case}");
        }
    }
}

/// A model that has something in every section, and every part of a column's rule.
fn with_everything() -> ModelParts {
    let mut parts = towns();
    let mut fields = parts.schema.fields().to_vec();
    fields[0].coding = Coding::Shift(10.0);
    let notation = &mut fields[0].notation;
    notation.markers.add("-999".into());
    notation.decimal = Some(Decimal::Comma);
    notation.clock = Some(Clock::MinutesSeconds);
    notation.words = vec!["refused".into()];
    notation.unit = Some("years".into());
    fields[1].notation.markers.remove("NA".into());
    let mut day = Field::new("day", Kind::Timestamp { origin: 19_000 });
    day.notation.date_order = Some(DateOrder::DayFirst);
    day.notation.date_format = Some("%d%m%y".into());
    day.notation.first_year = Some(1930);
    let mut id = Field::new("id", Kind::Number);
    id.coding = Coding::Ranks([1e9, 5e9].into());
    fields.extend([day, id, Field::new("mean(city)", Kind::Number)]);
    parts.schema = Schema::new(fields);

    let table = Lookup { width: 1, keys: vec![0, 2], values: vec![0.5, -0.5], default: vec![0.25] };
    parts.derived = vec![TargetEncoding { sources: vec![1], table }.into()];
    parts.label_origins = vec![0.5];
    parts.adds_intercept_to_offset = true;
    parts.settings = vec![("eta".into(), "0.1".into())];
    let scores = vec![("auc".into(), 0.75)];
    parts.held_out = Some(HeldOut { method: "5 folds".into(), rows: 40, scores });
    parts.summaries = vec![ColumnSummary::new(0, &parts.schema.fields()[0], &[18.0, 90.0], 2)];
    parts.recipe = vec![("preset".into(), "boskage".into())];
    let band = ResidualBand { from: 0.0, residuals: vec![-1.0, 0.5, 2.0], pinned: [true, false] };
    let spread = parts.rounds[0].clone();
    let (inputs, bands, bounds) = (vec![0], vec![band], [0.0, f64::INFINITY]);
    parts.intervals =
        Some(Intervals { inputs, spread, growth_from: Some(8.0), bands, bounds, are_whole: true });
    parts.attributes.insert("owner".into(), "sales".into());
    parts
}

#[test]
fn the_version_2_file_holds_every_part_and_keeps_its_bytes() {
    let model = stored("version-2.bsk", with_everything());
    let x = array![[30.0, 0.0, 0.0, 0.0], [-999.0, 1.0, 0.0, 0.0]];
    assert_eq!(model.margins(&x).unwrap(), array![[-0.75], [0.0]]);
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

/// The file with this body, and with its length and checksum.
fn sealed(body: &[u8]) -> Result<Model, boskage_gbdt_model::ModelError> {
    let length = (body.len() as u64).to_le_bytes();
    let checksum = crc32fast::hash(body).to_le_bytes();
    Model::from_bytes(&[b"BOSKAGE\0\x02\0\0\0", &length[..], &checksum, body].concat())
}

#[test]
fn an_unknown_section_is_skipped_unless_it_is_required() {
    let model = Model::new(towns()).unwrap();
    let body = &model.to_bytes()[24..];
    let with = |section: &[u8]| sealed(&[body, section].concat());
    assert_eq!(with(b"\x05notes\x00\x02hi").unwrap(), model);
    assert_refused(with(b"\x05ngram\x01\x02hi"), "\"ngram\", from a newer release");
    assert_refused(with(b"\x0cleaf-vectors\x01\x03\x01\x09\x00"), "leaf vectors of no tree");
    assert_refused(with(b"\x05trees\x01\x01\x01"), "two sections");
    assert_refused(sealed(b""), "no trees");
}

#[test]
fn a_length_that_the_file_does_not_bear_out_is_refused() {
    const HUGE: &[u8] = b"\xff\xff\xff\xff\xff\xff\xff\x7f";
    let body = &Model::new(with_everything()).unwrap().to_bytes()[24..];
    assert_refused(sealed(&[b"\x05trees\x01", HUGE].concat()), "damaged");
    assert_refused(sealed(&[b"\x05trees\x01\x0a\x01\x00", HUGE].concat()), "unreadable");
    for at in 0..body.len() - HUGE.len() {
        let damaged = [&body[..at], HUGE, &body[at + HUGE.len()..]].concat();
        // Some of these only change a number, which must then be stored as it was read.
        if let Ok(model) = sealed(&damaged) {
            let bytes = model.to_bytes();
            assert_eq!(Model::from_bytes(&bytes).unwrap().to_bytes(), bytes);
        }
    }
}

#[test]
fn numbered_inputs_take_a_byte_each_and_unused_sparse_ones_none() {
    let size = |columns| {
        let mut parts = below_three();
        parts.schema = Schema::numbered(columns);
        parts.drop_unused_inputs();
        Model::new(parts).unwrap().to_bytes().len()
    };
    assert!(size(10_000) < size(1) + 10_010);
    assert!(size(100_000) < size(1) + 10);
}

#[test]
fn vector_leaves_are_saved_whole_or_in_bytes_and_checked() {
    let mut parts = towns();
    parts.intercepts = vec![0.0; 100];
    for tree in parts.rounds.iter_mut().flatten() {
        let vector = |node: &Node| {
            let width = if node.split.is_none() { 100 } else { 0 };
            Vec::from_iter((0..width).map(|output| node.value * (output as f32 - 30.0) / 7.0))
        };
        tree.vectors = tree.nodes.iter().map(vector).collect();
    }
    let saved_size = |parts: &ModelParts| {
        let bytes = Model::new(parts.clone()).unwrap().to_bytes();
        assert_eq!(Model::from_bytes(&bytes).unwrap().parts(), parts);
        bytes.len()
    };
    let mut rounded = parts.clone();
    let vectors = rounded.rounds.iter_mut().flatten().flat_map(|tree| &mut tree.vectors);
    vectors.for_each(|vector| round_to_steps(vector));
    assert!(2 * saved_size(&rounded) < saved_size(&parts));

    let refused = |edit: fn(&mut Tree), words| {
        let mut parts = parts.clone();
        edit(&mut parts.rounds[0][0]);
        assert_refused(Model::new(parts), words);
    };
    refused(|tree| tree.vectors[1].truncate(99), "node 1: its leaves are vectors");
    refused(|tree| tree.vectors.truncate(2), "each of 100 outputs");
    refused(|tree| tree.output = 1, "each of 100 outputs");
    refused(|tree| tree.vectors[1][5] = f32::NAN, "not a finite number");
}
