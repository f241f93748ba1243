//! What can go wrong.

/// A request that an arena or a pool refused. It is left as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    #[error("the requested size is more than this machine can address")]
    Overflow,
    #[error("the system refused to allocate {bytes} bytes")]
    Allocation { bytes: usize },
    #[error("an alignment of {bytes} bytes is not a power of two")]
    Alignment { bytes: usize },
}
