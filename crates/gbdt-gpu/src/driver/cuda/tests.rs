//! Compiles the generated CUDA, which needs NVRTC but no NVIDIA card.

use std::collections::BTreeMap;

use boskage_gbdt_core::{Dataset, Params, Trainer};
use boskage_tensor_core::Csr;

use super::compile::{CudaSource, Target};
use crate::driver::Kernel;
use crate::kernels::gradients::SOFTMAX;
use crate::kernels::records::{NARROW, SPARSE, WIDE};
use crate::{Gpu, GpuError};

/// One form of every kernel, by name, from work that launches them all.
fn kernels() -> BTreeMap<&'static str, Kernel> {
    let gpu = Gpu::new().unwrap();
    let x = Csr::new(vec![0, 1, 1, 2], vec![0, 0], vec![1.0, 2.0], 1).unwrap();
    let params = Params::xgboost().set("objective", "multi:softprob").unwrap();
    let params = params.set("min_child_weight", 0).unwrap().build().unwrap();
    let fit = Trainer::new(&params).device(&gpu).fit(&Dataset::new(&x, [0.0, 1.0, 2.0]), 1);
    fit.unwrap().model.scorer().on(&gpu).margins(&x).unwrap();
    gpu.card.kernels().into_iter().map(|kernel| (kernel.name, kernel)).collect()
}

/// The constants that an H100 is given.
fn variants(name: &str) -> Vec<[usize; 4]> {
    let each = |last: usize| (0..=last).map(|first| [first, 0, 0, 0]).collect();
    match name {
        "histogram" => vec![[NARROW, 4, 256, 1024], [WIDE, 4, 1816, 1024], [SPARSE, 1, 8192, 1024]],
        "walk" => vec![[NARROW, 0, 0, 0], [WIDE, 1, 0, 0], [SPARSE, 0, 0, 0]],
        "gradients" => each(SOFTMAX),
        "partition" => each(SPARSE),
        "bin_dense" | "scan" | "score" => each(1),
        _ => each(0),
    }
}

#[test]
#[ignore = "needs NVRTC 12, and a GPU or lavapipe"]
fn every_kernel_compiles_for_a_v100_and_an_h100_and_is_cached() {
    let [v100, h100] = [70, 90].map(|capability| Target::new(capability).unwrap());
    let kernels = kernels();
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(kernels.len(), 15, "{:?}", kernels.keys());
    let compile = |kernel: Kernel, target| {
        CudaSource::new(kernel.define()).unwrap().code_cached_in(cache.path(), target).unwrap()
    };
    let files = || std::fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path());
    let mut forms = 0;
    for (name, &kernel) in &kernels {
        for constants in variants(name) {
            let kernel = Kernel { constants, ..kernel };
            for target in [v100, h100] {
                assert!(compile(kernel, target).starts_with(b"\x7fELF"), "{name} {constants:?}");
                compile(kernel, target);
                forms += 1;
                assert_eq!(files().count(), forms, "{name} {constants:?} missed the cache");
            }
        }
    }

    compile(kernels["probe"], Target { nvrtc_version: [99, 0], ..h100 });
    assert_eq!(files().count(), forms + 1, "another NVRTC's code is not taken from the cache");

    let whole = compile(kernels["probe"], h100);
    for path in files() {
        std::fs::File::options().write(true).open(path).unwrap().set_len(100).unwrap();
    }
    assert_eq!(compile(kernels["probe"], h100), whole, "a damaged file is compiled afresh");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_card_that_nvrtc_does_not_know_is_refused_with_advice() {
    for (capability, advice) in [(61, "needs Vulkan"), (99, "nvidia-cuda-nvrtc-cu12"), (990, "-U")]
    {
        let error = Target::new(capability).unwrap_err();
        assert!(matches!(error, GpuError::UnsupportedCard { .. }));
        assert!(error.to_string().contains(advice), "{error}");
    }
}
