//! What must not change a prediction: the names and order of columns, and a cell's route.

use std::collections::HashMap;

use boskage_gbdt_model::{
    Assumption, Cell, Coding, ColumnSummary, Csr, FeatureData, Field, Intervals, IntoFeatures,
    Kind, Lookup, Model, ModelParts, Objective, Positions, Rule, Schema, Side, Table,
    TargetEncoding,
};
use ndarray::{Array2, array, aview2};
use serde_json::json;

use super::{answers, assert_refused, below_three, levels, one_of, towns};

const START: f64 = 1.7e9;

/// A column with a missing marker, one beyond `f32`, and categories with a target encoding.
fn readings(names: [&str; 3]) -> Model {
    let (mut depth, mut second) =
        (Field::new(names[0], Kind::Number), Field::new(names[1], Kind::Number));
    depth.notation.markers.add("-999".into());
    second.coding = Coding::Shift(START);
    let site = Field::new(names[2], levels(&["0", "1", "2"]));
    let tests = vec![
        (0, Rule::Below(5.0), Side::Right),
        (1, Rule::Below(10.5), Side::Right),
        (2, one_of(&[1]), Side::Left),
        (3, Rule::Below(0.5), Side::Left),
        (1, Rule::Below(-1e9), Side::Right),
    ];
    let mut parts = answers(vec![depth, second, site, Field::new("mean", Kind::Number)], tests);
    let table =
        Lookup { width: 1, keys: vec![0, 1, 2], values: vec![0.0, 0.0, 1.0], default: vec![0.7] };
    parts.derived = vec![TargetEncoding { sources: vec![2], table }.into()];
    Model::new(parts).unwrap()
}

const NAMES: [&str; 3] = ["depth", "Unix second", "site"];
const ROWS: [[f64; 3]; 4] = [
    [-999.0, START + 10.0, 0.0],
    [2.0, START + 11.0, 1.0],
    [0.0, 0.0, 2.0],
    [7.0, f64::NAN, f64::NAN],
];
const ANSWERS: [f32; 4] = [17.0, 22.0, 8.0, 27.0];

fn table(names: [&str; 3], order: [usize; 3]) -> Table {
    let add = |table: boskage_gbdt_model::TableBuilder, at: usize| {
        table.numbers(names[at], ROWS.map(|row| row[at]))
    };
    order.into_iter().fold(Table::builder(), add).build().unwrap()
}

fn predicted<'a>(model: &Model, features: impl IntoFeatures<'a>) -> Vec<f32> {
    model.predict(features).unwrap().column(0).to_vec()
}

#[test]
fn renaming_reordering_or_unheading_columns_changes_no_prediction() {
    let (model, numbered) = (readings(NAMES), ["0", "1", "2"]);
    assert_eq!(predicted(&model, table(NAMES, [0, 1, 2])), ANSWERS);
    assert_eq!(predicted(&model, table(NAMES, [2, 0, 1])), ANSWERS);
    assert_eq!(predicted(&model, table(["DEPTH", "unix_second", "Site"], [1, 2, 0])), ANSWERS);
    assert_eq!(predicted(&model, table(numbered, [0, 1, 2])), ANSWERS);
    for names in [["t", "T", "u"], ["3", "1", "2"], numbered] {
        assert_eq!(predicted(&readings(names), table(names, [2, 1, 0])), ANSWERS, "{names:?}");
        assert_eq!(predicted(&readings(names), table(numbered, [0, 1, 2])), ANSWERS, "{names:?}");
    }
    assert_eq!(predicted(&readings(numbered), table(NAMES, [0, 1, 2])), ANSWERS);
}

#[test]
fn no_column_stands_in_for_another() {
    let model = readings(["t", "T", "u"]);
    assert_refused(model.predict(table(["t", "v", "u"], [0, 1, 2])), "no column \"T\"");
    let nameless = readings(["0", "1", "2"]);
    assert_refused(nameless.predict(table(NAMES, [0, 1, 2]).select([0, 1])), "expects 3 features");
}

#[test]
fn matching_by_position_is_told() {
    let (named, nameless) = (readings(NAMES), readings(["0", "1", "2"]));
    let names = Vec::from(NAMES.map(String::from));
    assert_eq!(named.assumptions(&NAMES), []);
    assert_eq!(nameless.assumptions(&["0", "1", "2"]), []);
    assert_eq!(nameless.assumptions(&NAMES), [Assumption::ColumnOrder(names.clone())]);
    assert_eq!(named.assumptions(&["0", "1", "2"]), [Assumption::InputOrder(names)]);
}

#[test]
fn the_route_of_a_cell_changes_no_prediction() {
    let model = readings(NAMES);
    let array = aview2(&ROWS).to_owned();
    let by_column = array.t().as_standard_layout().into_owned();
    assert_eq!(predicted(&model, &array), ANSWERS);
    assert_eq!(predicted(&model, by_column.t()), ANSWERS);
    assert_eq!(predicted(&model, &ROWS), ANSWERS);
    assert_eq!(predicted(&model, &ROWS[..]), ANSWERS);
    assert_eq!(predicted(&model, &Vec::from(ROWS.map(Vec::from))), ANSWERS);
    assert_eq!(predicted(&model, &ROWS.repeat(400)), ANSWERS.repeat(400));
    let shap = model.scorer().shap(&array).unwrap();
    assert_eq!(model.scorer().shap(table(NAMES, [1, 0, 2])).unwrap(), shap);

    let scorer = model.row_scorer();
    for (row, answer) in ROWS.into_iter().zip(ANSWERS) {
        let text =
            row.map(|value| if value.is_nan() { "NA".to_owned() } else { value.to_string() });
        let mut found = [[0.0_f32]; 5];
        model.predict_row(&row, &mut found[0]).unwrap();
        scorer.predict_pairs(NAMES.into_iter().zip(row.map(Cell::Number)), &mut found[1]).unwrap();
        scorer.predict_pairs(NAMES.into_iter().zip(&text), &mut found[2]).unwrap();
        let map: HashMap<_, _> = NAMES.into_iter().zip(row).collect();
        scorer.predict(&map, &mut found[3]).unwrap();
        scorer.predict(&json!(map), &mut found[4]).unwrap();
        assert_eq!(found, [[answer]; 5]);
    }
}

#[test]
fn f32_and_sparse_rows_meet_the_rules_too() {
    let model = readings(NAMES);
    let rows = [[-999.0, 1.8e9, 1.0], [0.0, 0.0, 0.0], [6.0, 0.0, 2.0_f32]];
    let stored = vec![-999.0, 1.8e9, 1.0, 6.0, 2.0];
    let sparse = Csr::new(vec![0, 3, 3, 5], vec![0, 1, 2, 0, 2], stored, 3).unwrap();
    let expected = [23.0, 0.0, 9.0];
    assert_eq!(predicted(&model, &rows), expected);
    assert_eq!(predicted(&model, &rows.map(Vec::from)[..]), expected);
    assert_eq!(predicted(&model, &sparse), expected);
    assert_eq!(predicted(&model, sparse.view().take(&[0, 1, 2].repeat(400))), expected.repeat(400));
    assert!(model.dump_tree(1).unwrap().contains("Unix second < 1700000010.5?"));
}

#[test]
fn rows_of_unequal_length_are_refused_and_no_rows_are_not() {
    let model = readings(NAMES);
    assert_refused(model.predict(&vec![vec![0.0; 3], vec![0.0; 2]]), "row 1 has 2 values");
    assert_refused(model.predict(&[[0.0, 1e300, 0.0]]), "column \"Unix second\"");
    assert_eq!(model.predict(&Vec::<Vec<f64>>::new()).unwrap().dim(), (0, 1));
}

#[test]
fn f64_for_training_is_rounded_only_where_that_merges_nothing() {
    let array = |start: f64| Array2::from_shape_fn((600, 2), |(row, _)| start + row as f64 / 10.0);
    assert!(matches!(array(0.0).into_features().unwrap(), FeatureData::Dense(_)));
    let FeatureData::Table(table) = array(START).into_features().unwrap() else { panic!() };
    assert!(table.encoded(1).is_sorted_by(|a, b| a < b));
}

/// Four columns of fifty are inputs, and the trees test these.
fn scattered(used: &[u32]) -> ModelParts {
    let positions = Positions { columns: vec![3, 10, 40, 41], width: 50 };
    let tests = used.iter().map(|&input| (input, Rule::Below(1.0), Side::Left));
    let mut parts = answers(positions.schema().fields().to_vec(), tests.collect());
    parts.positions = Some(positions);
    parts
}

#[test]
fn summaries_and_intervals_keep_their_columns_when_other_inputs_are_dropped() {
    let mut parts = scattered(&[3]);
    let summary = |input| ColumnSummary { input, shares: vec![1.0], ..ColumnSummary::default() };
    parts.summaries = [0, 3].map(summary).into();
    let (inputs, spread, bands, bounds) = (vec![2], Vec::new(), Vec::new(), [0.0, 1.0]);
    parts.intervals =
        Some(Intervals { inputs, spread, growth_from: None, bands, bounds, are_whole: false });
    parts.drop_unused_inputs();
    assert_eq!(Vec::from_iter(parts.schema.names()), ["40", "41"]);
    assert_eq!((parts.summaries, parts.intervals.unwrap().inputs), (vec![summary(1)], vec![0]));
}

#[test]
fn a_softmax_needs_a_name_for_each_class() {
    let objective = Objective::Softmax { classes: 3 };
    let mut parts = ModelParts::new(Schema::numbered(1), objective, vec![0.0; 3]);
    parts.columns.classes = Some(["a", "b"].map(String::from).into());
    assert_refused(Model::new(parts), "2 class names");
}

#[test]
fn dropping_unused_inputs_changes_neither_the_rows_taken_nor_the_predictions() {
    let mut parts = scattered(&[3, 1]);
    let whole = Model::new(parts.clone()).unwrap();
    parts.drop_unused_inputs();
    let model = Model::new(parts).unwrap();
    assert_eq!(Vec::from_iter(model.schema().names()), ["10", "41"]);
    assert!(!model.has_feature_names() && model.width() == 50);

    let sparse = Csr::new(vec![0, 2, 4], vec![1, 41, 10, 70], vec![2.0; 4], 99).unwrap();
    let mut dense = Array2::<f32>::zeros((2, 50));
    (dense[[0, 1]], dense[[0, 41]], dense[[1, 10]]) = (2.0, 2.0, 2.0);
    let exported = model.export(boskage_gbdt_model::Format::XgboostJson).unwrap();
    for model in [&whole, &model, &Model::from_bytes(&exported).unwrap()] {
        assert_eq!([predicted(model, &sparse), predicted(model, &dense)], [[1.0, 2.0]; 2]);
    }
    let mut out = [0.0];
    model.predict_row(dense.row(1).as_slice().unwrap(), &mut out).unwrap();
    assert_eq!(out, [2.0]);
    assert_refused(model.predict(&[[0.0; 2]]), "expects 50 features");
}

#[test]
fn a_label_origin_is_added_after_the_trees_unless_base_margins_replace_it() {
    let mut parts = below_three();
    parts.intercepts = vec![0.25];
    parts.label_origins = vec![START];
    let (model, x) = (Model::new(parts).unwrap(), array![[0.0], [5.0]]);
    assert_eq!(model.predict_f64(&x).unwrap(), array![[START - 0.75], [START + 1.25]]);
    assert_eq!(model.predict(&x).unwrap(), array![[1.7e9], [1.7e9]]);
    assert_eq!(model.scorer().shap(&x).unwrap(), array![[[-1.0, 1.7e9]], [[1.0, 1.7e9]]]);
    let mut out = [[0.0_f64]; 2];
    model.predict_row_f64(&[5], &mut out[0]).unwrap();
    model.row_scorer().predict_pairs([("x", 5)], &mut out[1]).unwrap();
    assert_eq!(out, [[START + 1.25]; 2]);
    let base = array![[10.0], [20.0]];
    let margins = model.scorer().base_margins(base.view()).margins_f64(&x).unwrap();
    assert_eq!(margins, array![[9.0], [21.0]]);

    let mut parts = model.into_parts();
    parts.adds_intercept_to_offset = true;
    let margins = Model::new(parts).unwrap().scorer().base_margins(base.view()).margins_f64(&x);
    assert_eq!(margins.unwrap(), array![[START + 9.25], [START + 21.25]]);
}

#[test]
fn a_link_sees_the_label_origin_in_either_precision() {
    let mut parts = towns();
    parts.label_origins = vec![0.5];
    let (model, x) = (Model::new(parts).unwrap(), [[40.0, 1.0]]);
    assert_eq!(
        (model.predict(&x).unwrap()[[0, 0]], model.predict_f64(&x).unwrap()[[0, 0]]),
        (0.5, 0.5)
    );
}
