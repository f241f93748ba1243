//! What can go wrong.

/// A request that an arena or a pool refused. It is left as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    #[error("the requested size is more than this machine can address")]
    Overflow,
    #[error(transparent)]
    Shape(#[from] boskage_tensor_core::ShapeError),
    #[error("the system refused to allocate {bytes} bytes")]
    Allocation { bytes: usize },
    #[error("an alignment of {bytes} bytes is not a power of two")]
    Alignment { bytes: usize },
    #[error("{value} is not a size: it is negative or too large")]
    Size { value: String },
    #[error("the arena would take {bytes} bytes, more than its limit of {limit}")]
    Limit { bytes: usize, limit: usize },
    #[error("the name {name:?} is taken; choose another")]
    DuplicateName { name: String },
    #[error("the name {name:?} starts with \"d_\", which is kept for gradients; choose another")]
    ReservedName { name: String },
    #[error("a merged arena cannot grow or move, and only `nest` takes it as a child")]
    Sealed,
    #[error("two of the handles name the same memory; borrow each once")]
    Overlap,
    #[error(
        "the handle is from another arena, from before `clear`, or shared by two merged clones; get \
         a new one with `handle(name)`"
    )]
    ForeignHandle,
    #[error("no slot is in the group {name:?}")]
    NoSuchGroup { name: String },
    #[error("the arena holds {expected} weights, but {found} were given")]
    Length { expected: usize, found: usize },
    #[cfg(feature = "checkpoint")]
    #[error(transparent)]
    File(#[from] boskage_tensor_io::Error),
    #[cfg(feature = "checkpoint")]
    #[error("{}: {problem}", .path.display())]
    Checkpoint { path: std::path::PathBuf, problem: String },
}
