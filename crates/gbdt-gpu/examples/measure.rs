//! Times training on the GPU from arrays in host memory, and prints the figures as JSON.
//! `benches/training/gpu.py` runs it beside XGBoost.
//!
//! Usage: measure X.npy Y.npy MARGINS.npy [rounds=100] [repeats=3] [cpu=true] [api=vulkan]
//! [memory_limit=BYTES] [categorical=LEADING_COLUMNS] [XGBoost's PARAMETER=VALUE]...

use std::error::Error;
use std::time::Instant;

use boskage_gbdt_core::{Dataset, Params, Trainer};
use boskage_gbdt_gpu::Gpu;
use boskage_tensor_io::npy;
use ndarray::Ix2;
use serde_json::{Map, json};

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [x, y, margins_path, options @ ..] = &arguments[..] else {
        return Err("expected X.npy Y.npy MARGINS.npy [NAME=VALUE]...".into());
    };
    let (mut rounds, mut repeats, mut on_cpu_too) = (100, 3, true);
    let mut params = Params::xgboost().set("device", "gpu")?;
    let (mut categorical, mut memory_limit) = (Vec::new(), usize::MAX);
    for option in options {
        match option.split_once('=').ok_or("expected NAME=VALUE")? {
            ("rounds", value) => rounds = value.parse()?,
            ("repeats", value) => repeats = value.parse()?,
            ("categorical", value) => categorical.extend(0..value.parse()?),
            ("memory_limit", value) => memory_limit = value.parse()?,
            ("cpu", value) => on_cpu_too = value.parse()?,
            ("api", value) => params = params.set("gpu_api", value)?,
            (name, value) => params = params.set(name, value)?,
        }
    }
    let (params, x, y) = (params.build()?, npy::read(x)?, npy::read(y)?.to_vec::<f32>()?);
    let x = x.view::<f32, Ix2>()?;
    let dataset = || Dataset::new(x, &y[..]).categorical(&categorical);

    let request = params.gpu().ok_or("the parameters ask for no GPU")?;
    let (gpu, opening) = timed(|| Gpu::open(request));
    let gpu = gpu?.memory_limit(memory_limit);
    let compiling = gpu.take_usage().compiling;
    let fit = || -> Result<_, Box<dyn Error>> {
        let (rows, mut trainer) = (dataset(), Trainer::new(&params).device(&gpu));
        let (binned, binning) = timed(|| trainer.bin(&rows));
        Ok((trainer.fit_binned(&binned?, rounds)?.model, binning))
    };

    // The first run compiles the kernels that opening did not need.
    let (model, _) = fit()?;
    let (bytes, first_usage) = (model.to_bytes(), gpu.take_usage());
    let (mut seconds, mut binning, mut same) = (Vec::new(), Vec::new(), true);
    for _ in 0..repeats {
        let (again, total) = timed(fit);
        let (again, bin) = again?;
        same &= again.to_bytes() == bytes;
        seconds.push(total);
        binning.push(bin);
    }

    gpu.set_profiling(true);
    fit()?;
    gpu.set_profiling(false);
    let kernels = gpu.take_usage().kernels.into_iter();
    let kernels = kernels.map(|(name, it)| (name.into(), json!([it.calls, it.time.as_secs_f64()])));

    let score = || model.scorer().on(&gpu).margins(x);
    score()?;
    let (margins, scoring) = timed(score);
    let margins = margins?;
    npy::write(margins_path, &margins)?;

    let mut report = json!({
        "card": format!("{} through {}", gpu.name(), gpu.api()),
        "opening": opening - compiling.as_secs_f64(),
        "compiling": (compiling + first_usage.compiling).as_secs_f64(),
        "peak_bytes": first_usage.peak_bytes,
        "seconds": seconds,
        "binning": binning,
        "scoring": scoring,
        "repeats_itself": same,
        "kernels": kernels.collect::<Map<_, _>>(),
    });
    if on_cpu_too {
        let params = params.to_builder().set("device", "cpu")?.build()?;
        let (cpu, seconds) = timed(|| Trainer::new(&params).fit(&dataset(), rounds));
        let (cpu_margins, scoring) = timed(|| model.margins(x));
        report["equals_cpu"] = json!(cpu?.model.to_bytes() == bytes && cpu_margins? == margins);
        report["cpu_scoring"] = json!(scoring);
        report["cpu_seconds"] = json!(seconds);
    }
    println!("{report}");
    Ok(())
}
