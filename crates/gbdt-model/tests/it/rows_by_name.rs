//! One row by name.

use boskage_gbdt_model::{Cell, Kind, Model, Origin, RowScorer, Rule, Side};
use serde::Serialize;
use serde_json::json;

use super::{assert_refused, below_three, levels, one_of, stump, towns};

fn margin(scorer: &RowScorer, row: impl Serialize) -> Result<f32, boskage_gbdt_model::ModelError> {
    let mut out = [0.0];
    scorer.clone().margins().predict(&row, &mut out).map(|()| out[0])
}

fn of_towns() -> RowScorer {
    Model::new(towns()).unwrap().row_scorer()
}

#[test]
fn a_struct_may_hold_options_enums_newtypes_and_fields_of_no_use() {
    #[derive(Serialize)]
    enum City {
        Oslo,
        Nuuk,
    }
    #[derive(Serialize)]
    struct Years(u64);
    #[derive(Serialize)]
    struct Visitor {
        basket: Vec<u8>,
        city: Option<City>,
        #[serde(skip_serializing_if = "Option::is_none")]
        age: Option<Years>,
    }
    let scorer = of_towns();
    let score = |city, age| margin(&scorer, Visitor { basket: vec![1], city, age }).unwrap();
    assert_eq!(score(Some(City::Oslo), Some(Years(40))), -0.5);
    assert_eq!(score(Some(City::Nuuk), Some(Years(u64::MAX))), 1.125);
    assert_eq!(score(None, None), -0.875);
    assert_eq!(margin(&scorer.rounds(1..), json!({ "age": 60, "city": null })).unwrap(), 1.0);
}

#[test]
fn what_earlier_rows_were_named_changes_nothing() {
    let scorer = of_towns();
    for round in 0..12 {
        let padded = format!("age{}", " ".repeat(round));
        assert_eq!(margin(&scorer, json!({ "AGE": 20, "City": "Oslo" })).unwrap(), -1.25);
        assert_eq!(margin(&scorer, json!({ "AGE": 20, "City": "Oslo", "age": 40 })).unwrap(), -0.5);
        assert_eq!(margin(&scorer, json!({ padded: "40", "city": " Oslo " })).unwrap(), -0.5);
        assert_refused(margin(&scorer, json!({ "AGE": 20 })), "lacks the column \"city\"");
    }
}

#[test]
fn a_bad_row_is_refused_by_its_column() {
    let scorer = of_towns();
    let refused = |row, words| assert_refused(margin(&scorer, row), words);
    refused(
        json!({ "age": "old", "city": "Oslo" }),
        "\"age\": cannot read \"old\": expected a number",
    );
    refused(json!({ "age": 4, "city": 1 }), "\"city\": cannot read 1: expected the name");
    refused(json!({ "age": [4], "city": "Oslo" }), "\"age\" must hold one number");
    refused(json!({ "age": 1e300, "city": "Oslo" }), "\"age\": the value is infinite");
    refused(json!([4, "Oslo"]), "a struct or a map");
    let twice = [("age", Cell::from(1)), ("city", "Oslo".into()), ("age", 2.into())];
    assert_refused(scorer.predict_pairs(&twice, &mut [0.0_f32]), "\"age\" twice");
    assert_refused(of_towns().predict_pairs(&twice, &mut [0.0_f32]), "\"age\" twice");
    assert_refused(scorer.predict_pairs(&twice[..2], &mut [0.0_f32; 2]), "shape [1, 1]");
}

#[test]
fn a_date_is_read_from_its_text_however_that_is_written_out() {
    struct Day(u8);
    impl Serialize for Day {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_str(&format_args!("2024-02-{:02}", self.0))
        }
    }
    let parts = stump(Kind::Timestamp { origin: 19_762 }, Rule::Below(0.5), Side::Left);
    let scorer = Model::new(parts).unwrap().row_scorer();
    let on = |day| margin(&scorer, std::collections::HashMap::from([('x', Day(day))])).unwrap();
    assert_eq!([on(9), on(10)], [-1.0, 1.0]);
    assert_eq!(margin(&scorer, json!({ "x": "2024-02-09T13:00:00Z" })).unwrap(), 1.0);
}

#[test]
fn the_offset_is_one_of_the_names() {
    let mut parts = below_three();
    parts.intercepts = vec![100.0];
    parts.columns.offset = Some("exposure".into());
    let scorer = Model::new(parts.clone()).unwrap().row_scorer();
    assert_eq!(margin(&scorer, json!({ "x": 5, "exposure": 20 })).unwrap(), 21.0);
    assert_refused(margin(&scorer, json!({ "x": 5 })), "lacks the column \"exposure\"");
    assert_refused(margin(&scorer, json!({ "x": 5, "exposure": null })), "offset");
    parts.adds_intercept_to_offset = true;
    let scorer = Model::new(parts).unwrap().row_scorer();
    assert_eq!(margin(&scorer, json!({ "x": true, "exposure": "20" })).unwrap(), 119.0);
}

#[test]
fn threads_share_a_scorer_and_an_xgboost_model_keeps_its_rule_for_unseen_names() {
    let mut parts = stump(levels(&["a", "b"]), one_of(&[1]), Side::Right);
    parts.origin = Origin::Xgboost;
    let scorer = &Model::new(parts).unwrap().row_scorer();
    let margins = std::thread::scope(|scope| {
        let start = |x| scope.spawn(move || margin(scorer, json!({ "x": x })).unwrap());
        [Some("b"), Some("ab"), None].map(start).map(|thread| thread.join().unwrap())
    });
    assert_eq!(margins, [1.0, -1.0, 1.0]);
}
