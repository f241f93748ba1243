//! What can go wrong with a file, and where.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use boskage_tensor_core::atomic::WriteError;
use boskage_tensor_core::{ShapeError, TensorError};

/// The result of reading or writing a tensor file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with the file and the tensor that it concerns where those are known.
#[derive(Debug)]
pub struct Error(Box<Located>);

#[derive(Debug)]
struct Located {
    kind: ErrorKind,
    path: Option<PathBuf>,
    entry: Option<String>,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum ErrorKind {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Tensor(#[from] TensorError),
    #[error(
        "the file is cut short: it needs {needed} bytes and has {found}; copy or save it again"
    )]
    CutShort { needed: u64, found: u64 },
    #[error("the file changed while it was being read; run again once it is complete")]
    Changed,
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("{what} is not supported; {fix}")]
    Unsupported { what: String, fix: &'static str },
    #[error("{what} is past the limit of {limit}")]
    Limit { what: &'static str, limit: usize },
    #[error(
        "reading it would expand the file to {bytes} bytes, past the expansion limit of {limit}"
    )]
    Expansion { bytes: usize, limit: usize },
    #[error("expected {expected}, but found {found}")]
    Mismatch { expected: String, found: String },
    #[error("there is no tensor named {name:?}; the file holds {present}")]
    NoSuchName { name: String, present: String },
    #[error("one tensor is needed, but the file holds {present}")]
    NeedsName { present: String },
    #[error("two tensors are named {0:?}; rename one")]
    DuplicateName(String),
    #[error("NumPy has no bfloat16 type; cast to float32, which holds every value exactly")]
    NumpyLacksBf16,
    #[error("NumPy has no 8-bit floats; cast to float32, which holds every value exactly")]
    NumpyLacksFloat8,
    #[error("no tensor's name starts with {prefix:?}; the file holds {present}")]
    NoSuchPrefix { prefix: String, present: String },
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The file, unless the bytes came from memory or went to a stream.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    pub(crate) fn in_entry(mut self, name: &str) -> Self {
        if !name.is_empty() {
            self.0.entry.get_or_insert_with(|| name.to_owned());
        }
        self
    }

    pub(crate) fn damaged(what: impl fmt::Display) -> Self {
        ErrorKind::Damaged(what.to_string()).into()
    }

    pub(crate) fn unsupported(what: impl fmt::Display, fix: &'static str) -> Self {
        ErrorKind::Unsupported { what: what.to_string(), fix }.into()
    }

    pub(crate) fn mismatch(expected: impl fmt::Display, found: impl fmt::Display) -> Self {
        ErrorKind::Mismatch { expected: expected.to_string(), found: found.to_string() }.into()
    }

    /// Fails if a length or count that a file states is past its limit.
    pub(crate) fn check_limit(what: &'static str, found: usize, limit: usize) -> Result<()> {
        if found <= limit { Ok(()) } else { Err(ErrorKind::Limit { what, limit }.into()) }
    }

    pub(crate) fn cut_short(needed: usize, found: usize) -> Self {
        ErrorKind::CutShort { needed: needed as u64, found: found as u64 }.into()
    }
}

/// Runs `work`, and names the file and the entry in its error, unless that names them already.
pub(crate) fn locate<T>(
    path: Option<&Path>,
    name: &str,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    work().map_err(|mut error| {
        error.0.path = error.0.path.take().or(path.map(Path::to_owned));
        error.in_entry(name)
    })
}

pub(crate) fn in_file<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    locate(Some(path), "", work)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path() {
            write!(f, "{}: ", path.display())?;
        }
        if let Some(entry) = &self.0.entry {
            write!(f, "{entry:?}: ")?;
        }
        self.kind().fmt(f)
    }
}

impl std::error::Error for Error {}

impl<K: Into<ErrorKind>> From<K> for Error {
    fn from(kind: K) -> Self {
        Self(Box::new(Located { kind: kind.into(), path: None, entry: None }))
    }
}

impl From<WriteError> for Error {
    fn from(WriteError { path, source }: WriteError) -> Self {
        Self(Box::new(Located { kind: source.into(), path: Some(path), entry: None }))
    }
}

impl From<ShapeError> for ErrorKind {
    fn from(error: ShapeError) -> Self {
        Self::Tensor(error.into())
    }
}
