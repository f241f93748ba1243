//! What everything on one card shares: its memory, its compiled kernels and its idle streams.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytemuck::Pod;

use super::launch::KernelKey;
use super::{Driver, Kernel, Memory, Specs, Stream};
use crate::error::{GpuError, Result};

/// What a [`Gpu`](crate::Gpu) has used, from [`Gpu::take_usage`](crate::Gpu::take_usage).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Usage {
    /// The most card memory held at once, without the driver's own.
    pub peak_bytes: usize,
    /// Time spent compiling kernels, or fetching them from the cache.
    pub compiling: Duration,
    /// Each kernel by name. Empty unless profiling is on.
    pub kernels: BTreeMap<&'static str, Timing>,
}

/// The cost of one kernel.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Timing {
    /// How often it ran.
    pub calls: u64,
    /// From issuing each call to seeing it finish.
    pub time: Duration,
}

pub(crate) struct Card {
    // Streams must go before the driver that made them.
    idle: Mutex<Vec<Box<dyn Stream>>>,
    driver: Box<dyn Driver>,
    kernels: Mutex<HashMap<KernelKey, (Kernel, usize)>>,
    held: AtomicUsize,
    pub memory_limit: AtomicUsize,
    /// The rows of all binned matrices, each of which will need its margins and gradients.
    pub binned_rows: AtomicUsize,
    usage: Mutex<Usage>,
    pub profiling: AtomicBool,
}

/// Locks data that a panic cannot leave half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Card {
    pub fn new(driver: Box<dyn Driver>) -> Arc<Self> {
        Arc::new(Self {
            idle: Mutex::default(),
            driver,
            kernels: Mutex::default(),
            held: AtomicUsize::new(0),
            memory_limit: AtomicUsize::new(usize::MAX),
            binned_rows: AtomicUsize::new(0),
            usage: Mutex::default(),
            profiling: false.into(),
        })
    }

    pub fn specs(&self) -> &Specs {
        self.driver.specs()
    }

    pub fn held_bytes(&self) -> usize {
        self.held.load(Relaxed)
    }

    pub fn free_bytes(&self) -> Result<usize> {
        let held = self.held.load(Relaxed);
        Ok(self.driver.free_bytes(held)?.min(self.memory_limit.load(Relaxed).saturating_sub(held)))
    }

    /// A buffer of `len` values, not yet set. `what` names them in errors.
    pub fn buffer<T: Pod>(self: &Arc<Self>, what: &'static str, len: usize) -> Result<Buffer> {
        let bytes = len.saturating_mul(size_of::<T>());
        let limit = self.specs().buffer_bytes;
        if bytes > limit {
            return Err(GpuError::TooLarge { what, found: bytes, limit });
        }
        let bytes = bytes.max(1).next_multiple_of(16);
        let allowed = self.held.load(Relaxed) + bytes <= self.memory_limit.load(Relaxed);
        let Some(memory) = (if allowed { self.driver.allocate(bytes)? } else { None }) else {
            return Err(GpuError::OutOfMemory { what, needed: bytes, free: self.free_bytes()? });
        };
        let held = self.held.fetch_add(bytes, Relaxed) + bytes;
        let mut usage = lock(&self.usage);
        usage.peak_bytes = usage.peak_bytes.max(held);
        Ok(Buffer(Arc::new(Allocation { card: Arc::clone(self), memory, bytes })))
    }

    /// A grid for a kernel whose threads stride over `items`.
    pub fn grid_over(&self, items: usize) -> [usize; 2] {
        let specs = self.specs();
        [items.div_ceil(specs.threads).min(8 * specs.processors), 1]
    }

    pub fn take_usage(&self) -> Usage {
        let fresh = Usage { peak_bytes: self.held.load(Relaxed), ..Usage::default() };
        std::mem::replace(&mut lock(&self.usage), fresh)
    }

    #[cfg(all(test, feature = "cuda"))]
    pub fn kernels(&self) -> Vec<Kernel> {
        lock(&self.kernels).values().map(|&(kernel, _)| kernel).collect()
    }

    /// The driver's number for a kernel, which is compiled on first use.
    pub(super) fn load(&self, kernel: &Kernel) -> Result<usize> {
        let mut kernels = lock(&self.kernels);
        if let Some(&(_, number)) = kernels.get(&kernel.key()) {
            return Ok(number);
        }
        let start = Instant::now();
        let number = self.driver.load(kernel.define())?;
        kernels.insert(kernel.key(), (*kernel, number));
        lock(&self.usage).compiling += start.elapsed();
        Ok(number)
    }

    pub(super) fn record(&self, kernel: &'static str, time: Duration) {
        let mut usage = lock(&self.usage);
        let timing = usage.kernels.entry(kernel).or_default();
        timing.calls += 1;
        timing.time += time;
    }

    /// Streams are reused because pinning their staging areas takes milliseconds.
    pub(super) fn take_stream(&self) -> Result<Box<dyn Stream>> {
        let idle = lock(&self.idle).pop();
        idle.map_or_else(|| self.driver.stream(), Ok)
    }

    pub(super) fn return_stream(&self, stream: Box<dyn Stream>) {
        lock(&self.idle).push(stream);
    }
}

/// Card memory, freed with its last clone. A queue holds a clone while its commands need one.
#[derive(Clone)]
pub(crate) struct Buffer(Arc<Allocation>);

struct Allocation {
    card: Arc<Card>,
    memory: Memory,
    bytes: usize,
}

impl Buffer {
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    pub(super) fn memory(&self) -> Memory {
        self.0.memory
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.card.driver.release(self.memory);
        self.card.held.fetch_sub(self.bytes, Relaxed);
    }
}
