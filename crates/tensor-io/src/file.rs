//! An open file of any format, whose tensors are read one at a time by name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use boskage_tensor_core::tensor::Bytes;

use crate::error::in_file;
use crate::index::{Index, Region, Stored};
use crate::source::InputBytes;
use crate::{Access, Entry, Error, ErrorKind, Format, Result, Tensor, Value, format};

/// An npy, npz, torch or safetensors file. Opening it reads names and shapes, but no tensor.
#[derive(Debug)]
pub struct TensorFile {
    path: Option<PathBuf>,
    format: Format,
    source: InputBytes,
    index: Index,
    positions: HashMap<String, usize>,
    expansion_limit: usize,
}

impl TensorFile {
    /// Opens a file, whose format is told from its content and not its name.
    ///
    /// # Errors
    /// When it cannot be read, is of no known format, or is damaged.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || Self::new(InputBytes::open(path)?, Some(path.to_owned())))
    }

    /// As [`open`](Self::open), for a file that is in memory.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::new(Bytes::new(bytes).into(), None)
    }

    fn new(source: InputBytes, path: Option<PathBuf>) -> Result<Self> {
        let (format, mut index) = format::recognise(&source)?;
        let mut positions = HashMap::with_capacity(index.entries.len());
        for (position, entry) in index.entries.iter_mut().enumerate() {
            // The key "a.b" and the key "b" within "a" spell the same name.
            while positions.contains_key(&entry.name) {
                entry.name = format!("{}~{position}", entry.name);
            }
            positions.insert(entry.name.clone(), position);
        }
        let expansion_limit = source.bytes().len().saturating_mul(100).saturating_add(1 << 30);
        Ok(Self { path, format, source, index, positions, expansion_limit })
    }

    /// Sets the most bytes that one read or one conversion may yield.
    ///
    /// Compression, broadcast axes and shared storage let a small file describe huge tensors. The
    /// default is 1 GiB plus 100 times the size of the file.
    #[must_use]
    pub fn with_expansion_limit(self, bytes: usize) -> Self {
        Self { expansion_limit: bytes, ..self }
    }

    /// The format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The tensors, in the order of the file.
    pub fn entries(&self) -> &[Entry] {
        &self.index.entries
    }

    /// The numbers and text beside the tensors, named as they are.
    pub fn values(&self) -> &[(String, Value)] {
        &self.index.values
    }

    /// Whether the file is a list or holds containers, as a torch checkpoint does.
    pub fn is_nested(&self) -> bool {
        self.index.is_nested
    }

    /// SciPy's name for the sparse matrix that the file holds, such as `csr`.
    pub fn sparse_format(&self) -> Option<&str> {
        match (self.format, self.values()) {
            (Format::Npz, [(_, Value::Text(format))]) => Some(format),
            _ => None,
        }
    }

    /// The SciPy CSR, CSC or COO matrix in the file, with its values rounded to `f32`. Repeated
    /// entries are summed, as SciPy does.
    ///
    /// # Errors
    /// When the file holds none, or its arrays do not fit together.
    #[cfg(feature = "npz")]
    pub fn read_sparse(&self) -> Result<boskage_tensor_core::Csr> {
        self.locate("", || crate::npz::sparse::read(self))
    }

    /// The name of the file's one tensor.
    ///
    /// # Errors
    /// When it has none or several, or an object that is not one.
    pub fn only_name(&self) -> Result<&str> {
        self.locate("", || match self.entries() {
            [only] => Ok(only.name()),
            [] => Err(Error::mismatch("a tensor", "none in the file")),
            several => {
                several.iter().try_for_each(|entry| entry.layout().map(drop))?;
                Err(ErrorKind::NeedsName { present: self.summary() }.into())
            }
        })
    }

    /// Reads one tensor into memory. It keeps its strides, unless they skip most of its storage.
    ///
    /// # Errors
    /// When there is no such name, or its tensor is unsupported, damaged or past the
    /// [expansion limit](Self::with_expansion_limit).
    pub fn read(&self, name: &str) -> Result<Tensor> {
        self.get(name, Access::InMemory)
    }

    /// Maps one tensor without reading it, or comparing an npz member's checksum; see
    /// [`Access::Mapped`].
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn map(&self, name: &str) -> Result<Tensor> {
        self.get(name, Access::Mapped)
    }

    /// Reads every tensor into memory.
    ///
    /// # Errors
    /// As [`read`](Self::read), with the limit on all of them together.
    pub fn read_all(&self) -> Result<Vec<(String, Tensor)>> {
        self.check_together(self.entries())?;
        self.entries()
            .iter()
            .map(|entry| Ok((entry.name.clone(), self.read(&entry.name)?)))
            .collect()
    }

    /// For callers that will go on to read every element, and so can afford the checksum.
    pub(crate) fn map_verified(&self, name: &str) -> Result<Tensor> {
        #[cfg(feature = "npz")]
        self.locate(name, || match &self.entry(name)?.stored()?.region {
            Region::Member(packed) => packed.verify_stored(&self.source),
            Region::Plain(_) => Ok(()),
        })?;
        self.map(name)
    }

    pub(crate) fn get(&self, name: &str, access: Access) -> Result<Tensor> {
        let entry = self.entry(name)?;
        self.locate(name, || {
            let stored = entry.stored()?;
            self.check_expansion(expanded_size(stored))?;
            let Stored { layout, region, offset } = stored;
            let tensor = |access| -> Result<Tensor> {
                let (start, end) = (*offset, offset + layout.span());
                let bytes = match region {
                    Region::Plain(at) => self.source.get(at.start + start..at.start + end, access),
                    #[cfg(any(feature = "npz", feature = "torch"))]
                    Region::Member(packed) => packed.get(&self.source, start..end, access),
                };
                Ok(Tensor::new(layout.clone(), &bytes?)?)
            };
            Ok(match access {
                Access::Mapped => tensor(access)?,
                _ if layout.span() / 2 > layout.size() => tensor(Access::Mapped)?.copy()?,
                _ => tensor(access)?.to_native()?,
            })
        })
    }

    pub(crate) fn entry(&self, name: &str) -> Result<&Entry> {
        self.locate("", || match self.positions.get(name) {
            Some(&position) => Ok(&self.entries()[position]),
            None => {
                Err(ErrorKind::NoSuchName { name: name.into(), present: self.summary() }.into())
            }
        })
    }

    /// Checks that the entries can all be read, within the limit.
    pub(crate) fn check_together(&self, entries: &[Entry]) -> Result<()> {
        self.locate("", || {
            let mut total = 0usize;
            for entry in entries {
                total = total.saturating_add(expanded_size(entry.stored()?));
            }
            self.check_expansion(total)
        })
    }

    pub(crate) fn check_expansion(&self, bytes: usize) -> Result<()> {
        let limit = self.expansion_limit;
        if bytes <= limit { Ok(()) } else { Err(ErrorKind::Expansion { bytes, limit }.into()) }
    }

    /// Runs `work`, and names this file and the entry in its error.
    pub(crate) fn locate<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let work = || work().map_err(|error| error.in_entry(name));
        match &self.path {
            Some(path) => in_file(path, work),
            None => work(),
        }
    }

    fn summary(&self) -> String {
        const SHOWN: usize = 10;
        match self.entries() {
            [] => "no tensors".to_owned(),
            [only] if only.name.is_empty() => "one tensor, without a name".to_owned(),
            all => {
                let names = all.iter().take(SHOWN).map(|entry| format!("{:?}", entry.name));
                let more = (all.len() > SHOWN).then(|| format!("and {} more", all.len() - SHOWN));
                names.chain(more).collect::<Vec<_>>().join(", ")
            }
        }
    }
}

/// The most bytes that reading a tensor and making it contiguous takes at once.
fn expanded_size(stored: &Stored) -> usize {
    match &stored.region {
        #[cfg(any(feature = "npz", feature = "torch"))]
        Region::Member(packed) if packed.is_deflated => packed.len.max(stored.layout.size()),
        _ => stored.layout.size(),
    }
}
