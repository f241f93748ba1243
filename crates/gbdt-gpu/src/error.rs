//! Why a GPU cannot be used.

/// The result of anything here that can fail.
pub(crate) type Result<T, E = GpuError> = std::result::Result<T, E>;

/// The oldest compute capability that the kernels compile for, which is the V100's.
pub(crate) const MIN_CAPABILITY: i32 = 70;

/// CUDA 13 dropped the V100, so the advice is the last NVRTC before it.
const GET_NVRTC: &str = "run `pip install nvidia-cuda-nvrtc-cu12` or install CUDA 12.9, \
    and put its lib folder first on LD_LIBRARY_PATH";
/// The newest compute capability that this NVRTC compiles for.
const MAX_ADVISED_CAPABILITY: i32 = 121;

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
    #[error("cannot load NVRTC, which compiles kernels for NVIDIA cards; {GET_NVRTC}")]
    NoCompiler,
    #[error(
        "NVRTC {}.{} cannot compile for this card's compute capability {}.{}; {}",
        .version[0], .version[1], .capability / 10, .capability % 10, nvrtc_advice(*.capability)
    )]
    UnsupportedCard { version: [i32; 2], capability: i32 },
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

fn nvrtc_advice(capability: i32) -> &'static str {
    match capability {
        ..MIN_CAPABILITY => "a card this old needs Vulkan",
        MIN_CAPABILITY..=MAX_ADVISED_CAPABILITY => GET_NVRTC,
        _ => {
            "run `pip install -U nvidia-cuda-nvrtc`, and put its lib folder first on LD_LIBRARY_PATH"
        }
    }
}

fn size(bytes: usize) -> String {
    match bytes >> 20 {
        0..10 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        mebibytes => format!("{mebibytes} MiB"),
    }
}
