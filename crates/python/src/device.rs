//! Opening the GPU that the parameters ask for.

use boskage_pipeline::gbdt::GpuRequest;
use boskage_pipeline::{Gpu, Params};
use pyo3::prelude::*;

use crate::job::Job;

/// `None` means the CPU.
pub fn open(params: &Params, job: &Job) -> PyResult<Option<Box<dyn Gpu>>> {
    params.gpu().map(|request| open_gpu(request, job)).transpose()
}

#[cfg(feature = "gpu")]
fn open_gpu(request: GpuRequest, job: &Job) -> PyResult<Box<dyn Gpu>> {
    let gpu = boskage_gbdt_gpu::Gpu::open(request)
        .map_err(|error| pyo3::exceptions::PyRuntimeError::new_err(error.to_string()))?;
    gpu.notes().iter().for_each(|note| job.warn(note));
    Ok(Box::new(gpu))
}

#[cfg(not(feature = "gpu"))]
fn open_gpu(_: GpuRequest, _: &Job) -> PyResult<Box<dyn Gpu>> {
    Err(pyo3::exceptions::PyValueError::new_err(
        "this boskage was built without GPU support; use device=\"cpu\", or install it again with \
         MATURIN_PEP517_ARGS=\"--features gpu\"",
    ))
}
