//! NVIDIA cards, through the CUDA driver.
#![allow(unsafe_code)]

mod compile;
#[cfg(test)]
mod tests;

use std::ffi::{CString, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cubecl::prelude::KernelDefinition;
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError, result};

use super::card::lock;
use super::{Driver, Memory, STAGING, Scalars, Specs, Stream};
use crate::error::{GpuError, Result};
use compile::{CudaSource, Target};

impl From<DriverError> for GpuError {
    fn from(error: DriverError) -> Self {
        let text = error.error_string().map(|text| text.to_string_lossy().into_owned());
        Self::Driver(text.unwrap_or_else(|_| format!("{:?}", error.0)))
    }
}

/// How many cards there are, or why there is none.
pub(crate) fn count() -> Result<usize, String> {
    // SAFETY: loading the driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err("no driver".into());
    }
    match CudaContext::device_count() {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Err("no card".into()),
        Ok(count) => Ok(count as usize),
        Err(error) => Err(GpuError::from(error).to_string()),
    }
}

pub(crate) fn open(ordinal: usize) -> Result<Box<dyn Driver>> {
    let context = CudaContext::new(ordinal)?;
    let number = |attribute| context.attribute(attribute).map(|value| value as usize);
    let specs = Specs {
        name: context.name()?,
        software: false,
        plane: 32,
        threads: 256,
        most_threads: 1024,
        processors: number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        shared_bytes: number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        // Kernels index four-byte words with 32 bits.
        buffer_bytes: 15 << 30,
    };
    let (major, minor) = context.compute_capability()?;
    let target = Target::new(major * 10 + minor)?;
    let shared = Arc::new(Shared { context, functions: Mutex::default() });
    Ok(Box::new(Cuda { shared, specs, target }))
}

struct Cuda {
    shared: Arc<Shared>,
    specs: Specs,
    target: Target,
}

struct Shared {
    context: Arc<CudaContext>,
    functions: Mutex<Vec<Function>>,
}

#[derive(Clone, Copy)]
struct Function {
    module: sys::CUmodule,
    entry: sys::CUfunction,
    threads: u32,
    shared_bytes: u32,
}

// SAFETY: the driver's handles may be used from any thread that has bound their context.
unsafe impl Send for Function {}

impl Driver for Cuda {
    fn specs(&self) -> &Specs {
        &self.specs
    }

    fn free_bytes(&self, _held: usize) -> Result<usize> {
        self.shared.context.bind_to_thread()?;
        Ok(result::mem_get_info()?.0)
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Memory>> {
        self.shared.context.bind_to_thread()?;
        // SAFETY: the host never follows the pointer.
        match unsafe { result::malloc_sync(bytes) } {
            Ok(buffer) => Ok(Some(Memory {
                buffer,
                #[cfg(feature = "vulkan")]
                backing: 0,
            })),
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn release(&self, memory: Memory) {
        if self.shared.context.bind_to_thread().is_ok() {
            // SAFETY: `allocate` made it, and its one owner releases it once.
            let _ = unsafe { result::free_sync(memory.buffer) };
        }
    }

    fn load(&self, kernel: KernelDefinition) -> Result<usize> {
        let source = CudaSource::new(kernel)?;
        let code = source.cached_code(self.target)?;
        let name = CString::new(source.name).expect("an identifier has no NUL");
        let CudaSource { threads, shared_bytes, .. } = source;
        self.shared.context.bind_to_thread()?;
        // SAFETY: `code` is NVRTC's whole output, and the module stays loaded as long as `shared`.
        let function = unsafe {
            let module = result::module::load_data(code.as_ptr().cast())?;
            let entry = result::module::get_function(module, name)?;
            let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            sys::cuFuncSetAttribute(entry, limit, shared_bytes as i32).result()?;
            Function { module, entry, threads, shared_bytes }
        };
        let mut functions = lock(&self.shared.functions);
        functions.push(function);
        Ok(functions.len() - 1)
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        let context = &self.shared.context;
        let stream = context.new_stream()?;
        let left = [context.new_event(None)?, context.new_event(None)?];
        // SAFETY: the allocation has this size, and is set before any slice of it is made.
        let staging = unsafe {
            let staging = result::malloc_host(2 * STAGING, 0)?.cast::<u8>();
            staging.write_bytes(0, 2 * STAGING);
            staging
        };
        Ok(Box::new(Commands { shared: Arc::clone(&self.shared), stream, staging, left, area: 0 }))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.context.bind_to_thread().is_ok() {
            for function in lock(&self.functions).drain(..) {
                // SAFETY: every stream that could run it holds `self`, and so has gone.
                let _ = unsafe { result::module::unload(function.module) };
            }
        }
    }
}

struct Commands {
    shared: Arc<Shared>,
    stream: Arc<CudaStream>,
    /// Two pinned areas: the host fills one while the card empties the other.
    staging: *mut u8,
    /// When each area was last left.
    left: [CudaEvent; 2],
    area: usize,
}

// SAFETY: `staging` belongs to this value alone.
unsafe impl Send for Commands {}

impl Commands {
    fn bound(&self) -> Result<sys::CUstream> {
        self.shared.context.bind_to_thread()?;
        Ok(self.stream.cu_stream())
    }

    fn address(&self, range: &Range<usize>) -> *mut u8 {
        assert!(range.start <= range.end && range.end <= STAGING);
        self.staging.wrapping_add(self.area * STAGING + range.start)
    }
}

impl Stream for Commands {
    fn staged(&mut self, range: Range<usize>) -> &mut [u8] {
        // SAFETY: `address` checked the range, and the queue keeps unfinished copies out of it.
        unsafe { std::slice::from_raw_parts_mut(self.address(&range), range.len()) }
    }

    fn turn(&mut self) -> Result<()> {
        self.left[self.area].record(&self.stream)?;
        self.area ^= 1;
        Ok(self.left[self.area].synchronize()?)
    }

    fn copy_in(&mut self, from: Range<usize>, to: Memory, offset: usize) -> Result<()> {
        let host = self.address(&from).cast();
        let card = to.buffer + offset as u64;
        // SAFETY: the queue checked the card's range, and keeps both ends until the copy is done.
        Ok(unsafe { sys::cuMemcpyHtoDAsync_v2(card, host, from.len(), self.bound()?) }.result()?)
    }

    fn copy_out(&mut self, from: Memory, offset: usize, to: Range<usize>) -> Result<()> {
        let host = self.address(&to).cast();
        let card = from.buffer + offset as u64;
        // SAFETY: as in `copy_in`.
        Ok(unsafe { sys::cuMemcpyDtoHAsync_v2(host, card, to.len(), self.bound()?) }.result()?)
    }

    fn launch(
        &mut self,
        kernel: usize,
        [x, y]: [u32; 2],
        buffers: &[Memory],
        scalars: &Scalars,
    ) -> Result<()> {
        let Function { entry, threads, shared_bytes, .. } = lock(&self.shared.functions)[kernel];
        let pointers = buffers.iter().map(|memory| (&raw const memory.buffer).cast::<c_void>());
        let mut arguments: Vec<_> = pointers.chain([scalars.as_ptr().cast()]).collect();
        let list = arguments.as_mut_ptr().cast();
        let stream = self.bound()?;
        // SAFETY: `launch!` declares the kernel's parameters from these same arguments: a pointer
        // for each buffer, then one struct no longer than `Scalars`. The driver copies them now.
        let status = unsafe {
            sys::cuLaunchKernel(
                entry,
                x,
                y,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream,
                list,
                null_mut(),
            )
        };
        Ok(status.result()?)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if self.wait().is_ok() {
            // SAFETY: `stream` allocated it, and no copy is left to use it.
            let _ = unsafe { result::free_host(self.staging.cast()) };
        }
    }
}
