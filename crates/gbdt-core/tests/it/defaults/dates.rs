//! Dates give their parts, and two dates their difference.

use boskage_gbdt_core::Model;
use boskage_gbdt_core::task::{Roles, Task, Warning};
use boskage_tensor_core::Table;

use super::{Draws, continued, loss, same_everywhere};
use crate::common::{low_effort, ours, rounds, task, xgboost};

/// Over ten years, the label has 1 for the minutes from 13:00 on, 1 for a weekend, and 1 if a
/// second moment is over three days later.
fn deliveries(draws: Draws) -> Table {
    let (days, minutes, waits) = (draws.codes(0, 3650), draws.codes(1, 4), draws.codes(2, 6));
    // Day 19,723 is a Monday.
    let sent = |row: usize| ((19_723 + days[row]) * 1440 + 778 + minutes[row]) as f64 / 1440.0;
    let y = draws.each(|row| {
        [minutes[row] >= 2, days[row] % 7 >= 5, waits[row] > 3].map(f32::from).iter().sum()
    });
    let due = (0..draws.rows).map(|row| (19_723 + days[row] + waits[row]) as f64);
    let table = Table::builder().days("sent", Vec::from_iter((0..draws.rows).map(sent)));
    table.days("due", Vec::from_iter(due)).numbers("y", y).build().unwrap()
}

fn derived_names(model: &Model) -> Vec<&str> {
    model.parts().schema.names().skip(model.schema().len()).collect()
}

#[test]
fn the_hour_the_weekday_and_a_difference_are_learnt_exactly() {
    let [table, fresh] = [0, 1].map(|seed| deliveries(Draws { seed, rows: 1500 }));
    let model = task(&table).train(&ours("eta=0.5"), &rounds(40)).unwrap().model;
    assert!(loss(&model, &fresh) < 0.05, "{}", loss(&model, &fresh));
    let names = derived_names(&model);
    assert!(names.contains(&"hour(sent)") && !names.contains(&"hour(due)"), "{names:?}");

    let plain = task(&table).train(&xgboost(""), &rounds(40)).unwrap().model;
    assert!(derived_names(&plain).is_empty() && loss(&plain, &fresh) > 0.5);
}

#[test]
fn a_constraint_on_a_date_is_not_escaped_through_its_parts() {
    let table = deliveries(Draws { seed: 0, rows: 300 });
    let model = task(&table).train(&ours("monotone_constraints=sent:1"), &rounds(5)).unwrap().model;
    let names = derived_names(&model);
    assert!(!names.is_empty() && names.iter().all(|name| !name.contains("sent")), "{names:?}");
}

#[test]
fn streamed_dates_and_a_continued_model_give_the_same_bytes() {
    // A tiny table is gathered into memory first, which must not round its moments.
    for rows in [90, 700] {
        let table = deliveries(Draws { seed: 0, rows });
        let whole = same_everywhere(&table, "", rounds(6)).model;
        let half = task(&table).train(&ours(""), &rounds(3)).unwrap().model;
        let margins = |model: &Model| model.margins(&table).unwrap();
        assert_eq!(margins(&continued(&half, &table, "", 3)), margins(&whole));
    }
}

#[test]
fn a_holiday_on_the_last_day_does_not_drag_the_forecast_down() {
    let days = |range: std::ops::Range<u32>| {
        Table::builder().days("day", Vec::from_iter(range.map(|day| f64::from(19_000 + day))))
    };
    let roles = Roles { time: Some("day".into()), ..Roles::label("y") };
    let draws = Draws { seed: 0, rows: 200 };
    let noise = draws.noise(0);
    // Sales rise from 100 to 140, except that they have another level from some day on.
    let forecast = |changed_from: usize, level: f32| {
        let usual = |day: usize| 100.0 + day as f32 / 5.0 + 4.0 * noise[day];
        let y = draws.each(|day| if day < changed_from { usual(day) } else { level });
        let table = days(0..200).numbers("y", y).build().unwrap();
        let task = Task::new(&table, &roles, None).unwrap();
        let trained = task.train(&ours(""), &low_effort()).unwrap();
        let is_warned = trained.warnings.contains(&Warning::UnusualEnd { column: "day".into() });
        let future = days(200..228).build().unwrap();
        (trained.model.predict(&future).unwrap().mean().unwrap(), is_warned)
    };
    let cases = [(200, 0.0, 140.0, false), (199, 10.0, 140.0, true), (190, 250.0, 250.0, false)];
    for (changed_from, level, expected, warns) in cases {
        let (mean, is_warned) = forecast(changed_from, level);
        assert!((mean - expected).abs() < 10.0 && is_warned == warns, "{changed_from}: {mean}");
    }
}

#[test]
fn a_time_column_of_unix_seconds_gives_its_parts() {
    let hours = |range: std::ops::Range<u64>| {
        let y = Vec::from_iter(range.clone().map(|hour| f32::from(hour % 24 >= 18)));
        let seconds = range.map(|hour| (19_723 * 24 + hour) * 3600 + 1);
        Table::builder().numbers("ts", seconds).numbers("y", y).build().unwrap()
    };
    let (table, roles) = (hours(0..600), Roles { time: Some("ts".into()), ..Roles::label("y") });
    let task = Task::new(&table, &roles, None).unwrap();
    let model = task.train(&ours(""), &low_effort()).unwrap().model;
    assert!(derived_names(&model).contains(&"hour(ts)"), "{:?}", derived_names(&model));
    assert!(loss(&model, &hours(600..700)) < 0.05);
}
