//! The rounds, the rate and the size of trees follow the data, unless they are given.

use boskage_gbdt_core::Model;
use boskage_gbdt_core::task::{Plan, Valid};
use boskage_tensor_core::Table;

use super::{Draws, train};
use crate::common::{low_effort, ours, rounds, table_of, task, xgboost};

fn table(rows: usize, label: impl Fn([f32; 4]) -> f32) -> Table {
    let draws = Draws { seed: 0, rows };
    let [a, b, c, noise] = [0, 1, 2, 3].map(|stream| draws.noise(stream));
    let y = draws.each(|row| label([a[row], b[row], c[row], noise[row]]));
    table_of([("a", a), ("b", b), ("c", c), ("y", y)])
}

fn most_leaves(model: &Model) -> usize {
    model.trees().map(|tree| tree.nodes.len().div_ceil(2)).max().unwrap()
}

#[test]
fn a_noisy_sum_gets_small_trees_and_a_clean_product_large_ones() {
    let sum = train(&table(3000, |[a, b, _, noise]| a + b + 2.0 * noise), "");
    let product = train(&table(3000, |[a, b, c, _]| (5.0 * a * b * c).sin()), "");
    assert_eq!((sum.choices.max_leaves, most_leaves(&sum.model)), (3, 3));
    assert!(product.choices.max_leaves >= 40, "{:?}", product.choices);
    assert!(product.model.rounds() > 2 * sum.model.rounds());
    assert!(sum.choices.learning_rate < 0.1 && sum.rows == 3000);
}

#[test]
fn a_small_table_is_validated_in_folds_and_a_larger_one_on_a_fifth() {
    for (rows, expected) in [(200, (200, 5)), (3000, (1200, 2)), (6000, (1200, 1))] {
        let trained = train(&table(rows, |[a, .., noise]| a + noise), "max_leaves=4");
        let validation = trained.validation.unwrap();
        assert_eq!((validation.rows, validation.folds), expected);
        assert!(validation.retrained && validation.scores["rmse"] < validation.baseline["rmse"]);
    }
}

#[test]
fn whatever_is_given_wins() {
    let table = table(500, |[a, b, _, noise]| a * b + noise / 10.0);
    let given = train(&table, "eta=0.5 max_leaves=3");
    assert_eq!((given.choices.learning_rate, most_leaves(&given.model)), (0.5, 3));
    let by_depth = train(&table, "max_depth=2");
    assert_eq!((by_depth.choices.max_leaves, most_leaves(&by_depth.model)), (0, 4));

    // One setting of each group brings back XGBoost's values for the rest of it.
    let settings = "eta=0.3 min_child_weight=1 max_depth=6 subsample=1 colsample_bytree=1 \
                    unseen_with_bulk=false";
    let [ours, theirs] = [ours(settings), xgboost("")];
    let model = |params| task(&table).train(params, &rounds(5)).unwrap().model;
    assert_eq!(model(&ours).parts().rounds, model(&theirs).parts().rounds);
}

#[test]
fn with_evaluation_data_the_scored_model_is_the_one_returned() {
    let table = table(1500, |[a, b, _, noise]| a * b + noise);
    let [rows, held_out] =
        [0..1000, 1000..1500].map(|rows| task(&table).take(&Vec::from_iter(rows)).unwrap());
    for early_stopping in [None, Some(7)] {
        let plan = Plan { valid: Some(Valid::Rows(&held_out)), early_stopping, ..low_effort() };
        let trained = rows.train(&ours(""), &plan).unwrap();
        let validation = trained.validation.unwrap();
        assert_eq!(validation.scores, held_out.evaluate(&trained.model, &[]).unwrap());
        assert_eq!(
            validation.history[0].values.len(),
            trained.model.rounds()
                + early_stopping.unwrap_or((5.0 / trained.choices.learning_rate).round() as usize)
        );
    }
}

#[test]
fn a_rare_class_is_judged_in_all_folds_however_many_the_rows() {
    let rare = table(8000, |[a, .., noise]| f32::from(a + noise > 1.8));
    assert_eq!(train(&rare, "max_leaves=2").validation.unwrap().folds, 5);
}
