//! The CPU's model bytes, on the shapes that take the kernels down each of their paths.

use boskage_gbdt_core::{Absent, Dataset};
use ndarray::{Array2, ShapeBuilder, s};

use crate::common::*;

boskage_gbdt_core::conformance_tests!(
    #[ignore = "needs a GPU or lavapipe"]
    device = *GPU
);

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn ragged_sizes() {
    let sizes =
        [(1, 1), (2, 3), (33, 8), (100, 9), (255, 17), (2049, 33), (5003, 70), (100_003, 2)];
    for (rows, columns) in sizes {
        let x = values(rows, columns, 0.1);
        let fit = fit("max_depth=5 subsample=0.9", &Dataset::new(&x, amounts(&x)), 2);
        assert!(rows < 3 || splits(&fit) > 10);
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn any_number_of_bins() {
    let x = values(40_000, 5, 0.05);
    let rows = Dataset::new(&x, amounts(&x));
    for bins in [2, 255, 257, 1024, 5000, 65_535] {
        assert!(splits(&fit(&format!("max_depth=3 max_bin={bins}"), &rows, 1)) > 3);
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn sums_far_beyond_32_bits() {
    // Two bins share all the rows, and a few labels are a million times the rest.
    // A real card spreads them over a hundred cubes, each of which must fill its counters.
    let rows = if GPU.notes().is_empty() { 20_000_000 } else { 600_000 };
    let x = Array2::from_shape_fn((rows, 1), |(row, _)| f32::from(row % 9 == 0));
    let label = |row| if row % 5003 == 0 { 3e6 } else { 1.0 + (row % 9) as f32 / 9.0 };
    let y: Vec<f32> = (0..rows).map(label).collect();
    fit("max_depth=2 base_score=0", &Dataset::new(&x, &y[..]), 1);
    fit("max_depth=2 base_score=0", &Dataset::new(sparse(x.view()), &y[..]), 1);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn arrays_in_any_layout_with_awkward_values() {
    let awkward = [0.0, -0.0, 1e-40, -1e-40, 2e-40, f32::MAX, f32::MIN, f32::NAN, -f32::NAN];
    let mut x = values(1500, 12, 0.0);
    let y = amounts(&x);
    x.column_mut(0).mapv_inplace(|unit| awkward[(unit * 9.0) as usize]);
    let mut by_column = Array2::zeros(x.dim().f());
    by_column.assign(&x);
    for view in [x.view(), by_column.view(), x.slice(s![.., ..;2]), by_column.slice(s![..;-1, ..])]
    {
        fit("", &Dataset::new(view, &y[..]), 2);
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn sparse_rows_stay_sparse() {
    let x = values(3000, 400, 0.97) - 0.3;
    let (y, x) = (amounts(&x), sparse(x.view()));
    for absent in [Absent::Zero, Absent::Missing] {
        let rows = Dataset::new(&x, &y[..]).absent(absent);
        assert!(splits(&fit("colsample_bynode=0.5 subsample=0.8", &rows, 2)) > 10);
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn many_categories() {
    let mut x = values(6000, 4, 0.1);
    let y = amounts(&x);
    for (mut column, levels) in x.columns_mut().into_iter().zip([3.0, 33.0, 200.0, 3000.0]) {
        column.mapv_inplace(|unit| (unit * levels).floor());
    }
    let rows = Dataset::new(&x, y).categorical(&[0, 1, 2, 3]);
    for settings in ["cat_smooth=5", "max_cat_threshold=5000", "max_cat_to_onehot=5000"] {
        fit(&format!("max_depth=3 {settings}"), &rows, 2);
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_level_wider_than_one_step() {
    let x = values(60_000, 3, 0.0);
    let settings = "max_depth=16 max_bin=64 lambda=0 min_child_weight=0";
    let splits = splits(&fit(settings, &Dataset::new(&x, amounts(&x)), 1));
    assert!(splits > 20_000, "{splits}");
}
