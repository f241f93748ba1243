//! Opening the GPU that `--device` or the parameters ask for.

use anyhow::Result;
use boskage_pipeline::gbdt::{GpuRequest, Params};
use boskage_pipeline::{Context, Gpu};

/// `None` means the CPU. The ranks on one machine divide its GPUs by `local_rank`.
pub fn open(params: &Params, local_rank: usize) -> Result<Option<Box<dyn Gpu>>> {
    params.gpu().map(|request| open_gpu(request, local_rank)).transpose()
}

/// A context that works on the GPU, if there is one, and prints its notes.
pub fn context(gpu: Option<&dyn Gpu>) -> Context<'_> {
    Context::new().on(gpu).on_note(&crate::output::library_note)
}

#[cfg(feature = "gpu")]
fn open_gpu(request: GpuRequest, local_rank: usize) -> Result<Box<dyn Gpu>> {
    let gpu = boskage_gbdt_gpu::Gpu::open_for_rank(request, local_rank)?;
    gpu.notes().iter().for_each(crate::output::note);
    Ok(Box::new(gpu))
}

#[cfg(not(feature = "gpu"))]
fn open_gpu(_: GpuRequest, _rank: usize) -> Result<Box<dyn Gpu>> {
    anyhow::bail!("this boskage was built without GPU support; install it with `--features gpu`")
}
