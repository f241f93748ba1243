//! What can go wrong in building a data set or loading from it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

/// The result of building a data set or loading from it.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A data set could not be built, or a sample could not be loaded. Each message is complete
/// without its chain of sources.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is unknown, missing or out of range.
    #[error("{place}{}{problem}", if .place.is_empty() { "" } else { ": " })]
    Config {
        /// The way to the setting, such as `dataset.pipeline[2].prob`; empty at the top.
        place: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A file or folder could not be read.
    #[error("cannot read {}: {cause}", .path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file was read, and what it holds cannot be used.
    #[error("{}: {problem}", .path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A sample was asked for that the data set does not have.
    #[error("there is no sample {index} in a data set of {len}")]
    Index {
        /// The position asked for.
        index: usize,
        /// The length of the data set.
        len: usize,
    },
    /// Loading a sample failed for a reason that does not itself name a file.
    #[error("{name}: {cause}")]
    Sample {
        /// The sample's [name](super::Dataset::name).
        name: String,
        /// The failure.
        cause: Box<Error>,
    },
    /// A data set, a transform or the collation panicked.
    #[error("panicked: {0}")]
    Panic(String),
    /// Any other failure, such as one in a user's data set or transform.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps a message or another library's error.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }

    /// The setting `key` is wrong.
    pub fn config(key: &str, problem: impl Into<String>) -> Self {
        Self::Config { place: key.to_owned(), problem: problem.into() }
    }

    pub(crate) fn io(path: &Path, cause: std::io::Error) -> Self {
        Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn content(path: &Path, problem: impl ToString) -> Self {
        Self::Content { path: path.to_owned(), problem: problem.to_string() }
    }

    /// Records that a setting's place lies inside `outer`.
    pub(crate) fn within(self, outer: &str) -> Self {
        let Self::Config { place, problem } = self else { return self };
        let dot = if place.is_empty() || place.starts_with('[') { "" } else { "." };
        Self::Config { place: format!("{outer}{dot}{place}"), problem }
    }
}

/// Runs users' code so that any failure, a panic included, comes back naming the sample.
pub(crate) fn guarded<T>(
    name: impl FnOnce() -> String,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|panic| Err(Error::Panic(message(&*panic)))).map_err(|error| match error
    {
        Error::Io { .. } | Error::Content { .. } | Error::Sample { .. } => error,
        _ => Error::Sample { name: name(), cause: Box::new(error) },
    })
}

fn message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
}
