//! Opening the GPU that `--device` or the parameters ask for.

use anyhow::Result;
use boskage_gbdt_core::device::Device;
use boskage_gbdt_core::model::Accelerator;
use boskage_gbdt_core::{GpuRequest, Params};

/// An open GPU, under a name that builds without one have too.
pub trait Card: Device + Accelerator {}

impl<T: Device + Accelerator> Card for T {}

/// `None` means the CPU.
pub fn open(params: &Params) -> Result<Option<Box<dyn Card>>> {
    params.gpu().map(open_gpu).transpose()
}

#[cfg(feature = "gpu")]
fn open_gpu(mut request: GpuRequest) -> Result<Box<dyn Card>> {
    // Ordinals wrap round, so the consecutive ranks of a machine each get a card of their own.
    if request.ordinal == 0 && !request.fail_on_invalid {
        request.ordinal = crate::ranks::job().rank();
    }
    let gpu = boskage_gbdt_gpu::Gpu::open(request)?;
    gpu.notes().iter().for_each(crate::output::note);
    Ok(Box::new(gpu))
}

#[cfg(not(feature = "gpu"))]
fn open_gpu(_: GpuRequest) -> Result<Box<dyn Card>> {
    anyhow::bail!("this boskage was built without GPU support; install it with `--features gpu`")
}
