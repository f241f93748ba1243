//! Numbers that `f32` cannot hold keep their meaning.

use boskage_gbdt_core::task::{Roles, Scheme, Task};
use boskage_gbdt_core::{Dataset, MemoryLimit, Streamed};
use boskage_tensor_core::{Kind, Table};
use ndarray::Array2;

use super::fit;

const ROWS: i64 = 400;
const FAR: i64 = 1_700_000_000;

fn counting_from(start: i64) -> Table {
    Table::builder().numbers("t", start..start + ROWS).build().unwrap()
}

#[test]
fn shifting_a_feature_changes_no_prediction_in_memory_or_streamed() {
    let labels = Vec::from_iter((0..ROWS).map(|row| row / 10 % 3));
    let (near, far) = (counting_from(0), counting_from(FAR));
    let expected = fit(&Dataset::new(&near, &labels)).predict(&near).unwrap();
    let model = fit(&Dataset::new(&far, &labels));
    assert_eq!(model.predict(&far).unwrap(), expected);

    let cached = MemoryLimit::new(1 << 30).spool(Streamed::new(far.clone()).unwrap()).unwrap();
    for _pass in 0..2 {
        assert_eq!(fit(&Dataset::streamed(cached.clone(), &labels)), model);
        assert_eq!(cached.read(&["t"]).unwrap().exact(0), far.exact(0));
    }
}

#[test]
fn large_groups_times_and_classes_stay_apart() {
    let table = Table::builder()
        .numbers("x", 0..ROWS)
        .numbers("query", (0..ROWS).map(|row| FAR + row / 20))
        .numbers("at", (0..ROWS).map(|row| FAR - row))
        .numbers("y", (0..ROWS).map(|row| FAR + row % 2));
    let table = table.build().unwrap();

    let grouped = Roles { group: Some("query".into()), ..Roles::label("y") };
    let task = Task::new(&table, &grouped, None).unwrap();
    assert_eq!(task.dataset().targets().groups().unwrap(), [20; 20]);
    assert_eq!(task.classes().unwrap()[..], ["1700000000", "1700000001"]);

    let timed = Roles { time: Some("at".into()), ..Roles::label("y") };
    let latest =
        Task::new(&table, &timed, None).unwrap().hold_out(0.1, Scheme::ByTime, 0).unwrap().test;
    assert_eq!(latest, Vec::from_iter(0..40));
}

#[test]
fn large_ids_in_an_f64_array_are_categories() {
    let ids =
        |start: i64| Array2::from_shape_fn((400, 1), |(row, _)| (start + row as i64 % 9) as f64);
    let labels = Vec::from_iter((0..ROWS).map(|row| row % 9 * 7 % 4));
    let (near, far) = (ids(0), ids(FAR));
    let expected = fit(&Dataset::new(&near, &labels).categorical(&[0])).predict(&near).unwrap();
    let model = fit(&Dataset::new(&far, &labels).categorical(&[0]));
    let named = Table::builder().numbers("0", far.column(0)).build().unwrap();
    assert_eq!(model.predict(&named).unwrap(), expected);
    assert_eq!(model.predict(&far).unwrap(), expected);
}

#[test]
fn a_predicted_moment_counts_from_1970() {
    let due = Kind::Timestamp { origin: 19_762 };
    let table = Table::builder().numbers("x", [0.0; 3]).column("due", due, vec![0.25, 0.5, 0.75]);
    let table = table.build().unwrap();
    let task = Task::new(&table, &Roles::label("due"), None).unwrap();
    assert_eq!(fit(task.dataset()).predict(&table).unwrap()[[0, 0]], 19_762.5);
}
