//! Indexed collections of samples, the ways to combine them, and building them from JSON.
//!
//! A data set holds no random state: whoever asks for a sample passes the [`Key`] that its
//! augmentation draws from. Ordering, batching and threads belong to [`crate::loader`].

mod arrays;
mod class_folder;
mod combine;
pub(crate) mod config;
mod error;
mod fan_out;
pub(crate) mod listing;
mod registry;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub(crate) use arrays::for_tuples;
pub use arrays::{ArrayRows, Arrays};
pub use boskage_tensor_core::random::Key;
pub use class_folder::ClassFolder;
pub use combine::{ConcatDataset, RepeatDataset, Subset, random_split};
pub use config::read_config;
pub(crate) use error::guarded;
pub use error::{Error, Result};
pub use registry::Registry;

/// Samples that can be fetched by position, from any thread.
///
/// Only [`len`](Self::len) and [`get`](Self::get) have to be written.
pub trait Dataset: Any + Send + Sync {
    /// One sample.
    type Item: 'static;

    /// How many samples there are.
    fn len(&self) -> usize;

    /// Whether there are none.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sample at `index`, augmented with draws from `key` and from nothing else.
    ///
    /// # Errors
    /// When `index` is past the end, or the sample cannot be read.
    fn get(&self, index: usize, key: Key) -> Result<Self::Item>;

    /// The sample as it is stored, without augmentation.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    fn original(&self, index: usize) -> Result<Self::Item> {
        match self.delegate(index) {
            Some((inner, index)) => inner.original(index),
            None => self.get(index, Key::new(0)),
        }
    }

    /// What an error message calls the sample: its file, if it has one.
    fn name(&self, index: usize) -> String {
        match self.delegate(index) {
            Some((inner, index)) => inner.name(index),
            None => format!("sample {index}"),
        }
    }

    /// What the labels stand for, if that is known.
    fn classes(&self) -> Option<&Classes> {
        None
    }

    /// For a data set that wraps others: the one that holds `index`, and the index there.
    fn delegate(&self, _index: usize) -> Option<(&dyn Dataset<Item = Self::Item>, usize)> {
        None
    }
}

/// A data set of any type, which wrappers and loaders can share.
pub type SharedDataset<T> = Arc<dyn Dataset<Item = T>>;

impl<T: 'static> dyn Dataset<Item = T> {
    /// The data set as its own type, if that is `D`.
    pub fn downcast_ref<D: Dataset>(&self) -> Option<&D> {
        (self as &dyn Any).downcast_ref()
    }
}

impl<T: 'static> fmt::Debug for dyn Dataset<Item = T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dataset").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// The classes of a data set, in label order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Classes {
    /// A name for each label.
    pub names: Vec<String>,
    /// An RGB colour to draw each label in.
    pub palette: Option<Vec<[u8; 3]>>,
}

/// Samples that are already in memory.
#[derive(Clone, Debug)]
pub struct InMemory<T>(pub Vec<T>);

impl<T: Clone + Send + Sync + 'static> Dataset for InMemory<T> {
    type Item = T;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, index: usize, _key: Key) -> Result<T> {
        self.0.get(index).cloned().ok_or(Error::Index { index, len: self.len() })
    }
}
