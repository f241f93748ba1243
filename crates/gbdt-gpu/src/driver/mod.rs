//! Memory, copies and launches on one card.
//!
//! CubeCL only compiles the kernels. Its runtimes pass every call to a worker thread, where a failed
//! allocation or compilation goes unreported, and they copy each upload once more on the host. So
//! the two back ends here talk to the drivers themselves, and hold all of the crate's `unsafe`.

mod card;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod launch;
mod queue;
#[cfg(feature = "vulkan")]
pub(crate) mod vulkan;

use std::ops::Range;

use cubecl::prelude::KernelDefinition;

use crate::error::Result;
pub(crate) use card::{Buffer, Card};
pub use card::{Timing, Usage};
pub(crate) use launch::{Kernel, Signature, launch};
pub(crate) use queue::{Queue, parts};

/// The bytes in each of a stream's two staging areas, and so the most that one copy moves.
pub(crate) const STAGING: usize = 16 << 20;

/// The most cubes along one side of a grid that every driver allows.
pub(crate) const MAX_CUBES: usize = 65_535;

/// A kernel's scalar arguments, followed by room for the array lengths that ours never ask for.
type Scalars = [u32; 64];

/// What a card is and what it can hold.
#[derive(Clone, Debug)]
pub(crate) struct Specs {
    pub name: String,
    /// Whether the CPU is standing in for a card.
    pub software: bool,
    /// Threads that run in lockstep.
    pub plane: usize,
    /// The threads of a cube that has no reason for another size.
    pub threads: usize,
    /// The threads of a cube that should be as large as possible.
    pub most_threads: usize,
    /// How many of the largest cubes run at once.
    pub processors: usize,
    /// The shared memory of one cube.
    pub shared_bytes: usize,
    /// The largest buffer that a kernel can see.
    pub buffer_bytes: usize,
}

/// A driver's names for one allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory {
    #[cfg(any(feature = "cuda", feature = "vulkan"))]
    buffer: u64,
    #[cfg(feature = "vulkan")]
    backing: u64,
}

/// One opened card.
pub(crate) trait Driver: Send + Sync {
    fn specs(&self) -> &Specs;

    /// The bytes that could still be allocated, given that we hold `held`.
    fn free_bytes(&self, held: usize) -> Result<usize>;

    /// `None` when the card is full.
    fn allocate(&self, bytes: usize) -> Result<Option<Memory>>;

    /// No stream may still be using `memory`.
    fn release(&self, memory: Memory);

    /// Compiles a kernel, and returns its number.
    fn load(&self, kernel: KernelDefinition) -> Result<usize>;

    fn stream(&self) -> Result<Box<dyn Stream>>;
}

/// Commands that run in order, later. Ranges are bytes of the current staging area.
pub(crate) trait Stream: Send {
    /// Host memory that the card can reach. No unfinished copy may be using the range.
    fn staged(&mut self, range: Range<usize>) -> &mut [u8];

    /// Makes a staging area current that no unfinished copy is using.
    fn turn(&mut self) -> Result<()>;

    fn copy_in(&mut self, from: Range<usize>, to: Memory, offset: usize) -> Result<()>;

    fn copy_out(&mut self, from: Memory, offset: usize, to: Range<usize>) -> Result<()>;

    fn launch(
        &mut self,
        kernel: usize,
        grid: [u32; 2],
        buffers: &[Memory],
        scalars: &Scalars,
    ) -> Result<()>;

    /// Returns once every command has finished.
    fn wait(&mut self) -> Result<()>;
}
