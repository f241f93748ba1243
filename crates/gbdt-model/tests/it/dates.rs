//! Timestamps count from their column's origin, which must show nowhere else.

use boskage_gbdt_core::task::{Plan, Roles, Task};
use boskage_gbdt_core::{Model, Params};
use boskage_gbdt_model::{Format, Rule, Side};
use boskage_tensor_core::{Kind, Table};

use super::{margins, stump};

const ORIGIN: Kind = Kind::Timestamp { origin: 19_762 };

#[test]
fn a_split_on_a_moment_keeps_its_place_in_time() {
    let model = Model::new(stump(ORIGIN, Rule::Below(0.5), Side::Left)).unwrap();
    assert!(model.dump_tree(0).unwrap().contains("x < 2024-02-09T12:00:00Z"));

    let from_the_eve = Kind::Timestamp { origin: 19_761 };
    let table = Table::builder().column("x", from_the_eve, vec![1.25, 1.75]).build().unwrap();
    assert_eq!(model.predict(&table).unwrap().column(0).to_vec(), [-1.0, 1.0]);

    let exported = Model::from_bytes(&model.export(Format::XgboostJson).unwrap()).unwrap();
    assert_eq!(margins(&exported, &[19_762.25, 19_762.75]), [-1.0, 1.0]);
}

#[test]
fn a_predicted_moment_counts_from_1970() {
    let table =
        Table::builder().numbers("x", [0.0; 3]).column("due", ORIGIN, vec![0.25, 0.5, 0.75]);
    let (table, plan) = (table.build().unwrap(), Plan { rounds: Some(1), ..Plan::default() });
    let task = Task::new(&table, &Roles::label("due"), None).unwrap();
    let model = task.train(&Params::xgboost().build().unwrap(), &plan).unwrap().model;
    assert_eq!(model.predict(&table).unwrap()[[0, 0]], 19_762.5);
}
