//! Cards that are too small for the table, or for anything.

use boskage_gbdt_core::device::conformance::as_table;
use boskage_gbdt_core::{Dataset, Fit, MemoryLimit, Streamed, Trainer};
use boskage_gbdt_gpu::Gpu;

use crate::common::*;

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_table_larger_than_the_card_passes_through_it() {
    const LIMIT: usize = 1 << 20;
    let gpu = Gpu::new().unwrap().memory_limit(LIMIT);
    let x = values(9001, 128, 0.5);
    let (y, stored) = (classes(&x, 3), sparse(x.view()));
    assert!(x.len() > LIMIT);
    let settings = "objective=multi:softprob max_depth=4 max_bin=32 subsample=0.8";
    for rows in [Dataset::new(&x, &y[..]), Dataset::new(&stored, &y[..])] {
        gpu.take_usage();
        let Fit { model, history, .. } = fit_on(&gpu, settings, &rows, 2);
        assert!(history[0].values.is_sorted_by(|before, after| after < before));
        let margins = model.scorer().on(&gpu).margins(rows.features()).unwrap();
        assert_eq!(margins, model.margins(rows.features()).unwrap());
        assert!((LIMIT / 4..=LIMIT).contains(&gpu.take_usage().peak_bytes));
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn trees_may_have_more_nodes_than_there_is_room_for_histograms() {
    let x = values(2000, 16, 0.1);
    let rows = Dataset::new(&x, amounts(&x));
    let mut gpu = Gpu::new().unwrap();
    // A histogram takes 64 KiB.
    for limit in [350 << 10, 1 << 20] {
        gpu = gpu.memory_limit(limit);
        for settings in ["max_depth=7", "grow_policy=lossguide max_depth=0 max_leaves=70"] {
            assert!(splits(&fit_on(&gpu, settings, &rows, 1)) > 60);
        }
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn too_little_memory_is_an_error_and_leaks_none() {
    let x = values(50_000, 4, 0.0);
    let (rows, params) = (Dataset::new(&x, amounts(&x)), params(""));
    let mut gpu = Gpu::new().unwrap();
    for limit in [0, 1000, 100_000, 700_000] {
        gpu = gpu.memory_limit(limit);
        let error = Trainer::new(&params).device(&gpu).fit(&rows, 1).unwrap_err().to_string();
        assert!(error.starts_with("the GPU is out of memory: "), "{error}");
        gpu.take_usage();
        assert_eq!(gpu.take_usage().peak_bytes, 0);
    }
    fit_on(&gpu.memory_limit(usize::MAX), "", &rows, 1);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn streamed_rows_are_binned_as_they_come() {
    let params = params("max_depth=3 max_bin=16 subsample=0.8");
    let gpu = Gpu::new().unwrap().memory_limit(600 << 10);
    for rows in [0, 100, 7001] {
        let x = values(rows, 64, 0.1);
        let (table, y) = (as_table(x.view()), amounts(&x));
        let known = Trainer::new(&params).fit(&Dataset::new(&table, &y[..]), 2).unwrap().model;
        let streamed = Dataset::streamed(Streamed::new(table).unwrap(), &y[..]);
        let mut trainer =
            Trainer::new(&params).device(&gpu).memory_limit(MemoryLimit::new(4 << 30));
        assert!(trainer.fit(&streamed, 2).unwrap().model.to_bytes() == known.to_bytes());
    }
}
