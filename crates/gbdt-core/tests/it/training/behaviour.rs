//! What each option does, seen from outside.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use boskage_gbdt_core::device::conformance::{Sample, Shape, uniform};
use boskage_gbdt_core::model::Tree;
use boskage_gbdt_core::{Dataset, Model, Trainer};
use boskage_tensor_core::Table;
use boskage_tensor_core::random::Key;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::common::{table_of, train, xgboost};

fn rmse(model: &Model, x: ArrayView2<'_, f32>, y: &Array1<f32>) -> f64 {
    let errors = &model.predict(x).unwrap().column(0) - y;
    errors.mapv(|error| f64::from(error).powi(2)).mean().unwrap().sqrt()
}

fn smooth(rows: usize, seed: u64) -> (Array2<f32>, Array1<f32>) {
    let x = uniform((rows, 4), -1.0, 1.0, Key::new(seed));
    let y = x.map_axis(Axis(1), |row| 2.0 * row[0] * row[1] + (3.0 * row[2]).sin());
    (x, y)
}

/// The features of each path from the root to a leaf.
fn paths(tree: &Tree, node: usize) -> Vec<Vec<u32>> {
    let Some(split) = &tree.nodes[node].split else { return vec![Vec::new()] };
    let below = [split.left, split.right].into_iter().flat_map(|child| paths(tree, child as usize));
    below.map(|path| [vec![split.feature], path].concat()).collect()
}

#[test]
fn one_huge_label_or_weight_does_not_blunt_the_other_rows() {
    let (mut x, y) = smooth(20_000, 0);
    // The flag lets the first split set row 0 apart, so any harm to the others is from rounding.
    x.column_mut(3).fill(0.0);
    x[[0, 3]] = 1.0;
    let (others, other_labels) = (x.slice(s![1.., ..]), y.slice(s![1..]).to_owned());
    let clean = rmse(
        &train("base_score=0", &Dataset::new(others, &other_labels), 30),
        others,
        &other_labels,
    );

    let (mut labels, mut weights) = (y.clone(), vec![1.0; y.len()]);
    (labels[0], weights[0]) = (1e7, 1e7);
    for rows in [Dataset::new(&x, &labels), Dataset::new(&x, &y).weights(&weights)] {
        let found = rmse(&train("base_score=0 max_depth=7", &rows, 30), others, &other_labels);
        assert!(found < 1.05 * clean, "{found} against {clean}");
    }
}

#[test]
fn the_unit_of_the_labels_does_not_matter() {
    let (x, y) = smooth(2_000, 1);
    let loss = |unit: f32| {
        let y = &y * unit;
        rmse(&train("", &Dataset::new(&x, &y), 20), x.view(), &y) / f64::from(unit)
    };
    for unit in [1e-12, 1e-5, 1e9] {
        assert!((loss(unit) / loss(1.0) - 1.0).abs() < 0.05, "{unit}");
    }
}

#[test]
fn a_weight_of_two_is_a_row_given_twice() {
    let (x, y) = smooth(200, 2);
    let rows = Dataset::new(&x, &y);
    let twice = rows.take(&(0..200).chain(0..50).collect::<Vec<_>>()).unwrap();
    let weights: Vec<f32> = (0..200).map(|row| if row < 50 { 2.0 } else { 1.0 }).collect();
    let [a, b] = [twice, rows.weights(weights)]
        .map(|rows| train("max_depth=3", &rows, 5).predict(&x).unwrap());
    assert!((a - b).iter().all(|gap| gap.abs() < 1e-4));
}

#[test]
fn trees_obey_both_limits_under_both_policies() {
    let (x, y) = smooth(3_000, 3);
    let shape = |settings: &str| {
        let paths = paths(train(settings, &Dataset::new(&x, &y), 1).trees().next().unwrap(), 0);
        (paths.len(), paths.iter().map(Vec::len).max().unwrap())
    };
    assert_eq!(shape("max_depth=3"), (8, 3));
    assert_eq!(shape("max_depth=0 max_leaves=9"), (9, 4));
    assert_eq!(shape("grow_policy=lossguide max_depth=3 max_leaves=100"), (8, 3));
    let (leaves, depth) = shape("grow_policy=lossguide max_depth=0 max_leaves=32");
    assert!(leaves == 32 && depth > 5);
    assert!(shape("max_depth=0 lambda=0").0 > 2_000);
}

#[test]
fn a_loss_guided_tree_begins_with_every_smaller_one() {
    let (x, y) = smooth(3_000, 4);
    let gains = |leaves: usize| {
        let settings =
            format!("grow_policy=lossguide max_depth=0 max_leaves={leaves} colsample_bynode=0.8");
        let model = train(&settings, &Dataset::new(&x, &y), 1);
        let mut splits: Vec<_> =
            model.trees().flat_map(Tree::splits).map(|s| (s.left, s.gain)).collect();
        splits.sort_by_key(|&(left, _)| left);
        splits
    };
    let largest = gains(90);
    [2, 3, 10, 41].into_iter().for_each(|leaves| assert_eq!(gains(leaves), largest[..leaves - 1]));
}

#[test]
fn sampling_takes_effect_and_follows_the_seed() {
    let sample = Sample::new(Shape::Tall, 0);
    let first_tree =
        |settings| train(settings, &sample.dataset(), 1).trees().next().unwrap().clone();
    let half = first_tree("subsample=0.5");
    assert!((half.nodes[0].cover / 20_640.0 - 0.5).abs() < 0.02);
    assert_ne!(half, first_tree("subsample=0.5 seed=1"));
    let reweighted = first_tree("subsample=0.2 sampling_method=gradient_based");
    assert!((reweighted.nodes[0].cover / 20_640.0 - 1.0).abs() < 0.1);
    assert_ne!(reweighted, first_tree(""));

    let used =
        |settings| first_tree(settings).splits().map(|s| s.feature).collect::<BTreeSet<_>>().len();
    assert_eq!((used("colsample_bytree=0.25"), used("colsample_bytree=0")), (2, 1));
    let by_level = paths(&first_tree("colsample_bylevel=0.1 max_depth=3 lambda=0"), 0);
    assert!(by_level.iter().all(|path| *path == by_level[0]));
    assert!(used("colsample_bynode=0.1") > 6);
}

#[test]
fn constraints_hold_by_position_and_by_name() {
    let (x, y) = smooth(3_000, 5);
    let model = train("monotone_constraints=(0,0,1)", &Dataset::new(&x, &y), 20);
    for row in x.rows().into_iter().take(20) {
        let mut sweep = row.broadcast((50, 4)).unwrap().to_owned();
        sweep.column_mut(2).assign(&Array1::from_shape_fn(50, |step| step as f32 / 25.0 - 1.0));
        let predicted = model.predict(&sweep).unwrap();
        assert!(predicted.iter().is_sorted() && predicted[[49, 0]] > predicted[[0, 0]] + 0.5);
    }

    let [a, b, c] = [0, 1, 2].map(|at| x.column(at).to_vec());
    let rows = Dataset::from_table(table_of([("a", a), ("b", b), ("c", c)]), &y);
    let model = train("interaction_constraints=[[a,b]]", &rows, 20);
    let paths: Vec<_> = model.trees().flat_map(|tree| paths(tree, 0)).collect();
    assert!(paths.iter().all(|path| path.iter().all(|&f| f == 2) || !path.contains(&2)));
    assert!(paths.iter().any(|path| path.contains(&0) && path.contains(&1)));
}

#[test]
fn the_history_is_the_loss_of_the_saved_model() {
    let (train_rows, valid) = (Sample::new(Shape::Mixed, 0), Sample::new(Shape::Mixed, 1));
    let (rows, watched) = (train_rows.dataset(), valid.dataset());
    let params = xgboost("eval_metric=mae,rmse subsample=0.8");
    let fit = Trainer::new(&params).watch("valid", &watched).fit(&rows, 8).unwrap();
    let model = Model::from_bytes(&fit.model.to_bytes()).unwrap();
    let expected = rmse(&model, valid.features.view(), &valid.labels.column(0).to_owned());
    assert_eq!((&*fit.history[1].set, &*fit.history[1].metric), ("valid", "rmse"));
    assert!((fit.history[1].values[7] - expected).abs() < 1e-6);
}

#[test]
fn early_stopping_keeps_the_best_round_only() {
    let ((x, y), (valid_x, valid_y)) = (smooth(300, 6), smooth(300, 7));
    let noisy = y + uniform((300, 1), -2.0, 2.0, Key::new(8)).column(0);
    let (rows, valid) = (Dataset::new(&x, &noisy), Dataset::new(&valid_x, &valid_y));
    let params = xgboost("");
    let fit =
        Trainer::new(&params).watch("valid", &valid).early_stopping(5).fit(&rows, 200).unwrap();
    let (best, losses) = (fit.best_round.unwrap(), &fit.history[0].values);
    assert_eq!(losses.len(), best + 6);
    assert!(losses.iter().all(|loss| *loss >= losses[best]));
    assert!(fit.model.to_bytes() == train("", &rows, best + 1).to_bytes());
}

#[test]
fn a_callback_sees_every_round_and_can_stop() {
    let (x, y) = smooth(100, 9);
    let (rows, params, mut seen) = (Dataset::new(&x, &y), xgboost(""), Vec::new());
    let trainer = Trainer::new(&params).watch("train", &rows).on_round(|round| {
        seen.push((round.index, round.history[0].values.len()));
        if round.index == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert_eq!({ trainer }.fit(&rows, 10).unwrap().model.rounds(), 3);
    assert_eq!(seen, [(0, 1), (1, 2), (2, 3)]);
}

#[test]
fn an_unseen_category_scores_as_a_missing_one() {
    let cities = [Some("b"), Some("d"), None, Some("f")];
    let table = Table::builder().categories("city", cities.repeat(10)).build().unwrap();
    let labels = [1.0, 5.0, 5.0, 9.0].repeat(10);
    let model = train("", &Dataset::new(&table, &labels), 30);
    let new = Table::builder().categories("city", [Some("a"), None, Some("f")]).build().unwrap();
    let predicted = model.predict(&new).unwrap();
    assert_eq!(predicted[[0, 0]], predicted[[1, 0]]);
    assert!((predicted[[0, 0]] - 5.0).abs() < 0.01 && (predicted[[2, 0]] - 9.0).abs() < 0.01);

    let codes = [[1.0], [3.0], [f32::NAN], [5.0]].repeat(10);
    let model = train("", &Dataset::new(&codes[..], &labels).categorical(&[0]), 30);
    let predicted = model.predict(&[[f32::NAN], [0.0], [4.0], [99.0]][..]).unwrap();
    assert!(predicted.iter().all(|value| *value == predicted[[0, 0]]));
}

#[test]
fn base_margins_replace_the_intercept() {
    let (x, y) = smooth(500, 10);
    let model = train("", &Dataset::new(&x, &y).base_margins(&y), 3);
    assert!(model.trees().all(|tree| tree.nodes.len() == 1 && tree.nodes[0].value == 0.0));
}
