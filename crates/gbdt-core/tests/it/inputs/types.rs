//! The same numbers give the same model, whatever holds them.

use boskage_gbdt_core::device::conformance::{as_sparse, as_table};
use boskage_gbdt_core::task::{Roles, Task};
use boskage_gbdt_core::{Absent, Dataset, Streamed};
use boskage_tensor_core::Table;
use ndarray::{Array1, Array2, array};

use super::fit;
use crate::common::task;

const ROWS: usize = 120;

fn features() -> Array2<f32> {
    Array2::from_shape_fn((ROWS, 2), |(row, column)| (row * (7 + column) % 23) as f32)
}

#[test]
fn labels_and_weights_may_be_of_any_numeric_type() {
    let x = features();
    let truths = Vec::from_iter(x.column(0).iter().map(|&value| value > 11.0));
    let floats = Vec::from_iter(truths.iter().copied().map(f32::from));
    let expected = fit(&Dataset::new(&x, &floats).weights(vec![2.0_f32; ROWS]));

    let integers = Array1::from_iter(truths.iter().copied().map(i64::from));
    let nullable = Vec::from_iter(floats.iter().map(|&value| Some(f64::from(value))));
    assert_eq!(fit(&Dataset::new(&x, &truths).weights(&[2_u8; ROWS])), expected);
    assert_eq!(fit(&Dataset::new(&x, &integers).weights([2.0_f64; ROWS])), expected);
    let strided = Array2::from_elem((ROWS, 3), 2.0_f32);
    assert_eq!(fit(&Dataset::new(&x, nullable).weights(strided.column(1))), expected);
}

#[test]
fn a_missing_marker_is_nan_in_every_form_of_rows() {
    let x = features();
    let y = x.column(0).mapv(|value| if value == 5.0 { 100.0 } else { value });
    let with = |gap: f32| x.mapv(|value| if value == 5.0 { gap } else { value });
    let (marked, gaps) = (with(-999.0), with(f32::NAN));
    let expected = fit(&Dataset::new(&gaps, &y));

    let (table, sparse) = (as_table(marked.view()), as_sparse(marked.view(), Absent::Missing));
    for rows in [
        Dataset::new(&marked, &y),
        Dataset::new(&table, &y),
        Dataset::new(&sparse, &y),
        Dataset::streamed(Streamed::new(table.clone()).unwrap(), &y),
    ] {
        let model = fit(&rows.missing([-999.0]).unwrap());
        assert_eq!(model.predict(&gaps).unwrap(), expected.predict(&gaps).unwrap());
        assert_eq!(model.predict(&table).unwrap(), expected.predict(&gaps).unwrap());
    }
}

#[test]
fn a_marked_label_is_missing() {
    let rows = array![[1.0_f32, 0.5], [-999.0, 0.7], [3.0, 0.9], [4.0, 0.1]];
    let roles = Roles { missing: vec![-999.0], drop_missing_labels: true, ..Roles::label("0") };
    assert_eq!(Task::new(&rows, &roles, None).unwrap().rows(), 3);
}

#[test]
fn a_class_has_one_name_however_it_was_spelt() {
    let table = Table::builder().numbers("x", 0..4).categories("y", [" TRUE", "False"].repeat(2));
    let table = table.build().unwrap();
    let task = task(&table);
    assert_eq!(task.classes().unwrap()[..], ["false", "true"]);

    let flags = Table::builder().numbers("x", 0..2).numbers("y", [true, false]).build().unwrap();
    let other = task.sibling(&flags, &Roles::label("y")).unwrap();
    assert_eq!(other.dataset().targets().labels().column(0).to_vec(), [1.0, 0.0]);
}

#[test]
fn features_may_be_f64_or_separate_rows() {
    let x = features();
    let y = x.column(0);
    let expected = fit(&Dataset::new(&x, y));
    let wide = x.mapv(f64::from);
    let rows = Vec::from_iter(wide.outer_iter().map(|row| row.to_vec()));
    assert_eq!(fit(&Dataset::new(&wide, y)), expected);
    assert_eq!(fit(&Dataset::new(&rows, y)), expected);
    assert_eq!(Task::new(&rows, &Roles::label("1"), None).unwrap().rows(), ROWS);

    let ragged = vec![vec![1.0, 2.0], vec![3.0]];
    let error = Dataset::new(&ragged, [0, 1]).schema().unwrap_err().to_string();
    assert!(error.contains("row 1"), "{error}");
}
