//! Numbers that `f32` cannot hold keep their meaning.

use boskage_gbdt_core::task::{Roles, Scheme, Task};
use boskage_gbdt_core::{Dataset, MemoryLimit, Streamed};
use boskage_tensor_core::Table;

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
