//! What scoring and explaining do with users' rows and options.

use boskage_gbdt_model::{Absent, Format, Model, ModelError, Objective};
use boskage_gbdt_model::{Link, ModelParts, Origin, Rule, Side, Tree};
use boskage_tensor_core::{Csr, Kind, Schema, Table};
use ndarray::{Array2, array};

use super::{assert_refused, below_three, fork, leaf, levels, margins, one_of, stump, towns};

const NAN: f32 = f32::NAN;

#[test]
fn a_table_is_matched_by_name_and_an_unseen_category_is_missing() {
    let model = Model::new(towns()).unwrap();
    let table = Table::builder()
        .categories("city", [Some("Oslo"), Some("Nuuk"), None, Some("Pune")])
        .numbers("id", [f32::INFINITY; 4])
        .numbers("age", [40.0, 40.0, 60.0, 20.0]);
    let table = table.build().unwrap();
    assert_eq!(model.margins(&table).unwrap(), array![[-0.5], [-0.875], [1.125], [-1.25]]);
    assert_eq!(model.unseen_categories(&table).unwrap(), [("city".to_owned(), 1)]);
    assert_refused(model.predict(table.without(&["age"]).unwrap()), "no column \"age\"");
}

#[test]
fn an_xgboost_model_sends_an_unseen_name_left_and_not_with_the_missing() {
    let mut parts = stump(levels(&["a", "b"]), one_of(&[1]), Side::Right);
    let table = Table::builder().categories("x", [Some("b"), Some("ab"), None]).build().unwrap();
    let score = |parts: &ModelParts| Model::new(parts.clone()).unwrap().margins(&table).unwrap();
    assert_eq!(score(&parts), array![[1.0], [1.0], [1.0]]);
    parts.origin = Origin::Xgboost;
    assert_eq!(score(&parts), array![[1.0], [-1.0], [1.0]]);
}

#[test]
fn features_without_names_take_a_header_of_their_own_length() {
    let parts = ModelParts::new(Schema::numbered(2), Objective::SquaredError, vec![0.0]);
    let model = Model::new(parts).unwrap();
    let first = |header: &[&str]| model.schema_for(header).fields()[0].name.clone();
    assert_eq!([first(&["a", "b"]), first(&["a", "b", "c"]), first(&["1", "0"])], ["a", "0", "0"]);
}

#[test]
fn codes_at_word_boundaries_are_members_or_not_and_never_missing() {
    let parts = stump(Kind::Code, one_of(&[0, 3, 31]), Side::Right);
    let queries = [0.0, 31.0, 32.0, 63.0, 64.0, -1.0, 1e9, NAN];
    let expected = [1.0, 1.0, -1.0, -1.0, -1.0, -1.0, -1.0, 1.0];
    assert_eq!(margins(&Model::new(parts).unwrap(), &queries), expected);
}

#[test]
fn an_absent_entry_is_what_the_model_records_and_a_stored_nan_is_missing() {
    let mut parts = stump(Kind::Number, Rule::Below(3.0), Side::Right);
    // The last row's entry lies in a column that training never saw.
    let rows = Csr::new(vec![0, 0, 1, 2, 3], vec![0, 0, 7], vec![0.0, NAN, 9.0], 8).unwrap();
    let score = |parts: &ModelParts| Model::new(parts.clone()).unwrap().margins(&rows).unwrap();
    assert_eq!(score(&parts), array![[-1.0], [-1.0], [1.0], [-1.0]]);
    parts.absent = Absent::Missing;
    assert_eq!(score(&parts), array![[1.0], [-1.0], [1.0], [1.0]]);
}

#[test]
fn the_first_infinite_value_is_named_whatever_the_thread_that_finds_it() {
    let model = Model::new(towns()).unwrap();
    let mut x = Array2::zeros((3000, 2));
    (x[[700, 1]], x[[701, 0]], x[[2900, 0]]) = (f32::INFINITY, f32::NEG_INFINITY, f32::INFINITY);
    assert_refused(model.predict(&x), "row 700, column \"city\"");
    assert_refused(model.scorer().first_row(50).shap(&x), "row 750, column \"city\"");
    assert_refused(model.scorer().mean_abs_shap(&x), "row 700");
    assert_refused(model.predict_row(&[f32::INFINITY, 0.0], &mut [0.0]), "row 0, column \"age\"");
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let (model, x) = (Model::new(towns()).unwrap(), array![[40.0, 1.0]]);
    assert_refused(model.predict(&array![[1.0]]), "expects 2 features, but the input has 1");
    assert_refused(model.predict_row(&[1.0, 1.0], &mut [0.0; 2]), "shape [1, 1], not [1, 2]");
    assert_refused(model.scorer().rounds(..=2).predict(&x), "0..3 were asked for");
    assert_refused(model.scorer().base_margins(x.view()).predict(&x), "shape [1, 1], not [1, 2]");
    assert_refused(model.scorer().base_margins(array![[NAN]].view()).predict(&x), "row 0");
    assert_eq!(model.predict(Array2::<f32>::zeros((0, 2))).unwrap().dim(), (0, 1));
}

#[test]
fn an_offset_replaces_the_intercept_and_cannot_be_forgotten() {
    let mut parts = below_three();
    (parts.intercepts, parts.columns.offset) = (vec![100.0], Some("exposure".into()));
    let (model, x) = (Model::new(parts).unwrap(), array![[0.0], [5.0]]);
    let table = Table::builder().numbers("exposure", [10.0, 20.0]).numbers("x", [0.0, 5.0]);
    let (table, base) = (table.build().unwrap(), array![[10.0], [20.0]]);
    assert_eq!(model.margins(&table).unwrap(), array![[9.0], [21.0]]);
    assert_eq!(
        model.scorer().base_margins(base.view()).margins(&x).unwrap(),
        array![[9.0], [21.0]]
    );
    assert_eq!(model.scorer().shap(&table).unwrap(), array![[[-1.0, 10.0]], [[1.0, 20.0]]]);
    assert!(matches!(model.predict(&x), Err(ModelError::NeedsOffset { .. })));

    let mut parts = model.into_parts();
    parts.columns.offset = Some("X".into());
    assert_refused(Model::new(parts).unwrap().predict(&table), "the offset \"X\"");
}

#[test]
fn links_invert_and_keep_quantiles_in_order() {
    let links =
        [Link::Sigmoid, Link::Exp, Link::ScaledSigmoid(2.0), Link::SignedSquare, Link::Softplus];
    for link in links {
        let mut value = [link.margin_of(0.3) as f32];
        link.apply(&mut value, 1);
        assert!((value[0] - 0.3).abs() < 1e-6, "{link:?}");
    }
    assert!(!Link::Sigmoid.margin_of(1.0).is_finite() && Link::Exp.margin_of(-1.0).is_nan());
    let mut rows = [2.0, 1.0, 500.0, 500.0];
    Link::Sorted.apply(&mut rows, 2);
    assert_eq!(rows, [1.0, 2.0, 500.0, 500.0]);
    Link::Softmax.apply(&mut rows[2..], 2);
    assert_eq!(rows[2..], [0.5, 0.5]);
}

#[test]
fn a_chain_of_seventy_thousand_splits_needs_no_deep_stack() {
    const SPLITS: u32 = 70_000;
    let mut parts = stump(Kind::Number, Rule::Below(0.0), Side::Left);
    let link = |at: u32| {
        let (rule, cover) = (Rule::Below(at as f32 + 0.5), (SPLITS - at + 1) as f32);
        [fork(0, rule, Side::Left, [2 * at + 1, 2 * at + 2], cover), leaf(at as f32, 1.0)]
    };
    let nodes = (0..SPLITS).flat_map(link).chain([leaf(-1.0, 1.0)]).collect();
    parts.rounds = vec![vec![Tree::new(0, nodes)]];
    let (model, x) = (Model::new(parts).unwrap(), array![[7.0], [1e9]]);
    assert_eq!(model.margins(&x).unwrap(), array![[7.0], [-1.0]]);
    assert!(model.scorer().shap(&x).unwrap()[[0, 0, 0]] < -34_000.0);
    assert_eq!(model.dump_tree(0).unwrap().lines().count(), 2 * SPLITS as usize + 1);
}

#[test]
fn importance_and_the_dump_name_features_and_categories() {
    let model = Model::new(towns()).unwrap();
    let measures = |feature: usize| {
        let own = &model.importance()[feature];
        (own.feature.clone(), own.splits, own.total_gain, own.mean_gain(), own.mean_cover())
    };
    assert_eq!(measures(0), ("age".into(), 2, 18.0, 9.0, 36.0));
    assert_eq!(measures(1), ("city".into(), 1, 7.0, 7.0, 28.0));
    let dump = r#"[0] age < 30? (missing: no, gain 10, cover 40)
  yes: [1] leaf -0.25 (cover 12)
  no: [3] city in {"Lima", "Oslo"}? (missing: no, gain 7, cover 28)
    yes: [4] leaf 0.5 (cover 20)
    no: [2] leaf 0.125 (cover 8)
"#;
    assert_eq!(model.dump_tree(0).unwrap(), dump);
    assert_eq!(model.dump_tree(2), None);
}

/// Timestamps count from their column's origin, which must show nowhere else.
#[test]
fn a_split_on_a_moment_keeps_its_place_in_time() {
    let origin = Kind::Timestamp { origin: 19_762 };
    let model = Model::new(stump(origin, Rule::Below(0.5), Side::Left)).unwrap();
    assert!(model.dump_tree(0).unwrap().contains("x < 2024-02-09T12:00:00Z"));

    let from_the_eve = Kind::Timestamp { origin: 19_761 };
    let table = Table::builder().column("x", from_the_eve, vec![1.25, 1.75]).build().unwrap();
    assert_eq!(model.predict(&table).unwrap().column(0).to_vec(), [-1.0, 1.0]);

    let exported = Model::from_bytes(&model.export(Format::XgboostJson).unwrap()).unwrap();
    assert_eq!(margins(&exported, &[19_762.25, 19_762.75]), [-1.0, 1.0]);
}
