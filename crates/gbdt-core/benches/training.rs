//! Ten rounds on tables that each lean on one kernel of the CPU device, for each instruction set.

use boskage_gbdt_core::device::conformance::{uniform, with_settings};
use boskage_gbdt_core::{Cpu, Dataset, Params, Trainer};
use boskage_tensor_core::random::Key;
use criterion::{BenchmarkId, Criterion};
use ndarray::Axis;

/// The kernel, the table's size, what its uniform numbers become, and the settings.
type Case = (&'static str, (usize, usize), fn(f32) -> f32, &'static str);

const CASES: [Case; 8] = [
    ("histograms", (200_000, 32), |x| x, "max_depth=2"),
    ("two-byte bins", (200_000, 32), |x| x, "max_depth=2 max_bin=1024"),
    ("routing", (500_000, 2), |x| x, "max_depth=8"),
    ("sweep", (500_000, 4), |x| x, "max_depth=4 subsample=0.05"),
    ("scan", (2_000, 64), |x| x, "max_depth=8"),
    ("shared bytes", (100_000, 128), |x| (2.0 * x).floor(), "max_depth=4"),
    ("lists", (50_000, 256), |x| (x - 0.95).max(0.0), "max_depth=4"),
    ("quantile leaves", (200_000, 2), |x| x, "max_depth=4 objective=reg:absoluteerror"),
];

fn main() -> boskage_gbdt_core::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (kernel, size, shape, settings) in CASES {
        let features = uniform(size, 0.0, 1.0, Key::new(0)).mapv(shape);
        let labels = features.sum_axis(Axis(1));
        let (rows, params) =
            (Dataset::new(&features, &labels), with_settings(Params::xgboost(), settings).build()?);
        for (set, cpu) in ["plain", "avx2", "avx512"].into_iter().zip(Cpu::instruction_sets()) {
            let mut trainer = Trainer::new(&params).device(&cpu);
            let binned = trainer.bin(&rows)?;
            criterion.bench_with_input(BenchmarkId::new(kernel, set), &binned, |bench, binned| {
                bench.iter(|| trainer.fit_binned(binned, 10).expect("the rows are valid"));
            });
            if kernel == "histograms" {
                criterion.bench_with_input(
                    BenchmarkId::new("binning", set),
                    &rows,
                    |bench, rows| {
                        bench.iter(|| trainer.bin(rows).expect("the rows are valid"));
                    },
                );
            }
        }
    }
    criterion.final_summary();
    Ok(())
}
