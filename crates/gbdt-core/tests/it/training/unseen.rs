//! Under our defaults, a value that training never saw is scored with the bulk of the rows.

use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::{Dataset, Fit, Model, Trainer};
use boskage_tensor_core::random::Key;
use ndarray::{Array2, array};

use crate::common::ours;

const ROWS: usize = 1500;
const ROUNDS: usize = 300;
const NAN: f32 = f32::NAN;

fn draw(stream: u64, row: usize) -> f32 {
    Key::new(stream).unit(row as u64) as f32
}

/// A number below 1, and one of eight categories.
fn features() -> Array2<f32> {
    Array2::from_shape_fn((ROWS, 2), |(row, column)| match column {
        0 => draw(0, row),
        _ => (8.0 * draw(1, row)).floor(),
    })
}

fn labels(x: &Array2<f32>, label: impl Fn(f32, f32, f32) -> f32) -> Vec<f32> {
    (0..ROWS).map(|row| label(x[[row, 0]], x[[row, 1]], draw(2, row))).collect()
}

fn fit(settings: &str, rows: &Dataset<'_>, watched: &Dataset<'_>) -> Fit {
    let params = ours(settings);
    Trainer::new(&params).watch("new", watched).fit(rows, ROUNDS).unwrap()
}

fn predict(settings: &str, x: &Array2<f32>, y: &[f32], row: [f32; 2]) -> f32 {
    let rows = Dataset::new(x, y).categorical(&[1]);
    fit(settings, &rows, &rows).model.predict(&[row][..]).unwrap()[[0, 0]]
}

#[test]
fn a_gap_or_a_new_category_is_not_taken_for_the_extreme_rows() {
    let x = features();
    for extreme in [400.0, -400.0] {
        for tail in [0.0..0.04, 0.48..0.52, 0.96..1.0] {
            let y = labels(&x, |x, _, noise| if tail.contains(&x) { extreme } else { x + noise });
            let found = predict("", &x, &y, [NAN, 3.0]);
            // No further from the bulk than the mean is.
            assert!((found - 1.0).abs() < 16.0, "{found} beside {extreme} at {tail:?}");
        }
        let y = labels(&x, |_, town, noise| if town == 5.0 { extreme } else { town + noise });
        for (settings, town) in [("", NAN), ("", 99.0), ("max_cat_to_onehot=9", 99.0)] {
            let found = predict(settings, &x, &y, [0.5, town]);
            assert!((found - 4.0).abs() < 10.0, "{found} beside {extreme} with {settings:?}");
        }
    }
}

#[test]
fn a_few_rows_that_hold_most_events_do_not_draw_a_gap_to_them() {
    let x = features();
    let y = labels(&x, |x, _, noise| f32::from(noise < if x > 0.95 { 0.6 } else { 0.005 }));
    let mean = y.iter().sum::<f32>() / ROWS as f32;
    for objective in ["objective=binary:logistic", "objective=count:poisson"] {
        let found = predict(objective, &x, &y, [NAN, 3.0]);
        assert!(found < 2.0 * mean, "{found} with {objective}");
    }
}

#[test]
fn gaps_that_training_saw_keep_what_was_learnt_of_them() {
    let mut x = features();
    x.column_mut(0).iter_mut().step_by(20).for_each(|value| *value = NAN);
    x.column_mut(1).iter_mut().skip(1).step_by(20).for_each(|value| *value = NAN);
    let y = labels(&x, |x, town, _| 50.0 * f32::from(x.is_nan()) - 70.0 * f32::from(town.is_nan()));
    assert!((predict("", &x, &y, [NAN, 3.0]) - 50.0).abs() < 1.0);
    assert!((predict("", &x, &y, [0.5, NAN]) + 70.0).abs() < 1.0);
}

#[test]
fn watched_rows_and_exports_go_the_way_that_the_model_does() {
    let x = features();
    let y = labels(&x, |x, town, noise| (9.0 * x).sin() * town + noise);
    let rows = Dataset::new(&x, &y).categorical(&[1]);
    for new in [array![[NAN, 2.0]], array![[0.3, NAN]], array![[0.7, 50.0]]] {
        let watched = Dataset::new(&new, [0.0]).categorical(&[1]);
        let Fit { model, history, .. } = fit("", &rows, &watched);
        let predicted = model.predict(&new).unwrap()[[0, 0]];
        let error = *history[0].values.last().unwrap() as f32;
        assert!((error - predicted.abs()).abs() < 1e-4, "{error} and {predicted} for {new}");

        let exported = Model::from_bytes(&model.export(Format::XgboostJson).unwrap()).unwrap();
        assert!((exported.predict(&new).unwrap()[[0, 0]] - predicted).abs() < 1e-4);
    }
}
