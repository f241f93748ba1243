//! Exports to XGBoost's format, read back by us. `exchange` has XGBoost itself read them.

use boskage_gbdt_model::{
    Coding, ExportNote, Field, Format, Kind, Lookup, Model, ModelParts, Objective, Rule, Schema,
    Side, TargetEncoding, Tree, XgboostHeader,
};
use ndarray::{Array2, array};

use super::{assert_refused, below_three, fork, leaf, stump, towns, with_field, xgboost_json};

/// The model and its export.
fn both(parts: ModelParts) -> [Model; 2] {
    let exported = Model::from_bytes(xgboost_json(&parts).unwrap().as_bytes()).unwrap();
    [Model::new(parts).unwrap(), exported]
}

fn three_classes() -> ModelParts {
    let mut parts = below_three();
    parts.objective = Objective::Softmax { classes: 3 };
    parts.link = parts.objective.link();
    parts.intercepts = vec![0.5, -1.0, 2.0];
    parts
}

#[test]
fn unequal_intercepts_become_one_base_score() {
    let parts = three_classes();
    assert!(xgboost_json(&parts).unwrap().contains(r#""base_score":"0""#));
    let [ours, theirs] = both(parts).map(|model| model.margins(&[[0.0], [5.0]]).unwrap());
    assert_eq!(ours, theirs);
}

#[test]
fn small_leaves_survive_beside_a_large_label_origin() {
    let mut parts = below_three();
    parts.rounds = vec![parts.rounds[0].clone(); 640];
    parts.label_origins = vec![1.7e9];
    for model in both(parts) {
        assert_eq!(model.predict(&[[5.0]]).unwrap(), array![[1.7e9 + 640.0]]);
    }
}

#[test]
fn an_intercept_that_is_added_to_the_offset_is_so_in_xgboost_too() {
    let mut parts = below_three();
    parts.intercepts = vec![100.0];
    parts.columns.offset = Some("exposure".into());
    for (adds, expected) in [(false, 11.0), (true, 111.0)] {
        parts.adds_intercept_to_offset = adds;
        for model in both(parts.clone()) {
            let margins = model.scorer().base_margins(array![[10.0]].view()).margins(&[[5.0]]);
            assert_eq!(margins.unwrap(), array![[expected]]);
        }
    }
}

#[test]
fn a_name_that_dmatrix_refuses_is_respelt_unless_it_would_be_anothers() {
    let parts = with_field(towns(), 0, |age| age.name = "age[y]<".into());
    let [ours, theirs] = both(parts.clone());
    assert_eq!(theirs.schema().fields()[0].name, "age_y__");
    assert!(
        matches!(&ours.export_notes()[..], [ExportNote::Renamed { name, .. }] if name == "age_y__")
    );
    assert_refused(
        xgboost_json(&with_field(parts, 1, |city| city.name = "age_y__".into())),
        "\"age[y]<\"",
    );
}

#[test]
fn a_column_that_f32_would_merge_is_refused_by_name_if_a_tree_uses_it() {
    let mut parts = with_field(towns(), 0, |age| age.coding = Coding::Shift(1.7e9));
    assert_refused(xgboost_json(&parts), "column \"age\"");
    assert_refused(Format::XgboostJson.check_schema(&parts.schema), "column \"age\"");
    assert_eq!(Format::Boskage.check_schema(&parts.schema).ok(), Some(()));
    parts.rounds.clear();
    assert!(xgboost_json(&parts).is_ok());

    let moment = |days| stump(Kind::Timestamp { origin: 19_762 }, Rule::Below(days), Side::Left);
    let mut parts = moment(0.5);
    parts.rounds.extend(moment(0.5 + 1.0 / 24.0).rounds);
    assert!(xgboost_json(&parts).is_ok());
    let compact = with_field(parts.clone(), 0, |x| x.notation.date_format = Some("%Y%m%d".into()));
    assert_refused(xgboost_json(&compact), "20240131");
    parts.rounds.extend(moment(0.5 + 1.0 / 1440.0).rounds);
    assert_refused(xgboost_json(&parts), "column \"x\"");
}

#[test]
fn rules_that_xgboost_lacks_are_told() {
    let parts = with_field(towns(), 0, |age| {
        age.notation.markers.add("-999".into());
        age.notation.words = vec!["refused".into()];
    });
    let notes = Model::new(parts).unwrap().export_notes();
    let notes = Vec::from_iter(notes.iter().map(ToString::to_string));
    assert_eq!(
        notes,
        ["in age, give XGBoost 1e37 for \"refused\"", "give XGBoost NaN for -999 in age"]
    );
}

#[test]
fn a_split_lists_only_the_categories_that_come_to_it() {
    const LEVELS: u32 = 1024;
    const SPLITS: u32 = 63;
    let user =
        Field::new("user", Kind::Category((0..LEVELS).map(|code| format!("u{code}")).collect()));
    let schema = Schema::new(vec![user, Field::new("mean(user)", Kind::Number)]);
    let mut parts = ModelParts::new(schema, Objective::SquaredError, vec![0.0]);
    let values = (0..LEVELS).map(|code| (code * 389 % LEVELS) as f32 / LEVELS as f32).collect();
    let table = Lookup { width: 1, keys: (0..LEVELS.into()).collect(), values, default: vec![0.4] };
    parts.derived = vec![TargetEncoding { sources: vec![0], table }.into()];
    // A full tree that halves the range of the mean at each level.
    let split = |at: u32| {
        let first = 1 << (at + 1).ilog2();
        let middle = ((at + 1 - first) as f32 + 0.5) / first as f32;
        fork(1, Rule::Below(middle), Side::Left, [2 * at + 1, 2 * at + 2], 2.0)
    };
    let nodes = (0..SPLITS).map(split).chain((0..=SPLITS).map(|at| leaf(at as f32, 1.0)));
    parts.rounds = vec![vec![Tree::new(0, nodes.collect())]];

    let [ours, theirs] = both(parts);
    let mut x = Array2::from_shape_fn((LEVELS as usize + 2, 1), |(code, _)| code as f32);
    x[[LEVELS as usize + 1, 0]] = f32::NAN;
    assert_eq!(ours.predict(&x).unwrap(), theirs.predict(&x).unwrap());
    let listed = theirs.trees().flat_map(Tree::splits).map(|split| match &split.rule {
        Rule::OneOf(set) => set.len(),
        Rule::Below(_) => 0,
    });
    assert_eq!(listed.sum::<usize>(), 6 * LEVELS as usize / 2);
}

#[test]
fn a_header_comes_back_and_leaves_the_trees_alone() {
    let model = Model::new(three_classes()).unwrap();
    let header = XgboostHeader {
        attributes: [("note".to_owned(), "é".to_owned())].into(),
        feature_names: vec!["age".to_owned()],
        feature_types: vec!["int".to_owned()],
        predicts_class: true,
        base_score: model.xgboost_base_score(),
    };
    for format in [Format::XgboostJson, Format::XgboostUbjson] {
        let bytes = model.to_xgboost(&header, format).unwrap();
        let (loaded, loaded_header) = Model::from_xgboost(&bytes).unwrap();
        assert_eq!(loaded_header, header);
        assert_eq!(loaded.parts().intercepts, model.parts().intercepts);
        assert_eq!(loaded.parts().rounds, model.parts().rounds);
    }
    assert!(Model::from_xgboost(&model.to_bytes()).is_err());
    assert!(model.to_xgboost(&XgboostHeader::default(), Format::XgboostJson).is_err());
}
