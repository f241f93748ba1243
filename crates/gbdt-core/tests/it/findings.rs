//! Samples, the constant baseline, and features that give the label away.

use boskage_gbdt_core::task::{Input, Roles, Scores, Task};
use boskage_gbdt_core::{Model, Objective, RankGain, Streamed};
use boskage_metrics::{NamedMetric, Solo};
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Table, TableBuilder};

use crate::common::{rounds, task, xgboost};

const ROWS: usize = 2000;

fn noise(stream: u64) -> Vec<f32> {
    (0..ROWS as u64).map(|row| Key::new(stream).unit(row) as f32).collect()
}

fn each(values: &[f32], change: impl Fn(usize, f32) -> f32) -> Vec<f32> {
    values.iter().enumerate().map(|(row, &value)| change(row, value)).collect()
}

fn fitted(task: &Task<'_>) -> Model {
    task.train(&xgboost(""), &rounds(10)).unwrap().model
}

fn baseline(table: TableBuilder, roles: &Roles, objective: Option<Objective>) -> Scores {
    let table = table.numbers("x", noise(9)).build().unwrap();
    let task = Task::new(&table, roles, objective.as_ref()).unwrap();
    task.baseline(&task, &fitted(&task), &xgboost(""), &Solo).unwrap()
}

#[test]
fn the_baseline_is_the_best_constant() {
    let close = |found: f64, expected: f64| assert!((found - expected).abs() < 1e-4, "{found}");
    let labels = |cycle: &[f32]| {
        Table::builder().numbers("y", Vec::from_iter(cycle.iter().copied().cycle().take(ROWS)))
    };
    let (y, shares) = (Roles::label("y"), [1.0, 1.0, 1.0, 0.0]);
    close(baseline(labels(&[0.0, 1.0, 1.0, 6.0]), &y, None)["rmse"], 5.5f64.sqrt());
    close(baseline(labels(&[0.0, 1.0, 1.0, 6.0]), &y, Some(Objective::AbsoluteError))["mae"], 1.5);
    close(baseline(labels(&shares), &y, None)["logloss"], 0.562_335);
    close(baseline(labels(&shares), &y, Some(Objective::Hinge))["error"], 0.25);
    let softmax = Some(Objective::Softmax { classes: 0 });
    close(baseline(labels(&[0.0, 1.0, 2.0, 2.0]), &y, softmax)["mlogloss"], 1.5 * 2f64.ln());

    // The label is its offset and 100 more.
    let shifted = Table::builder().numbers("y", each(&noise(1), |_, offset| offset + 100.0));
    let roles = Roles { offset: Some("o".into()), ..y.clone() };
    close(baseline(shifted.numbers("o", noise(1)), &roles, None)["rmse"], 0.0);

    // Each query's first row is the relevant one, so the file's order would score 1.
    let queries = labels(&[1.0, 0.0]).numbers("q", each(&noise(1), |row, _| (row / 2) as f32));
    let roles = Roles { group: Some("q".into()), ..y };
    let chance = baseline(queries, &roles, Some(Objective::Rank(RankGain::Map))).0[0].1;
    assert!((chance - 0.75).abs() < 0.03, "{chance}");
}

fn leak(table: TableBuilder) -> Option<String> {
    let table = table.numbers("other", noise(9)).build().unwrap();
    let task = task(&table);
    task.leak(&fitted(&task)).unwrap().map(|leak| leak.feature)
}

#[test]
fn a_rows_copies_make_no_feature_a_leak() {
    let table = Table::builder().numbers("y", noise(1)).numbers("x", noise(2));
    let table = table.numbers("other", noise(3)).build().unwrap();
    let table = table.take(&Vec::from_iter((0..ROWS).map(|row| row / 4)));
    let task = task(&table);
    assert_eq!(task.leak(&fitted(&task)).unwrap(), None);
}

#[test]
fn a_trend_does_not_make_the_time_a_leak() {
    let days = each(&noise(1), |row, _| row as f32);
    let table = Table::builder().numbers("y", days.clone()).numbers("day", days);
    let table = table.numbers("other", noise(2)).build().unwrap();
    for (time, is_leak) in [(None, true), (Some("day".to_owned()), false)] {
        let task = Task::new(&table, &Roles { time, ..Roles::label("y") }, None).unwrap();
        assert_eq!(task.leak(&fitted(&task)).unwrap().is_some(), is_leak);
    }
}

#[test]
fn a_copied_or_derived_label_is_a_leak() {
    let (x, found) = (noise(1), Some("x".to_owned()));
    let of_x = |label: &dyn Fn(usize, f32) -> f32| {
        leak(Table::builder().numbers("y", each(&x, label)).numbers("x", x.clone()))
    };
    assert_eq!(of_x(&|_, x| x), found);
    assert_eq!(of_x(&|_, x| 1.0 / x), found, "a long tail");
    assert_eq!(of_x(&|_, x| f32::from(x > 0.97)), found, "a rare class");
    assert_eq!(of_x(&|row, x| f32::from((x > 0.5) != (row % 40 == 0))), found, "a few flips");

    let names = || x.iter().map(|x| ["a", "b", "c", "d"][(4.0 * x) as usize]);
    assert_eq!(leak(Table::builder().categories("y", names()).categories("x", names())), found);
    let known_only_after =
        each(&noise(2), |row, value| if x[row] > 0.5 { value } else { f32::NAN });
    let label = Table::builder().numbers("y", each(&x, |_, x| f32::from(x > 0.5)));
    assert_eq!(leak(label.numbers("x", known_only_after)), found);
}

#[test]
fn a_strong_feature_is_no_leak_unless_it_stands_alone() {
    let (size, blur, wobble) = (noise(1), noise(2), noise(3));
    let priced = |blurred: f32| {
        let price = each(&size, |row, size| size + blurred * blur[row]);
        Table::builder().numbers("y", price).numbers("size", size.clone())
    };
    assert_eq!(leak(priced(0.8)), None, "it explains 0.61");
    assert_eq!(leak(priced(0.4)), Some("size".to_owned()), "it explains 0.86");
    let length = each(&size, |row, size| size + 0.3 * wobble[row]);
    assert_eq!(leak(priced(0.4).numbers("length", length)), None);

    let ids = Vec::from_iter((0..ROWS).map(|row| format!("{row:04}")));
    let sorted = Table::builder().numbers("y", each(&size, |row, _| row as f32));
    assert_eq!(leak(sorted.categories("id", ids.iter().map(String::as_str))), None);
}

#[test]
fn a_sample_is_the_same_from_memory_and_from_a_stream() {
    let table = Table::builder().numbers("y", noise(1)).numbers("x", noise(2)).build().unwrap();
    let (streamed, roles) = (Streamed::new(table.clone()).unwrap(), Roles::label("y"));
    let [held, read] = [Input::from(&table), Input::streamed(&streamed, None)]
        .map(|input| Task::new(input, &roles, None).unwrap().sample(100, 7).unwrap());
    assert_eq!(held.feature(0), read.feature(0));
    assert_eq!(read.feature(0), Vec::from_iter((0..100).map(|row| noise(2)[held.input_row(row)])));
    assert!(held.input_row(99) >= ROWS - 20);
}

#[test]
fn a_sample_of_a_ranking_has_whole_queries() {
    let table = Table::builder().numbers("y", each(&noise(1), |_, y| y.round()));
    let table = table.numbers("q", each(&noise(1), |row, _| (row / 8) as f32));
    let table = table.numbers("x", noise(2)).build().unwrap();
    let roles = Roles { group: Some("q".into()), ..Roles::label("y") };
    let task = Task::new(&table, &roles, Some(&Objective::Rank(RankGain::Ndcg))).unwrap();
    assert_eq!(task.sample(100, 0).unwrap().dataset().targets().groups(), Some(&[8; 12][..]));
}

#[test]
fn scores_by_round_are_those_of_shorter_models() {
    let table = Table::builder().numbers("y", noise(1)).numbers("x", noise(2)).build().unwrap();
    let task = task(&table);
    let (model, params) = (fitted(&task), xgboost(""));
    let shorter = task.train(&params, &rounds(3)).unwrap().model;
    let rmse = |model| task.evaluate(model, &[NamedMetric::Rmse]).unwrap()["rmse"];
    let staged = task.scores_by_round(&model, &NamedMetric::Rmse, &[3, 10]).unwrap();
    assert_eq!(staged, [rmse(&shorter), rmse(&model)]);
}
