//! An open file of any format, whose tensors are read one at a time by name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use boskage_tensor_core::tensor::Bytes;

use crate::error::{in_file, locate};
use crate::index::{Index, Region, Stored};
use crate::source::InputBytes;
use crate::{Access, Entry, Error, ErrorKind, Format, Result, Tensor, Value, format, shards};

/// An npy, npz, torch or safetensors file, or a checkpoint in shards. Opening it reads names and
/// shapes, but no tensor.
#[derive(Debug)]
pub struct TensorFile {
    path: Option<PathBuf>,
    format: Format,
    /// The file, or each shard.
    sources: Vec<InputBytes>,
    index: Index,
    positions: HashMap<String, usize>,
    expansion_limit: usize,
}

impl TensorFile {
    /// Opens a file. Its format is detected from its content, not its name. An index such as
    /// `model.safetensors.index.json` opens all its shards as one file.
    ///
    /// # Errors
    /// When it cannot be read, is of no known format, or is damaged.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || Self::of_source(InputBytes::open(path)?))
    }

    /// As [`open`](Self::open), for a file that is in memory.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::of_source(Bytes::new(bytes).into())
    }

    fn of_source(source: InputBytes) -> Result<Self> {
        let path = source.path.clone();
        if let Some(folder) = path.as_deref().and_then(Path::parent)
            && shards::is_index(source.bytes())
        {
            let (format, sources, index) = shards::open(source.bytes(), folder)?;
            return Ok(Self::new(path, format, sources, index));
        }
        let (format, index) = format::recognise(&source)?;
        Ok(Self::new(path, format, vec![source], index))
    }

    fn new(
        path: Option<PathBuf>,
        format: Format,
        sources: Vec<InputBytes>,
        mut index: Index,
    ) -> Self {
        let positions = index.make_names_unique();
        let len: usize = sources.iter().map(|source| source.bytes().len()).sum();
        let expansion_limit = len.saturating_mul(100).saturating_add(1 << 30);
        Self { path, format, sources, index, positions, expansion_limit }
    }

    /// The part of the file whose names start with `prefix`, such as `encoder.`, as a file of its
    /// own. A checkpoint's [values](Self::values) are filtered too, but safetensors metadata is not.
    ///
    /// # Errors
    /// When no tensor has such a name.
    pub fn keep_prefix(self, prefix: &str) -> Result<Self> {
        self.pick_prefix(prefix, 0)
    }

    /// As [`keep_prefix`](Self::keep_prefix), with the prefix taken off the names.
    ///
    /// # Errors
    /// When no tensor has such a name.
    pub fn strip_prefix(self, prefix: &str) -> Result<Self> {
        self.pick_prefix(prefix, prefix.len())
    }

    fn pick_prefix(mut self, prefix: &str, stripped: usize) -> Result<Self> {
        if !self.entries().iter().any(|entry| entry.name.starts_with(prefix)) {
            let absent = ErrorKind::NoSuchPrefix { prefix: prefix.into(), present: self.summary() };
            return self.locate("", || Err(absent.into()));
        }
        let pick = |name: &mut String| {
            let is_picked = name.starts_with(prefix);
            if is_picked {
                name.drain(..stripped);
            }
            is_picked
        };
        self.index.entries.retain_mut(|entry| pick(&mut entry.name));
        if self.format != Format::Safetensors {
            self.index.values.retain_mut(|(name, _)| pick(name));
        }
        self.positions = self.index.make_names_unique();
        Ok(self)
    }

    /// The files that an index named, or none if this is one file.
    pub fn shards(&self) -> impl Iterator<Item = &PathBuf> {
        let paths = self.sources.iter().map(|source| &source.path);
        paths.filter(|&path| *path != self.path).flatten()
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

    /// The numbers and text beside the tensors. Their names are formed as the tensors' are.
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
        self.get(name, Access::InMemory, true)
    }

    /// Maps one tensor without reading it, or comparing a zip member's checksum; see
    /// [`Access::Mapped`].
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn map(&self, name: &str) -> Result<Tensor> {
        self.get(name, Access::Mapped, false)
    }

    /// Reads every tensor into memory.
    ///
    /// # Errors
    /// As [`read`](Self::read) and [`check_together`](Self::check_together).
    pub fn read_all(&self) -> Result<Vec<(String, Tensor)>> {
        let names = self.entries().iter().map(Entry::name);
        self.check_together(names.clone())?;
        names.map(|name| Ok((name.to_owned(), self.read(name)?))).collect()
    }

    /// Makes the two checks that reading these tensors one at a time would miss. Their total size
    /// must be within the [expansion limit](Self::with_expansion_limit), and each torch storage
    /// that one of them is only a part of must match its checksum.
    ///
    /// # Errors
    /// When a name is absent, its tensor is unsupported, or either check fails.
    pub fn check_together<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let entries = names.into_iter().map(|name| self.entry(name)).collect::<Result<Vec<_>>>()?;
        self.locate("", || {
            let mut total = 0usize;
            for entry in &entries {
                total = total.saturating_add(expanded_size(entry.stored()?));
            }
            self.check_expansion(total)
        })?;
        #[cfg(any(feature = "npz", feature = "torch"))]
        {
            let mut verified = std::collections::HashSet::new();
            for entry in entries {
                self.in_source(entry, |source, Stored { layout, region, .. }| {
                    let Region::Member(packed) = region else { return Ok(()) };
                    let is_part = packed.is_shared && layout.span().min(layout.size()) < packed.len;
                    if is_part && verified.insert((entry.shard, packed.start())) {
                        packed.get(source, 0..packed.len, Access::Mapped, true)?;
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Maps a tensor and compares its checksum, for callers that go on to read every element.
    pub(crate) fn map_verified(&self, name: &str) -> Result<Tensor> {
        self.get(name, Access::Mapped, true)
    }

    #[allow(unused_variables, reason = "only zip formats have checksums")]
    pub(crate) fn get(&self, name: &str, access: Access, verify: bool) -> Result<Tensor> {
        self.in_source(self.entry(name)?, |source, stored| {
            self.check_expansion(expanded_size(stored))?;
            let Stored { layout, region, offset } = stored;
            let tensor = |access| -> Result<Tensor> {
                let (start, end) = (*offset, offset + layout.span());
                let bytes = match region {
                    Region::Plain(at) => source.get(at.start + start..at.start + end, access),
                    #[cfg(any(feature = "npz", feature = "torch"))]
                    Region::Member(packed) => packed.get(source, start..end, access, verify),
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

    /// Runs `work` on the file or shard that holds an entry, and names both in its error.
    fn in_source<T>(
        &self,
        entry: &Entry,
        work: impl FnOnce(&InputBytes, &Stored) -> Result<T>,
    ) -> Result<T> {
        let source = &self.sources[entry.shard];
        locate(source.path.as_deref(), &entry.name, || work(source, entry.stored()?))
    }

    pub(crate) fn entry(&self, name: &str) -> Result<&Entry> {
        self.locate("", || match self.positions.get(name) {
            Some(&position) => Ok(&self.entries()[position]),
            None => {
                Err(ErrorKind::NoSuchName { name: name.into(), present: self.summary() }.into())
            }
        })
    }

    pub(crate) fn check_expansion(&self, bytes: usize) -> Result<()> {
        let limit = self.expansion_limit;
        if bytes <= limit { Ok(()) } else { Err(ErrorKind::Expansion { bytes, limit }.into()) }
    }

    /// Runs `work`, and names this file and the entry in its error.
    pub(crate) fn locate<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        locate(self.path.as_deref(), name, work)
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
