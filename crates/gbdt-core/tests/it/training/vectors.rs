//! Small trees whose every number is known from XGBoost or by hand.

use boskage_gbdt_core::Dataset;
use boskage_gbdt_core::model::{Rule, Side, Tree};

use crate::common::train;

fn stump(settings: &str, x: &[[f32; 1]], y: &[f32]) -> Tree {
    let settings = format!("base_score=0 eta=0.5 max_depth=1 {settings}");
    train(&settings, &Dataset::new(x, y), 1).trees().next().unwrap().clone()
}

#[test]
fn the_four_row_stump_has_xgboosts_numbers() {
    for (settings, gain, right) in [
        ("", 8.533_334, 1.333_333_4),
        ("gamma=8.5", 8.533_334, 1.333_333_4),
        ("min_child_weight=2", 8.533_334, 1.333_333_4),
        ("alpha=1", 6.533_334, 1.166_666_6),
        // XGBoost drops alpha from the gain here and reports 8.4; a limit that never binds changes nothing.
        ("alpha=1 max_delta_step=100", 6.533_334, 1.166_666_6),
        ("max_delta_step=1", 2.0, 0.5),
        ("max_delta_step=1 gamma=2", 2.0, 0.5),
    ] {
        let tree = stump(settings, &[[1.0], [2.0], [3.0], [4.0]], &[0.0, 0.0, 4.0, 4.0]);
        let split = tree.nodes[0].split.as_ref().expect(settings);
        assert_eq!((&split.rule, split.missing), (&Rule::Below(3.0), Side::Right), "{settings}");
        assert!((split.gain - gain).abs() < 2e-6, "{settings}: {}", split.gain);
        assert_eq!([tree.nodes[1].value, tree.nodes[2].value], [0.0, right], "{settings}");
        assert_eq!(tree.nodes.iter().map(|node| node.cover).collect::<Vec<_>>(), [4.0, 2.0, 2.0]);
    }
}

#[test]
fn a_refused_split_leaves_one_leaf() {
    for (settings, value) in [
        ("gamma=8.6", 0.8),
        ("min_child_weight=2.1", 0.8),
        ("min_child_weight=5", 0.0),
        ("max_leaves=1", 0.8),
    ] {
        let tree = stump(settings, &[[1.0], [2.0], [3.0], [4.0]], &[0.0, 0.0, 4.0, 4.0]);
        assert_eq!((tree.nodes.len(), tree.nodes[0].value), (1, value), "{settings}");
    }
}

#[test]
fn missing_values_go_to_the_side_they_resemble() {
    let x = [[1.0], [2.0], [3.0], [4.0], [f32::NAN]];
    for (label, side) in [(0.0, Side::Left), (4.0, Side::Right)] {
        let split = stump("", &x, &[0.0, 0.0, 4.0, 4.0, label]).nodes.remove(0).split.unwrap();
        assert_eq!((split.rule, split.missing), (Rule::Below(3.0), side));
    }
    let split = stump("", &x, &[0.0, 0.0, 0.0, 0.0, 9.0]).nodes.remove(0).split.unwrap();
    let sides = [f32::NAN, f32::MIN, 1.0, 1e30].map(|value| split.side(value));
    assert_eq!(sides, [Side::Left, Side::Right, Side::Right, Side::Right]);
}

#[test]
fn equal_gains_go_to_the_lower_feature() {
    let x = [[7.0, 1.0, 1.0], [7.0, 2.0, 2.0]];
    let model = train("", &Dataset::new(&x[..], &[0.0, 5.0]), 1);
    assert_eq!(model.trees().next().unwrap().splits().next().unwrap().feature, 1);
}

#[test]
fn three_categories_are_split_one_hot_and_four_by_partition() {
    let set_size = |x: &[[f32; 1]], y: &[f32]| {
        let model = train("max_depth=1 lambda=0", &Dataset::new(x, y).categorical(&[0]), 1);
        match &model.trees().next().unwrap().splits().next().unwrap().rule {
            Rule::OneOf(set) => set.len(),
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(set_size(&[[0.0], [1.0], [2.0]], &[0.0, 9.0, 0.0]), 1);
    assert_eq!(set_size(&[[0.0], [1.0], [2.0], [3.0]], &[0.0, 9.0, 0.0, 9.0]), 2);
}

#[test]
fn the_intercept_is_the_best_constant() {
    let x = [[0.0]; 4];
    let rows = Dataset::new(&x[..], &[0.0, 0.0, 1.0, 1.0]).weights(&[1.0, 2.0, 0.5, 0.5]);
    for (settings, expected) in [
        ("", &[0.25][..]),
        ("objective=binary:logistic", &[0.25]),
        ("objective=binary:logistic scale_pos_weight=3", &[0.5]),
        ("objective=binary:logistic base_score=0.9", &[0.9]),
        ("objective=count:poisson", &[0.25]),
        ("objective=multi:softprob", &[0.75, 0.25]),
    ] {
        let predicted = train(settings, &rows, 0).predict(&x[..1]).unwrap();
        assert_eq!(predicted.len(), expected.len());
        assert!(
            predicted.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5),
            "{settings}: {predicted}"
        );
    }
}
