//! Choosing a card.

use boskage_gbdt_core::{Dataset, Trainer};
use boskage_gbdt_gpu::{Gpu, GpuError};

use crate::common::*;

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn an_ordinal_past_the_last_card_wraps_round_unless_it_must_not() {
    let settings = "tree_method=gpu_hist gpu_id=1000";
    let gpu = Gpu::open(params(settings).gpu().unwrap()).unwrap();
    assert!(gpu.notes()[0].starts_with("there is no GPU 1000: "), "{:?}", gpu.notes());
    let x = values(300, 5, 0.0);
    assert!(splits(&fit_on(&gpu, settings, &Dataset::new(&x, amounts(&x)), 2)) > 0);

    let strict = params("device=cuda:1000 fail_on_invalid_gpu_id=true").gpu().unwrap();
    assert!(matches!(Gpu::open(strict), Err(GpuError::NoSuchGpu { ordinal: 1000, .. })));
}

#[test]
fn no_other_interface_is_tried_than_the_one_asked_for() {
    let request = params("device=gpu gpu_api=cuda").gpu().unwrap();
    match Gpu::open(request) {
        Ok(gpu) => assert_eq!(gpu.api().to_string(), "CUDA"),
        Err(error) => assert!(!error.to_string().contains("Vulkan:"), "{error}"),
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_profile_names_each_kernel() {
    let (gpu, x) = (Gpu::new().unwrap(), values(300, 5, 0.0));
    gpu.set_profiling(true);
    let (rows, params) = (Dataset::new(&x, amounts(&x)), params("max_depth=2"));
    Trainer::new(&params).device(&gpu).fit(&rows, 3).unwrap();
    let kernels = gpu.take_usage().kernels;
    assert_eq!((kernels["histogram"].calls, kernels["partition"].calls), (6, 3));
}
