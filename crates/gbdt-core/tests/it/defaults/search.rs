//! What the search makes of codes, dates, the time, weak signals and many classes.

use boskage_gbdt_core::Objective;
use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::task::{Plan, Roles, Task};
use boskage_tensor_core::Table;

use super::{Draws, effect, loss, train};
use crate::common::{low_effort, ours, table_of, task};

#[test]
fn whole_numbers_that_name_categories_are_found() {
    let [table, fresh] = [0, 1].map(|seed| {
        let draws = Draws { seed, rows: 6000 };
        let (shop, noise) = (draws.codes(0, 600), draws.noise(1));
        let y = draws.each(|row| effect(shop[row]) + noise[row] / 2.0);
        let shop = draws.each(|row| shop[row] as f32);
        Table::builder().numbers("shop", shop).numbers("y", y).build().unwrap()
    });
    let trained = task(&table).train(&ours("max_leaves=4"), &Plan::default()).unwrap();
    assert_eq!(trained.choices.codes, ["shop"]);
    // The noise alone gives 0.29, and no knowledge of the shop 0.65.
    assert!(loss(&trained.model, &fresh) < 0.33);
}

/// 1,000 days, of which the label follows `x` and this much of the weekend.
fn days(weekend: f32, label: impl Fn(usize) -> f32) -> Table {
    let draws = Draws { seed: 0, rows: 1000 };
    let (x, noise) = (draws.noise(0), draws.noise(1));
    let y = draws
        .each(|row| x[row] + weekend * f32::from(row % 7 >= 5) + label(row) + noise[row] / 2.0);
    let days = Vec::from_iter((0..1000).map(|day| f64::from(19_723 + day)));
    Table::builder().days("day", days).numbers("x", x).numbers("y", y).build().unwrap()
}

#[test]
fn the_parts_of_a_date_are_kept_only_for_a_clear_gain() {
    let [slight, clear] = [0.05, 1.0].map(|weekend| train(&days(weekend, |_| 0.0), "max_leaves=4"));
    assert!(slight.choices.dates.is_empty() && slight.model.export(Format::XgboostJson).is_ok());
    assert_eq!(clear.choices.dates, ["day"]);

    let plan = Plan { format: Some(Format::XgboostJson), ..low_effort() };
    let exported = task(&days(1.0, |_| 0.0)).train(&ours("max_leaves=4"), &plan).unwrap().model;
    assert!(exported.export(Format::XgboostJson).is_ok());
}

/// The columns that the search leaves out when `day` is the time.
fn unhelpful(table: &Table) -> Vec<String> {
    let task = Task::new(table, &Roles { time: Some("day".into()), ..Roles::label("y") }, None);
    task.unwrap().train(&ours("max_leaves=4"), &low_effort()).unwrap().choices.unhelpful
}

#[test]
fn a_column_that_follows_the_time_goes_with_it() {
    let years =
        Table::builder().numbers("years left", (0..1000).map(|day| 3.0 - day as f32 / 365.0));
    let table = days(0.0, |day| 2.0 * f32::from((770..800).contains(&day)));
    assert_eq!(unhelpful(&table.beside(&years.build().unwrap()).unwrap()), ["day", "years left"]);
}

#[test]
fn later_rows_decide_whether_the_time_stays() {
    let unhelpful = |label: &dyn Fn(usize) -> f32| unhelpful(&days(0.0, label));
    // The rows that trials learn from end in a peak that passes, or after a step that lasts.
    assert_eq!(unhelpful(&|day| 2.0 * f32::from((770..800).contains(&day))), ["day"]);
    assert!(unhelpful(&|day| 2.0 * f32::from(day > 600)).is_empty());
}

#[test]
fn a_weak_signal_gets_small_trees() {
    let draws = Draws { seed: 0, rows: 12_000 };
    let [a, b, c, noise] = [0, 1, 2, 3].map(|stream| draws.noise(stream));
    let y = draws.each(|row| a[row] + 10.0 * noise[row]);
    assert!(train(&table_of([("a", a), ("b", b), ("c", c), ("y", y)]), "").choices.max_leaves <= 6);
}

#[test]
fn many_classes_share_their_trees_but_targets_of_unlike_scale_do_not() {
    let draws = Draws { seed: 0, rows: 600 };
    let (class, noise) = (draws.codes(0, 40), draws.noise(1));
    let x = draws.each(|row| class[row] as f32 + noise[row] / 4.0);
    let table = Table::builder().numbers("x", &x).numbers("y", draws.each(|row| class[row] as f32));
    let table = table.build().unwrap();
    let classes = Task::new(&table, &Roles::label("y"), Some(&Objective::Softmax { classes: 0 }));
    let trained = classes.unwrap().train(&ours("max_leaves=16"), &low_effort()).unwrap();
    assert_eq!(trained.model.trees().count(), trained.model.rounds());
    assert!(trained.validation.unwrap().scores["accuracy"] > 0.8);

    let table = Table::builder().numbers("x", &x).numbers("z", &noise);
    let table = table.numbers("large", &x).numbers("small", &noise).build().unwrap();
    let roles = Roles { labels: vec!["large".into(), "small".into()], ..Roles::default() };
    let targets = Task::new(&table, &roles, None).unwrap();
    let model = targets.train(&ours("max_leaves=4"), &low_effort()).unwrap().model;
    assert_eq!(model.trees().count(), 2 * model.rounds());
}
