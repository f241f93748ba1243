//! Under our defaults, every loss learns whatever the unit of its labels.

use boskage_gbdt_core::device::conformance::{uniform, with_settings};
use boskage_gbdt_core::task::{Roles, Task};
use boskage_gbdt_core::{Dataset, Objective, Params, Table, Trainer};
use boskage_tensor_core::random::Key;
use ndarray::Array2;

use crate::common::{low_effort, ours, rounds};

/// The mean of `|ln(prediction / truth)|` on new rows, where the truth is `unit * e^(width * x)`.
fn log_error(objective: &str, unit: f32, width: f32) -> f32 {
    let [x, new] = [0, 1].map(|seed| uniform((500, 2), -1.0, 1.0, Key::new(seed)));
    let truth = |x: &Array2<f32>| x.column(0).mapv(|x| unit * (width * x).exp());
    let columns = if objective == "survival:aft" { 2 } else { 1 };
    let labels = truth(&x);
    let labels = Array2::from_shape_fn((x.nrows(), columns), |(row, _)| labels[row]);
    let params = ours(&format!("objective={objective}"));
    let fit = Trainer::new(&params).fit(&Dataset::new(&x, &labels), 300).unwrap();
    let ratios = &fit.model.predict(&new).unwrap().column(0) / &truth(&new);
    ratios.mapv(|ratio| ratio.ln().abs()).mean().unwrap()
}

#[test]
fn the_unit_of_the_labels_does_not_matter() {
    for objective in [
        "reg:squarederror",
        "reg:squaredlogerror",
        "reg:pseudohubererror",
        "reg:absoluteerror",
        "reg:quantileerror quantile_alpha=0.8",
        "count:poisson",
        "reg:gamma",
        "reg:tweedie",
        "survival:aft",
    ] {
        for unit in [1e-12, 1e12] {
            // A constant has an error of 0.5.
            let error = log_error(objective, unit, 1.0);
            assert!(error < 0.06, "{error} for {objective} in units of {unit}");
        }
    }
    assert!(log_error("reg:logistic", 1e-8, 1.0) < 0.06);
}

#[test]
fn labels_may_span_orders_of_magnitude() {
    // From 25 to 4 million. A constant has an error of 3.
    for objective in ["reg:gamma", "reg:tweedie tweedie_variance_power=1.95"] {
        let error = log_error(objective, 1e4, 6.0);
        assert!(error < 0.2, "{error} for {objective}");
    }
    // From 500 to 200,000.
    assert!(log_error("reg:squaredlogerror", 1e4, 3.0) < 0.15);
}

#[test]
fn a_squared_log_margin_comes_back_from_below_minus_one() {
    let (x, y) = ([[0.0], [1.0]], [50.0, 5000.0]);
    let params = ours("objective=reg:squaredlogerror base_score=-900");
    let fit = Trainer::new(&params).fit(&Dataset::new(&x[..], y), 400).unwrap();
    let found = fit.model.predict(&x[..]).unwrap();
    assert!(found.iter().zip(y).all(|(found, y)| (found / y - 1.0).abs() < 0.01), "{found}");
}

#[test]
fn a_task_takes_the_huber_slope_from_the_labels_unless_it_is_given() {
    let x = Vec::from_iter((0..200).map(|row| row as f32));
    let y = Vec::from_iter(x.iter().map(|x| 1200.0 * x));
    let table = Table::builder().numbers("x", x).numbers("y", y).build().unwrap();
    let plan = rounds(2);
    for (start, settings, slope) in [
        (Params::builder(), "", 30_000.0),
        (Params::builder(), "huber_slope=1", 1.0),
        (Params::xgboost(), "", 1.0),
    ] {
        let settings = format!("objective=reg:pseudohubererror {settings}");
        let params = with_settings(start, &settings).build().unwrap();
        let task = Task::new(&table, &Roles::label("y"), params.objective()).unwrap();
        let trained = task.train(&params, &plan).unwrap();
        let folds = task.cross_validate(&params, &plan, 3).unwrap().folds;
        for model in folds.iter().map(|fold| &fold.model).chain([&trained.model]) {
            assert_eq!(*model.objective(), Objective::PseudoHuber { slope }, "{settings}");
        }
    }
}

#[test]
fn a_task_learns_tiny_tweedie_amounts_among_zeros() {
    let x = Vec::from_iter((0..600).map(|row| (row % 100) as f32 / 100.0));
    let truth = Vec::from_iter(x.iter().map(|x| 1e-8 * (2.0 * x).exp()));
    let y = truth.iter().enumerate().map(|(row, mean)| if row < 300 { 0.0 } else { 2.0 * mean });
    let table = Table::builder().numbers("x", x).numbers("y", y).build().unwrap();
    let params = ours("objective=reg:tweedie");
    let task = Task::new(&table, &Roles::label("y"), params.objective()).unwrap();
    let found = task.train(&params, &low_effort()).unwrap().model.predict(&table).unwrap();
    let error: f32 = found.iter().zip(truth).map(|(found, truth)| (found / truth).ln().abs()).sum();
    // A constant has an error of 0.5.
    assert!(error / 600.0 < 0.3, "{error}");
}
