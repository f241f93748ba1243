//! A held-out score is one that new rows bear out.

use boskage_gbdt_core::task::{Input, Plan, Roles, Scheme, Task, Valid, Warning};
use boskage_gbdt_core::{Objective, Table};

use super::{Draws, effect, same_everywhere, train};
use crate::common::{low_effort, ours, rounds, task};

/// Claims are numbered in steps of 3, and filed in batches of 20 that share their label.
fn claims(draws: Draws) -> Table {
    let fraud = draws.each(|row| f32::from(effect(row as u64 / 20) > 0.4));
    let noise = draws.noise(0);
    let table = Table::builder().numbers("claim", (0..draws.rows).map(|row| 3 * row));
    let table = table.numbers("risk", draws.each(|row| fraud[row] + 2.0 * noise[row]));
    table.numbers("y", fraud).build().unwrap()
}

/// Every row is there three times, and nothing bears on the label.
fn tripled_noise(rows: usize) -> Table {
    let draws = Draws { seed: 0, rows };
    let table = Table::builder().numbers("a", draws.noise(0)).numbers("b", draws.noise(1));
    let table = table.numbers("y", draws.noise(2)).build().unwrap();
    table.take(&Vec::from_iter((0..3 * rows).map(|row| row % rows)))
}

#[test]
fn a_serial_number_neither_flatters_nor_stays() {
    // `risk` alone gives an AUC of 0.72.
    let table = claims(Draws { seed: 0, rows: 1500 });
    let trained = train(&table, "max_leaves=8");
    assert_eq!(trained.choices.ids, ["claim"]);
    assert!(trained.validation.unwrap().scores["auc"] < 0.78);

    let plan = Plan { valid: Some(Valid::Share(0.2)), ..rounds(60) };
    let validation = task(&table).train(&ours(""), &plan).unwrap().validation.unwrap();
    assert_eq!((validation.scheme, validation.rows), (Some(Scheme::BySerialNumber), 300));
    let at_random = task(&table).train(&ours(""), &Plan { scheme: Some(Scheme::Random), ..plan });
    let flattering = at_random.unwrap().validation.unwrap().scores["auc"];
    assert!(validation.scores["auc"] < flattering - 0.1, "{:?} {flattering}", validation.scores);
    assert!(task(&table).cross_validate(&ours(""), &rounds(60), 3).unwrap().mean()["auc"] < 0.8);
}

#[test]
fn a_counter_that_carries_a_trend_stays() {
    let draws = Draws { seed: 0, rows: 400 };
    let x = draws.noise(0);
    let y = draws.each(|row| row as f32 / 100.0 + x[row]);
    let table = Table::builder().numbers("step", 0..400).numbers("x", x).numbers("y", y);
    let trained = train(&table.build().unwrap(), "max_leaves=4");
    assert!(trained.choices.ids.is_empty() && trained.validation.unwrap().scores["r2"] > 0.8);
}

#[test]
fn copies_stay_together_even_under_ids_of_their_own() {
    let table = tripled_noise(150);
    let trained = train(&table, "");
    assert!(trained.validation.unwrap().scores["r2"] < 0.1);

    let ids = Table::builder().numbers("id", 0..450).build().unwrap();
    let with_ids = table.beside(&ids).unwrap();
    let folds = task(&with_ids).cross_validate(&ours(""), &rounds(60), 3).unwrap();
    assert!(folds.mean()["r2"] < 0.1);
}

/// Beside the name of the export that each copy came from, a running number, or both.
fn tagged_noise(rows: usize, tags: &[&str]) -> Table {
    let batch = (0..3 * rows).map(|row| ["A", "B", "C"][row / rows]);
    let all = Table::builder().categories("batch", batch).numbers("rec", 0..3 * rows);
    let all = all.numbers("version", (0..3 * rows).map(|row| [1.1, 1.2, 2.5][row / rows]));
    let unwanted = ["batch", "rec", "version"].into_iter().filter(|tag| !tags.contains(tag));
    let unwanted = Vec::from_iter(unwanted);
    tripled_noise(rows).beside(&all.build().unwrap()).unwrap().without(&unwanted).unwrap()
}

#[test]
fn copies_stay_together_under_a_batch_name_or_a_running_number() {
    for tags in [&["batch"][..], &["rec"], &["batch", "rec"], &["batch", "version"]] {
        let table = tagged_noise(150, tags);
        let plan = Plan { valid: Some(Valid::Share(0.2)), ..rounds(40) };
        for plan in [low_effort(), plan] {
            let trained = task(&table).train(&ours("max_leaves=16"), &plan).unwrap();
            assert!(trained.validation.unwrap().scores["r2"] < 0.1, "{tags:?}");
        }
        let folds = task(&table).cross_validate(&ours(""), &rounds(30), 3).unwrap();
        assert!(folds.mean()["r2"] < 0.1, "{tags:?}");
        assert!(matches!(folds.warnings[..], [Warning::NoBetterThanConstant { .. }]));
    }
    let large = tagged_noise(20_000, &["batch"]);
    let test = task(&large).hold_out(0.2, Scheme::Random, 0).unwrap().test;
    assert!(test.iter().all(|row| test.binary_search(&(row % 20_000)).is_ok()));
}

#[test]
fn a_serial_number_may_have_placeholders_or_several_lines() {
    let draws = Draws { seed: 0, rows: 1500 };
    let policies = draws.each(|row| if row % 20 == 0 { 0.0 } else { (100_000 + 3 * row) as f32 });
    let invoices = draws.each(|row| (100_000 + row / 2) as f32);
    for (name, numbers) in [("policy", policies), ("invoice_no", invoices)] {
        let table = Table::builder().numbers(name, numbers).numbers("x", draws.noise(0));
        let table = table.numbers("y", draws.each(|row| effect(row as u64 / 20))).build().unwrap();
        let trained = train(&table, "max_leaves=8");
        assert_eq!(trained.choices.ids, [name]);
        assert!(trained.validation.unwrap().scores["r2"] < 0.1, "{name}");
    }
}

#[test]
fn rows_of_one_kind_are_no_copies_although_a_column_has_no_bearing() {
    let draws = Draws { seed: 0, rows: 2000 };
    let city = draws.codes(0, 50);
    let of_city = |stream: u64| draws.each(|row| effect(50 * stream + city[row]));
    let table = Table::builder().numbers("north", of_city(0)).numbers("east", of_city(1));
    let table = table.numbers("size", of_city(2)).numbers("visits", draws.codes(1, 100_000));
    let table = table.numbers("y", of_city(3)).build().unwrap();
    let folds = task(&table).cross_validate(&ours(""), &rounds(40), 3).unwrap();
    assert!(folds.mean()["r2"] > 0.9 && folds.warnings.is_empty());
}

#[test]
fn a_few_copies_are_kept_together_for_the_score_alone() {
    let table = tripled_noise(400).slice(0..560);
    let validation = train(&table, "max_leaves=16").validation.unwrap();
    assert!(validation.scores["r2"] < 0.03, "{:?}", validation.scores);
}

#[test]
fn rows_that_are_alike_by_chance_are_divided_as_any_others() {
    let draws = Draws { seed: 0, rows: 2000 };
    let (a, b) = (draws.codes(0, 12), draws.codes(1, 12));
    let y = draws.each(|row| effect(12 * a[row] + b[row]));
    let few = Table::builder().numbers("a", a).numbers("b", b).numbers("y", &y).build().unwrap();
    let distinct = Table::builder().numbers("a", 0..2000).numbers("y", y).build().unwrap();
    let parts = |table| task(table).hold_out(0.2, Scheme::Random, 0).unwrap();
    assert_eq!(parts(&few), parts(&distinct));
}

#[test]
fn streams_and_ranks_find_the_same_copies_and_serial_numbers() {
    for table in [
        tripled_noise(100),
        tagged_noise(100, &["batch", "rec"]),
        claims(Draws { seed: 0, rows: 300 }),
    ] {
        same_everywhere(&table, "max_leaves=4 eta=0.5", low_effort());
    }
}

#[test]
fn every_fold_gets_its_share_of_rare_counts() {
    let draws = Draws { seed: 0, rows: 7000 };
    let counts = draws.each(|row| if row < 5 { row as f32 + 1.0 } else { 0.0 });
    let table = Table::builder().numbers("x", draws.noise(0)).numbers("y", counts).build().unwrap();
    let task = Task::new(&table, &Roles::label("y"), Some(&Objective::Poisson)).unwrap();
    for parts in task.folds(5, task.scheme(), 0).unwrap() {
        assert_eq!(parts.test.iter().filter(|&&row| row < 5).count(), 1);
    }
    let plan = Plan { early_stopping: Some(2), ..rounds(3) };
    assert_eq!(task.train(&ours(""), &plan).unwrap().validation.unwrap().rows, 7000);
}

#[test]
fn a_panel_is_divided_by_time_and_groups_that_follow_each_other_stay_whole() {
    let held_out = |time: fn(usize, usize) -> usize| {
        let rows = || (0..200).map(|row| (row / 20, row % 20));
        let table = Table::builder().numbers("store", rows().map(|(store, _)| store));
        let table = table.numbers("t", rows().map(|(store, week)| time(store, week)));
        let table = table.numbers("y", 0..200).build().unwrap();
        let roles =
            Roles { group: Some("store".into()), time: Some("t".into()), ..Roles::label("y") };
        let task = Task::new(&table, &roles, None).unwrap();
        task.hold_out(0.2, task.scheme(), 0).unwrap().test
    };
    assert_eq!(held_out(|_, week| week), Vec::from_iter((0..200).filter(|row| row % 20 >= 16)));
    assert_eq!(held_out(|store, week| 10 * store + week), Vec::from_iter(160..200));
    // Most stores opened lately, and all are still open.
    let staggered = held_out(|store, week| 1000 - (19 - week) * if store < 2 { 50 } else { 1 });
    assert!(staggered.iter().all(|row| row % 20 > 10), "{staggered:?}");
}

#[test]
fn only_a_model_that_has_learnt_nothing_draws_a_warning() {
    let draws = Draws { seed: 0, rows: 500 };
    let warnings = |slope: f32| {
        let (x, noise) = (draws.noise(0), draws.noise(1));
        let y = draws.each(|row| slope * x[row] + noise[row]);
        train(&Table::builder().numbers("x", x).numbers("y", y).build().unwrap(), "").warnings
    };
    assert!(matches!(warnings(0.0)[..], [Warning::NoBetterThanConstant { .. }]));
    assert_eq!(warnings(0.4), []);
}

#[test]
fn an_array_may_have_a_column_of_row_numbers() {
    let draws = Draws { seed: 0, rows: 600 };
    let (x, noise) = (draws.noise(0), draws.noise(1));
    let array = ndarray::Array2::from_shape_fn((600, 2), |(row, at)| [row as f32, x[row]][at]);
    let labels = Table::builder().numbers("y", draws.each(|row| x[row] + noise[row] / 4.0));
    let labels = labels.build().unwrap();
    let task = Task::new(Input::new(&array, &labels), &Roles::label("y"), None).unwrap();
    let model = task.train(&ours(""), &low_effort()).unwrap().model;
    let errors = &model.predict(&array).unwrap().column(0) - &ndarray::aview1(&x);
    assert!(errors.mapv(f32::abs).mean().unwrap() < 0.1);
}
