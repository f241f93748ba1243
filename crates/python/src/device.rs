//! Opening the GPU that the parameters ask for.

use boskage_pipeline::Params;
use boskage_pipeline::gbdt::GpuRequest;
use boskage_pipeline::gbdt::device::Device;
use boskage_pipeline::gbdt::model::Accelerator;
use pyo3::prelude::*;

use crate::job::Job;

/// An open GPU, under a name that builds without one have too.
pub trait Card: Device + Accelerator {}

impl<T: Device + Accelerator> Card for T {}

/// `None` means the CPU.
pub fn open(params: &Params, job: &Job) -> PyResult<Option<Box<dyn Card>>> {
    params.gpu().map(|request| open_gpu(request, job)).transpose()
}

#[cfg(feature = "gpu")]
fn open_gpu(request: GpuRequest, job: &Job) -> PyResult<Box<dyn Card>> {
    let gpu = boskage_gbdt_gpu::Gpu::open(request)
        .map_err(|error| pyo3::exceptions::PyRuntimeError::new_err(error.to_string()))?;
    gpu.notes().iter().for_each(|note| job.warn(note));
    Ok(Box::new(gpu))
}

#[cfg(not(feature = "gpu"))]
fn open_gpu(_: GpuRequest, _: &Job) -> PyResult<Box<dyn Card>> {
    Err(pyo3::exceptions::PyValueError::new_err(
        "this boskage was built without GPU support; use device=\"cpu\", or install it again with \
         MATURIN_PEP517_ARGS=\"--features gpu\"",
    ))
}
