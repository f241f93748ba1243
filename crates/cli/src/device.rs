//! Opening the GPU that `--device` or the parameters ask for.

use anyhow::Result;
use boskage_pipeline::Context;
use boskage_pipeline::gbdt::device::Device;
use boskage_pipeline::gbdt::model::Accelerator;
use boskage_pipeline::gbdt::{GpuRequest, Params};

/// An open GPU, under a name that builds without one have too.
pub trait Card: Device + Accelerator {}

impl<T: Device + Accelerator> Card for T {}

/// `None` means the CPU. The ranks on one machine share out its cards by `local_rank`.
pub fn open(params: &Params, local_rank: usize) -> Result<Option<Box<dyn Card>>> {
    params.gpu().map(|request| open_gpu(request, local_rank)).transpose()
}

/// A context that works on the card, if there is one, and prints its notes.
pub fn context(card: Option<&dyn Card>) -> Context<'_> {
    let context = Context::new().on_note(&crate::output::tell);
    card.into_iter().fold(context, |context, card| context.on(card, card))
}

#[cfg(feature = "gpu")]
fn open_gpu(request: GpuRequest, local_rank: usize) -> Result<Box<dyn Card>> {
    let gpu = boskage_gbdt_gpu::Gpu::open_for_rank(request, local_rank)?;
    gpu.notes().iter().for_each(crate::output::note);
    Ok(Box::new(gpu))
}

#[cfg(not(feature = "gpu"))]
fn open_gpu(_: GpuRequest, _rank: usize) -> Result<Box<dyn Card>> {
    anyhow::bail!("this boskage was built without GPU support; install it with `--features gpu`")
}
