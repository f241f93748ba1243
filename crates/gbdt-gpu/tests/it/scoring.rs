//! Batch scoring gives the CPU's bits.

use boskage_gbdt_core::model::{ModelParts, Node, Origin, Rule, Scorer, Side, Split, Tree};
use boskage_gbdt_core::{Absent, Dataset, Features, Model, ModelError, Objective};
use boskage_tensor_core::{Field, Kind, Schema};
use ndarray::{Array2, s};

use crate::common::*;

#[track_caller]
fn assert_same<'a>(scorer: Scorer<'_>, rows: impl Into<Features<'a>>) {
    let (rows, gpu) = (rows.into(), scorer.on(&*GPU));
    let bits = |scores: Result<Array2<f32>, _>| scores.unwrap().mapv(f32::to_bits);
    assert_eq!(bits(gpu.margins(rows)), bits(scorer.margins(rows)));
    assert_eq!(bits(gpu.predict(rows)), bits(scorer.predict(rows)));
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_trained_model_with_every_option_and_form_of_rows() {
    let mut x = values(2003, 7, 0.2);
    let y = classes(&x, 3);
    x.column_mut(1).mapv_inplace(|unit| (unit * 70.0).floor());
    for (absent, strategy) in [
        (Absent::Zero, "one_output_per_tree"),
        (Absent::Missing, "one_output_per_tree"),
        (Absent::Zero, "multi_output_tree"),
    ] {
        let rows = Dataset::new(x.slice(s![..300, ..]), &y[..300]).categorical(&[1]).absent(absent);
        let model =
            fit(&format!("objective=multi:softprob multi_strategy={strategy}"), &rows, 4).model;
        assert_same(model.scorer(), &x);
        assert_same(model.scorer(), x.slice(s![..0, ..]));
        assert_same(model.scorer(), x.t().as_standard_layout().t());
        assert_same(model.scorer(), &sparse(x.view()));
        assert_same(model.scorer(), &sparse(x.slice(s![.., ..3])));
        assert_same(model.scorer().rounds(1..3), &x);
        assert_same(model.scorer().rounds(2..2), &x);
        assert_same(model.scorer().base_margins(values(2003, 3, 0.0).view()), &x);

        let infinite = model.scorer().on(&*GPU).predict(&[[f32::INFINITY; 7]][..]);
        assert!(matches!(infinite, Err(ModelError::Infinite { row: 0, .. })));
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn values_at_the_edges_of_each_rule() {
    let stump = |(index, (feature, rule)): (usize, (u32, Rule))| {
        let missing = [Side::Left, Side::Right][index % 2];
        let split = Some(Split { feature, rule, missing, left: 2, right: 1, gain: 1.0 });
        let leaf = |value| Node { split: None, value, cover: 1.0 };
        Tree::new(0, vec![Node { split, ..leaf(0.0) }, leaf((1 << index) as f32), leaf(0.0)])
    };
    let set = || Rule::OneOf([0, 3, 31, 64, 16_000_000].into_iter().collect());
    let mut rules = vec![(1, set()), (1, set()), (1, Rule::Below(3.2))];
    rules.extend(
        [0.0, -0.0, 1e-40, 3.0, f32::INFINITY, f32::NEG_INFINITY].map(|it| (0, Rule::Below(it))),
    );
    let fields = [("number", Kind::Number), ("code", Kind::Code)];
    let schema = Schema::new(fields.map(|(name, kind)| Field::new(name, kind)).to_vec());
    let mut parts = ModelParts::new(schema, Objective::SquaredError, vec![0.5]);
    parts.rounds = rules.into_iter().enumerate().map(|rule| vec![stump(rule)]).collect();

    let edges =
        [0.0, 1e-40, 1e-35, 1e-30, 0.5, 3.0, 3.5, 31.0, 32.0, 64.0, 16e6, 5e9, f32::MAX, f32::NAN];
    let x: Vec<[f32; 2]> = edges.into_iter().flat_map(|value| [[value; 2], [-value; 2]]).collect();
    assert_same(Model::new(parts.clone()).unwrap().scorer(), &x[..]);
    (parts.origin, parts.zero_is_missing) = (Origin::Lightgbm, vec![0]);
    assert_same(Model::new(parts).unwrap().scorer(), &x[..]);
}
