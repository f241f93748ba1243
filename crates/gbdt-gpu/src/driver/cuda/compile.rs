//! From a kernel's definition to machine code for an NVIDIA card, through a cache on disk.

use std::ffi::{CStr, CString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use cubecl::Compiler;
use cubecl::prelude::{AddressType, ExecutionMode, KernelDefinition};
use cubecl_cpp::cuda::{CudaDialect, mma::CudaWmmaCompiler};
use cubecl_cpp::shared::{CompilationOptions, CppCompiler, CppSupportedFeatures};
use cudarc::nvrtc::{result as nvrtc, sys};

use crate::driver::card::lock;
use crate::error::{GpuError, MIN_CAPABILITY, Result};

/// Changes whenever the layout of a cached file does.
const CACHE_VERSION: u32 = 1;
/// The first with `__grid_constant__`, by which kernels take their scalars.
const MIN_NVRTC: [i32; 2] = [11, 7];

/// The NVRTC that was loaded, and the card that it compiles for.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Target {
    pub nvrtc_version: [i32; 2],
    /// A compute capability such as 90.
    pub capability: i32,
}

impl Target {
    /// Fails unless there is an NVRTC that knows this compute capability.
    pub fn new(capability: i32) -> Result<Self> {
        // SAFETY: loading NVRTC runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Err(GpuError::NoCompiler);
        }
        let [mut major, mut minor] = [0; 2];
        // SAFETY: NVRTC writes one number through each pointer.
        unsafe { sys::nvrtcVersion(&raw mut major, &raw mut minor) }
            .result()
            .map_err(|_| GpuError::NoCompiler)?;
        let version = [major, minor];
        if capability < MIN_CAPABILITY
            || version < MIN_NVRTC
            || !capabilities().contains(&capability)
        {
            return Err(GpuError::UnsupportedCard { version, capability });
        }
        Ok(Self { nvrtc_version: version, capability })
    }
}

/// The compute capabilities that the loaded NVRTC compiles for.
fn capabilities() -> Vec<i32> {
    let mut count = 0;
    // SAFETY: the list has the length that NVRTC gave.
    unsafe {
        if sys::nvrtcGetNumSupportedArchs(&raw mut count).result().is_err() {
            return Vec::new();
        }
        let mut known = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(known.as_mut_ptr()).result().map_or(Vec::new(), |()| known)
    }
}

/// A kernel as CUDA C++.
pub(crate) struct CudaSource {
    pub name: String,
    pub text: String,
    pub threads: u32,
    pub shared_bytes: u32,
}

impl CudaSource {
    pub fn new(kernel: KernelDefinition) -> Result<Self> {
        // CubeCL numbers its temporaries from one global counter.
        static TRANSLATING: Mutex<()> = Mutex::new(());
        let _alone = lock(&TRANSLATING);

        let name = kernel.options.kernel_name.clone();
        let threads = kernel.cube_dim.x;
        let supports_features = CppSupportedFeatures { grid_constants: true, ..Default::default() };
        let options = CompilationOptions { warp_size: 32, supports_features };
        let index = AddressType::U32.unsigned_type();
        let code = CppCompiler::<CudaDialect<CudaWmmaCompiler>>::default()
            .compile(kernel, &options, ExecutionMode::Unchecked, index)
            .map_err(|error| GpuError::Compile { kernel: name.clone(), log: error.to_string() })?;
        let text = tidy(&code.to_string());
        Ok(Self { name, text, threads, shared_bytes: code.shared_memory_size() as u32 })
    }

    /// The machine code, from the user's cache if it is there.
    pub fn cached_code(&self, target: Target) -> Result<Vec<u8>> {
        match dirs::cache_dir() {
            Some(folder) => self.code_cached_in(&folder.join("boskage/kernels"), target),
            None => self.code(target),
        }
    }

    pub fn code_cached_in(&self, folder: &Path, target: Target) -> Result<Vec<u8>> {
        let key = digest((CACHE_VERSION, &self.text, target, options(target)));
        let path = folder.join(format!("{}-{key:016x}", self.name));
        // The driver takes code without its length, so a damaged file must never reach it.
        if let Ok(file) = std::fs::read(&path)
            && let Some((sum, code)) = file.split_first_chunk()
            && u64::from_le_bytes(*sum) == digest(code)
        {
            return Ok(code.to_vec());
        }
        let code = self.code(target)?;
        // A cache that cannot be written only costs time.
        let _ = store(folder, path, &code);
        Ok(code)
    }

    fn code(&self, target: Target) -> Result<Vec<u8>> {
        let failure = |log: String| GpuError::Compile { kernel: self.name.clone(), log };
        let text = CString::new(&*self.text).expect("generated code has no NUL");
        let program = nvrtc::create_program(&text, None).map_err(|e| failure(e.to_string()))?;
        // SAFETY: the program lives until the last line, and `code` has the size that NVRTC gave.
        unsafe {
            let compiled = nvrtc::compile_program(program, &options(target)).and_then(|()| {
                let mut size = 0;
                sys::nvrtcGetCUBINSize(program, &raw mut size).result()?;
                let mut code = vec![0u8; size];
                sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast()).result()?;
                Ok(code)
            });
            let compiled = compiled.map_err(|error| match nvrtc::get_program_log(program) {
                Ok(log) => failure(CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned()),
                Err(_) => failure(error.to_string()),
            });
            let _ = nvrtc::destroy_program(program);
            compiled
        }
    }
}

/// Drops the header, since NVRTC has all that we use built in, and sorts the declarations, which
/// CubeCL writes in an order that changes from run to run and would defeat the cache.
fn tidy(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().filter(|&it| it != "#include <cuda_runtime.h>").collect();
    let declares = |line: &str| {
        let name = line.strip_suffix(';').and_then(|rest| rest.split_once(' '));
        name.is_some_and(|(_, name)| name.starts_with("l_") && !name.contains(' '))
    };
    lines.chunk_by_mut(|a, b| declares(a) && declares(b)).for_each(<[_]>::sort_unstable);
    lines.join("\n")
}

/// Without fused multiply-adds, every operation rounds as it does on the CPU.
fn options(target: Target) -> [String; 2] {
    [format!("--gpu-architecture=sm_{}", target.capability), "--fmad=false".into()]
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn store(folder: &Path, path: PathBuf, code: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&digest(code).to_le_bytes())?;
    file.write_all(code)?;
    file.persist(path)?;
    Ok(())
}
