//! What every format's parser produces: the names in a file, and where their bytes lie.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use crate::{Error, Layout, Result};

#[derive(Debug, Default)]
pub(crate) struct Index {
    pub entries: Vec<Entry>,
    pub values: Vec<(String, Value)>,
    /// Whether the file has nested containers, whose structure a conversion loses.
    pub is_nested: bool,
}

impl Index {
    /// Adds a suffix to each name that repeats, and returns the position of each name.
    pub fn make_names_unique(&mut self) -> HashMap<String, usize> {
        let mut positions = HashMap::with_capacity(self.entries.len());
        for (position, entry) in self.entries.iter_mut().enumerate() {
            // The key "a.b" and the key "b" within "a" spell the same name.
            while positions.contains_key(&entry.name) {
                entry.name = format!("{}~{position}", entry.name);
            }
            positions.insert(entry.name.clone(), position);
        }
        positions
    }
}

/// One tensor of a file, or an object in its place that cannot be read.
#[derive(Debug)]
pub struct Entry {
    pub(crate) name: String,
    /// Which of a checkpoint's files holds it.
    pub(crate) shard: usize,
    content: Result<Stored, Unsupported>,
}

impl Entry {
    pub(crate) fn new(name: impl Into<String>, content: Result<Stored, Unsupported>) -> Self {
        Self { name: name.into(), shard: 0, content }
    }

    /// Empty for a file that is one bare tensor. Nested keys and positions are joined by dots.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type, shape and strides.
    ///
    /// # Errors
    /// When this is not a tensor of a supported type; the error names what it is.
    pub fn layout(&self) -> Result<&Layout> {
        Ok(&self.stored()?.layout)
    }

    /// Whether this is a tensor of floating-point numbers.
    pub fn is_float(&self) -> bool {
        self.content.as_ref().is_ok_and(|stored| stored.layout.dtype().is_float())
    }

    pub(crate) fn stored(&self) -> Result<&Stored> {
        self.content
            .as_ref()
            .map_err(|unsupported| Error::from(unsupported.clone()).in_entry(&self.name))
    }
}

/// Why one entry cannot be read. The others still can.
#[derive(Clone, Debug)]
pub(crate) struct Unsupported {
    pub what: String,
    pub fix: &'static str,
}

impl Unsupported {
    /// An element type that tensors cannot hold.
    pub fn of_type(what: String) -> Self {
        Self { what, fix: "save it as booleans, integers, or real floats such as float32" }
    }
}

impl From<Unsupported> for Error {
    fn from(unsupported: Unsupported) -> Self {
        Self::unsupported(unsupported.what, unsupported.fix)
    }
}

/// A tensor that starts `offset` bytes into `region`, and that the parser found to end within it.
#[derive(Debug)]
pub(crate) struct Stored {
    pub layout: Layout,
    pub region: Region,
    pub offset: usize,
}

/// Bytes of the file.
#[derive(Clone, Debug)]
pub(crate) enum Region {
    Plain(Range<usize>),
    #[cfg(any(feature = "npz", feature = "torch"))]
    Member(crate::archive::Packed),
}

impl Region {
    /// The length once unpacked.
    pub fn len(&self) -> usize {
        match self {
            Self::Plain(range) => range.len(),
            #[cfg(any(feature = "npz", feature = "torch"))]
            Self::Member(packed) => packed.len,
        }
    }
}

/// What a file holds beside its tensors: a checkpoint's epoch, or safetensors metadata.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the Python value of that name")]
pub enum Value {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => write!(f, "{}", bytes.escape_ascii()),
        }
    }
}
