//! Why a GPU cannot be used.

/// The result of anything here that can fail.
pub(crate) type Result<T, E = GpuError> = std::result::Result<T, E>;

/// Why a GPU cannot be used. Work never moves to the CPU instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum GpuError {
    #[error("no usable GPU was found ({reasons}); install the card's driver, or use the CPU")]
    NoGpu { reasons: String },
    #[error("there is no GPU {ordinal}: this machine has {count}, numbered from 0")]
    NoSuchGpu { ordinal: usize, count: usize },
    #[error(
        "the GPU is out of memory: {what} would take {} more, with {} free; \
         free some, or use fewer rows or bins",
        size(*.needed), size(*.free)
    )]
    OutOfMemory { what: &'static str, needed: usize, free: usize },
    #[error("too large for this GPU: {what} would be {found}, and its limit is {limit}")]
    TooLarge { what: &'static str, found: usize, limit: usize },
    #[error("{name} gave a wrong answer to a test problem; update its driver, or use the CPU")]
    WrongAnswer { name: String },
    #[error(
        "cannot load NVRTC, which compiles kernels for NVIDIA cards; install the CUDA toolkit \
         or the nvidia-cuda-nvrtc package, and put its lib folder on LD_LIBRARY_PATH"
    )]
    NoCompiler,
    #[error("cannot compile the GPU kernel {kernel}: {log}")]
    Compile { kernel: String, log: String },
    #[error("the GPU's driver failed: {0}")]
    Driver(String),
}

impl From<GpuError> for boskage_gbdt_core::Error {
    fn from(error: GpuError) -> Self {
        Self::Device(Box::new(error))
    }
}

fn size(bytes: usize) -> String {
    match bytes >> 20 {
        0..10 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        mebibytes => format!("{mebibytes} MiB"),
    }
}
