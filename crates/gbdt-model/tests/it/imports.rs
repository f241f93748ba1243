//! The traps of the peers' formats, on files edited to contain them.

use boskage_gbdt_model::{Assumption, Format, Model, ModelError, ModelParts, Origin, Rule, Side};
use boskage_tensor_core::{Csr, Kind, Table};

use super::{
    assert_refused, below_three, fixture, levels, margins, one_of, stump, towns, xgboost_json,
};

/// One split at 12345.6789 with NaN read as zero, and a second tree of one leaf.
const LIGHTGBM: &str = "tree
version=v4
num_class=1
num_tree_per_iteration=1
max_feature_idx=0
objective=regression
feature_names=unit_price
feature_infos=[0:20000]
tree_sizes=1 1

Tree=0
num_leaves=2
num_cat=0
split_feature=0
split_gain=1
threshold=12345.6789
decision_type=2
left_child=-1
right_child=-2
leaf_value=-1 1
leaf_count=5 5
internal_count=10
is_linear=0

Tree=1
num_leaves=1
num_cat=0
split_feature=
leaf_value=0
leaf_weight=

end of trees

parameters:
[objective: regression]

end of parameters

pandas_categorical:null
";

fn edited(text: &str, edits: &[(&str, &str)]) -> Result<Model, ModelError> {
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old} is not in {text}");
        text.replacen(old, new, 1)
    };
    Model::from_bytes(edits.iter().fold(text.to_owned(), edit).as_bytes())
}

#[test]
fn a_lightgbm_threshold_divides_its_neighbours_as_in_f64() {
    for threshold in [12345.6789, 12345.6795, 2.5, -0.1] {
        let model = edited(LIGHTGBM, &[("12345.6789", &threshold.to_string())]).unwrap();
        let near = threshold as f32;
        let queries = [near.next_down(), near, near.next_up()];
        let expected = queries.map(|x| if f64::from(x) <= threshold { -1.0 } else { 1.0 });
        assert_eq!(margins(&model, &queries), expected, "{threshold}");
        if threshold > 1e4 {
            assert_eq!(margins(&model.for_decimal_input(), &queries), expected, "{threshold}");
        }
    }
    let model = edited(LIGHTGBM, &[("12345.6789", "2.4500000000000006")]).unwrap();
    assert_eq!(margins(&model, &[2.45]), [1.0]);
    assert_eq!(margins(&model.for_decimal_input(), &[2.45]), [-1.0]);
}

#[test]
fn a_lightgbm_file_saved_on_windows_matches_names_with_spaces() {
    let text = format!("\u{feff}{}", LIGHTGBM.replace('\n', "\r\n"));
    let model = Model::from_bytes(text.as_bytes()).unwrap();
    assert_eq!(model, edited(LIGHTGBM, &[]).unwrap());
    let table = Table::builder().numbers("unit price", [2e4, f32::NAN]).build().unwrap();
    assert_eq!(model.predict(&table).unwrap(), ndarray::array![[1.0], [-1.0]]);
}

#[test]
fn a_lightgbm_file_that_is_damaged_or_beyond_us_is_refused_by_name() {
    let refused = |old, new, words| assert_refused(edited(LIGHTGBM, &[(old, new)]), words);
    refused("is_linear=0", "is_linear=1", "linear trees");
    refused("objective=regression", "objective=novel", "\"novel\" is not supported");
    refused("left_child=-1", "left_child=1000", "tree 0: left_child holds 1000");
    refused("left_child=-1", "left_child=-1000", "its child is node 1000");
    refused("left_child=-1", "left_child=0", "cycle");
    refused("num_leaves=2", "num_leaves=4000000000", "leaf_value has 2 values");
    refused("max_feature_idx=0", "max_feature_idx=4000000000", "feature_names has 1 values");
    refused("per_iteration=1", "per_iteration=4000000000", "does not match its 2 trees");
    refused("split_feature=0", "split_feature=1", "no feature 1");
    for lost in ["Tree=1", "end of trees", "end of parameters"] {
        assert_refused(edited(LIGHTGBM.split(lost).next().unwrap(), &[]), "cut short");
    }
}

#[test]
fn pandas_categories_that_cannot_be_placed_are_never_guessed() {
    let ambiguous = |dictionary| {
        let edits = [
            ("max_feature_idx=0", "max_feature_idx=1"),
            ("unit_price", "a b"),
            ("[0:20000]", "[0:1] [0:1]"),
            ("null", dictionary),
        ];
        edited(LIGHTGBM, &edits)
    };
    assert_refused(ambiguous("[[10, 20]]"), "could belong to several columns");
    let model = ambiguous(r#"[["low", "high"]]"#).unwrap();
    let table = Table::builder().categories("a", ["low"]).numbers("b", [0.0]).build().unwrap();
    assert_refused(model.predict(&table), "expected a number");
}

#[test]
fn an_xgboost_file_that_is_damaged_or_beyond_us_is_refused_by_name() {
    let text = xgboost_json(&below_three()).unwrap();
    let refused = |old, new, words| assert_refused(edited(&text, &[(old, new)]), words);
    refused(r#""name":"gbtree""#, r#""name":"gblinear""#, "\"gblinear\" is not supported");
    refused("reg:squarederror", "reg:novel", "\"reg:novel\" is not supported");
    refused(r#"left_children":[1,"#, r#"left_children":[1000,"#, "its child is node 1000");
    refused(r#"left_children":[1,"#, r#"left_children":[0,"#, "cycle");
    refused(r#"num_nodes":"3"#, r#"num_nodes":"2000000000"#, "declares 2000000000 nodes");
    refused(r#"num_trees":"1"#, r#"num_trees":"2000000000"#, "declares 2000000000 trees");
    refused(r#"num_class":"0"#, r#"num_class":"2000000000"#, "2000000000 outputs");
    refused(
        r#"feature":"1","num_target"#,
        r#"feature":"2000000000","num_target"#,
        "lists of features",
    );
    refused(r#"vector":"1"#, r#"vector":"2000000000"#, "a leaf has no values");
    refused(r#"split_type":[0"#, r#"split_type":[1"#, "category lists disagree");
    assert_refused(Model::from_bytes(&text.as_bytes()[..text.len() - 1]), "damaged");
    let endless = [&b"{L\0\0\0\0\0\0\0\x01a"[..], &[b'['; 10_000]].concat();
    assert_refused(Model::from_bytes(&endless), "nests over");
    assert_refused(Model::from_bytes(b"{L\0\0\0\0\0\0\0\x01a[$d#L\x7f\0\0\0\0\0\0\0"), "count");
}

#[test]
fn a_very_wide_xgboost_model_keeps_only_the_columns_that_it_uses() {
    let text = String::from_utf8(fixture("xgboost-3.3.0-dart.model")).unwrap();
    let declared = (r#"feature":"5","num_target"#, r#"feature":"2000000000","num_target"#);
    let (narrow, wide) = (edited(&text, &[]).unwrap(), edited(&text, &[declared]).unwrap());
    assert!(wide.schema().len() <= 5 && wide.width() == 2_000_000_000);
    let row = Csr::new(vec![0, 4], vec![0, 1, 3, 4], vec![0.5, -1.0, 3.0, 9.0], 5).unwrap();
    assert_eq!(wide.predict(&row).unwrap(), narrow.predict(&row).unwrap());
}

#[test]
fn xgboost_json_may_hold_bare_infinities_and_children_in_any_order() {
    let edits = [
        ("[3.0,", "[-Infinity,"),
        (r#"base_weights":[0.0"#, r#"base_weights":[NaN"#),
        (r#"["x"]"#, r#"["NaN \" Infinity"]"#),
        (r#"left_children":[1"#, r#"left_children":[2"#),
        (r#"right_children":[2"#, r#"right_children":[1"#),
    ];
    let model = edited(&xgboost_json(&below_three()).unwrap(), &edits).unwrap();
    assert_eq!(model.schema().fields()[0].name, "NaN \" Infinity");
    assert_eq!(margins(&model, &[f32::MIN, f32::NAN]), [-1.0, 1.0]);
}

#[test]
fn an_early_stopped_xgboost_file_keeps_every_tree_and_tells_its_best_round() {
    let text = xgboost_json(&towns()).unwrap();
    let stopped = (r#""attributes":{}"#, r#""attributes":{"best_iteration":"0"}"#);
    let model = edited(&text, &[stopped]).unwrap();
    assert_eq!((model.rounds(), model.parts().best_rounds), (2, Some(1)));
}

#[test]
fn names_that_xgboost_garbled_before_3_4_are_dropped_and_not_trusted() {
    let names = levels(&["é", "z"]);
    let text = xgboost_json(&stump(names.clone(), one_of(&[1]), Side::Left)).unwrap();
    let kind =
        |version| edited(&text, &[("[3,4,0]", version)]).unwrap().schema().fields()[0].clone();
    assert_eq!((kind("[3,4,1]").kind, kind("[3,2,0]").kind), (names, Kind::Code));
}

#[test]
fn an_exported_split_sends_an_unseen_code_to_the_side_of_missing_values() {
    let model = Model::new(stump(levels(&["a", "b"]), one_of(&[1]), Side::Right));
    let exported = Model::from_bytes(&model.unwrap().export(Format::XgboostUbjson).unwrap());
    assert_eq!(margins(&exported.unwrap(), &[0.0, 1.0, 2.0, f32::NAN]), [-1.0, 1.0, 1.0, 1.0]);
}

#[test]
fn vector_leaves_without_covers_score_but_are_not_explained() {
    let model = Model::from_bytes(&fixture("xgboost-2.1.4-vectors.model")).unwrap();
    assert_refused(model.scorer().shap(&[[0.0; 5]][..]), "cover");
}

#[test]
fn f64_values_go_where_lightgbm_sends_them_by_every_route() {
    let cases = [
        (12345.6789, "[0:20000]"),
        (2.450_000_000_000_000_6, "[0:20000]"),
        (20_240_131.5, "[0:20241231]"),
        (1_700_000_300.125, "[1700000000:1700000600]"),
    ];
    for (threshold, range) in cases {
        let edits = [("12345.6789", &*f64::to_string(&threshold)), ("[0:20000]", range)];
        let model = Model::from_bytes(&edited(LIGHTGBM, &edits).unwrap().to_bytes()).unwrap();
        let rows = [[threshold.next_down()], [threshold], [threshold.next_up()], [f64::NAN]];
        let expected = [-1.0, -1.0, 1.0, -1.0];
        let table = Table::builder().numbers("unit_price", rows.as_flattened()).build().unwrap();
        assert_eq!(model.predict(&rows).unwrap().column(0).to_vec(), expected, "{threshold}");
        assert_eq!(model.predict(&table).unwrap().column(0).to_vec(), expected, "{threshold}");
        for ([value], expected) in rows.into_iter().zip(expected) {
            let mut found = [[0.0_f32]; 2];
            model.predict_row(&[value], &mut found[0]).unwrap();
            let pairs = [("unit price", value.to_string())];
            let pairs = pairs.iter().map(|(name, text)| (name, text));
            model.row_scorer().predict_pairs(pairs, &mut found[1]).unwrap();
            assert_eq!(found, [[expected]; 2], "{threshold}");
        }
        assert_eq!(model.export(Format::XgboostJson).is_err(), threshold > 1e9);
    }
}

#[test]
fn a_lightgbm_zero_that_is_missing_is_so_in_f64_too() {
    let model = edited(LIGHTGBM, &[("decision_type=2", "decision_type=4")]).unwrap();
    assert_eq!(margins(&model, &[0.0, 1.0]), [1.0, -1.0]);
    assert_eq!(model.margins(&[[0.0_f64], [1.0]]).unwrap(), ndarray::array![[1.0], [-1.0]]);
}

#[test]
fn a_libsvm_file_is_one_based_where_only_that_fits_the_model() {
    let model = Model::from_bytes(&fixture("xgboost-3.3.0-dart.model")).unwrap();
    assert!(model.width() == 5 && model.importance()[0].splits > 0);
    let base = |least, greatest| {
        let base = model.index_base(least, greatest);
        (base.first, base.assumption.is_some())
    };
    assert_eq!(
        [base(0, 4), base(1, 5), base(1, 4), base(2, 3)],
        [(0, false), (1, false), (0, true), (1, true)]
    );
    let row = |first: u32| {
        Csr::new(vec![0, 5], (first..first + 5).collect(), vec![-1.5, 0.0, -1.0, 3.0, 9.0], 6)
            .unwrap()
    };
    let shifted = model.scorer().first_index(1).predict(row(1)).unwrap();
    assert_eq!(shifted, model.predict(row(0)).unwrap());
    assert_ne!(shifted, model.predict(row(1)).unwrap());
}

#[test]
fn numbers_that_are_taken_for_xgboosts_codes_are_told() {
    let mut parts = stump(Kind::Code, one_of(&[1]), Side::Left);
    let assumed = |parts: &ModelParts| Model::new(parts.clone()).unwrap().assumptions(&["x"]);
    assert_eq!(assumed(&parts), []);
    parts.origin = Origin::Xgboost;
    assert_eq!(assumed(&parts), [Assumption::CategoryCodes(vec!["x".into()])]);
}

#[test]
fn trees_added_to_a_lightgbm_model_keep_their_own_thresholds_in_f64() {
    let mut parts = edited(LIGHTGBM, &[]).unwrap().into_parts();
    parts.rounds.extend(stump(Kind::Number, Rule::Below(0.1), Side::Left).rounds);
    let rows = [[0.09], [0.1], [12345.6789], [12345.67891]];
    let margins = Model::new(parts).unwrap().margins(&rows).unwrap();
    assert_eq!(margins.column(0).to_vec(), [-2.0, 0.0, 0.0, 2.0]);
}
