//! A matrix of hashed features trains as the same entries do when their columns are renumbered.

use std::ops::Range;

use boskage_gbdt_core::collective::run_in_process;
use boskage_gbdt_core::task::{Input, Roles, Task};
use boskage_gbdt_core::{Csr, Dataset, Model, Table, Trainer};

use super::fit;
use crate::common::{low_effort, ours, xgboost};

const ROWS: usize = 600;
const COLUMNS: u32 = 60;
const SPACING: u32 = 279_000;

/// Each half of the rows has its own half of the columns, which stand `spacing` apart.
fn matrix(rows: Range<usize>, spacing: u32) -> Csr {
    let half = COLUMNS / 2;
    let columns_of = |row: usize| {
        let first = half * u32::from(row >= ROWS / 2);
        [row as u32 % 7, 7 + row as u32 % (half - 7)].map(|column| (first + column) * spacing)
    };
    let offsets = Vec::from_iter((0..=rows.len()).map(|row| 2 * row));
    let values = vec![1.0; 2 * rows.len()];
    Csr::new(offsets, rows.flat_map(columns_of).collect(), values, (COLUMNS * spacing) as usize)
        .unwrap()
}

fn labels(rows: Range<usize>) -> Vec<usize> {
    rows.map(|row| row % 7 * (1 + row / (ROWS / 2))).collect()
}

#[track_caller]
fn assert_alike(train: impl Fn(u32) -> Model) {
    let (narrow, wide) = (train(1), train(SPACING));
    let expected = narrow.predict(matrix(0..ROWS, 1)).unwrap();
    assert!(expected[[6, 0]] > expected[[0, 0]] + 1.0, "nothing was learnt");
    assert_eq!(wide.predict(matrix(0..ROWS, SPACING)).unwrap(), expected);
    assert!(wide.to_bytes().len() < narrow.to_bytes().len() + 4 * COLUMNS as usize);
}

#[test]
fn unused_columns_change_nothing_and_cost_nothing() {
    assert_alike(|spacing| fit(&Dataset::new(matrix(0..ROWS, spacing), labels(0..ROWS))));
}

#[test]
fn nor_do_they_when_the_settings_are_chosen() {
    let beside = Table::builder().numbers("y", labels(0..ROWS)).build().unwrap();
    assert_alike(|spacing| {
        let rows = matrix(0..ROWS, spacing);
        let task = Task::new(Input::new(&rows, &beside), &Roles::label("y"), None).unwrap();
        task.train(&ours(""), &low_effort()).unwrap().model
    });
}

#[test]
fn a_continued_model_gains_the_columns_of_its_new_rows() {
    let params = xgboost("");
    assert_alike(|spacing| {
        let half = |rows: Range<usize>| Dataset::new(matrix(rows.clone(), spacing), labels(rows));
        let first = fit(&half(0..ROWS / 2));
        Trainer::new(&params).continuing(&first).fit(&half(ROWS / 4..ROWS), 5).unwrap().model
    });
}

#[test]
fn ranks_that_occupy_different_columns_give_the_model_of_one_process() {
    let params = xgboost("");
    let models = run_in_process(2, |collective| {
        let own = collective.rank() * ROWS / 2..(collective.rank() + 1) * ROWS / 2;
        let rows = Dataset::new(matrix(own.clone(), SPACING), labels(own));
        Trainer::new(&params).collective(collective).fit(&rows, 10).unwrap().model
    });
    let alone = fit(&Dataset::new(matrix(0..ROWS, SPACING), labels(0..ROWS)));
    assert!(models.iter().all(|model| model.to_bytes() == alone.to_bytes()));
}
