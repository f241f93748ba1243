//! The file formats, by name, by extension and by content.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::index::Index;
use crate::source::InputBytes;
use crate::{Error, Result, npy};

/// A kind of tensor file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's single array.
    Npy,
    /// NumPy's archive of named arrays, which also holds SciPy's sparse matrices.
    Npz,
    /// What `torch.save` writes.
    Torch,
    /// Hugging Face's named tensors.
    Safetensors,
}

impl Format {
    /// The format that the extension stands for, in any letter case: `npy`, `npz`, `safetensors`,
    /// or for torch `pt`, `pth`, `ckpt` and `bin`.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        match &*path.as_ref().extension()?.to_str()?.to_ascii_lowercase() {
            "npy" => Some(Self::Npy),
            "npz" => Some(Self::Npz),
            "pt" | "pth" | "ckpt" | "bin" => Some(Self::Torch),
            "safetensors" => Some(Self::Safetensors),
            _ => None,
        }
    }

    /// The short name: `npy`, `npz`, `torch` or `safetensors`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Npy => "npy",
            Self::Npz => "npz",
            Self::Torch => "torch",
            Self::Safetensors => "safetensors",
        }
    }

    pub(crate) fn not_built(self) -> Error {
        let fix = "turn on the feature of that name in boskage-tensor-io";
        Error::unsupported(format_args!("in this build, the {self} format"), fix)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    /// Takes a [`name`](Self::name), or `numpy` for npy.
    fn from_str(name: &str) -> Result<Self> {
        match name {
            "npy" | "numpy" => Ok(Self::Npy),
            "npz" => Ok(Self::Npz),
            "torch" => Ok(Self::Torch),
            "safetensors" => Ok(Self::Safetensors),
            _ => {
                let expected = "the format npy, numpy, npz, torch or safetensors";
                Err(Error::mismatch(expected, format_args!("{name:?}")))
            }
        }
    }
}

/// Tells the format from the first bytes, and lists the contents.
pub(crate) fn recognise(source: &InputBytes) -> Result<(Format, Index)> {
    let format = match source.bytes()[..] {
        [0x93, b'N', b'U', b'M', ..] => Format::Npy,
        // Before the others, because the low bytes of its header length can be anything.
        [_, _, _, _, _, _, _, _, b'{', b'"' | b'}' | b' ' | b'\n' | b'\r' | b'\t', ..] => {
            Format::Safetensors
        }
        [b'P', b'K', 3 | 5, ..] => return recognise_zip(source),
        [0x80, 2..=5, ..] => Format::Torch,
        ref other => {
            let expected = "an npy, npz, torch or safetensors file";
            return Err(Error::mismatch(expected, describe(other)));
        }
    };
    let index = match format {
        Format::Npy => npy::index(source)?,
        #[cfg(feature = "safetensors")]
        Format::Safetensors => crate::safetensors::index(source)?,
        #[cfg(feature = "torch")]
        Format::Torch => crate::torch::index_legacy(source)?,
        _ => return Err(format.not_built()),
    };
    Ok((format, index))
}

#[cfg(any(feature = "npz", feature = "torch"))]
fn recognise_zip(source: &InputBytes) -> Result<(Format, Index)> {
    let members = crate::archive::members(source)?;
    let folder = members.iter().find_map(|member| {
        member.name.strip_suffix("/data.pkl").filter(|folder| !folder.contains('/'))
    });
    match folder {
        #[cfg(feature = "torch")]
        Some(folder) => Ok((Format::Torch, crate::torch::index_zip(source, &members, folder)?)),
        #[cfg(not(feature = "torch"))]
        Some(_) => Err(Format::Torch.not_built()),
        #[cfg(feature = "npz")]
        None => Ok((Format::Npz, crate::npz::index(source, &members)?)),
        #[cfg(not(feature = "npz"))]
        None => Err(Format::Npz.not_built()),
    }
}

#[cfg(not(any(feature = "npz", feature = "torch")))]
fn recognise_zip(_: &InputBytes) -> Result<(Format, Index)> {
    Err(Error::unsupported("in this build, a zip archive", "turn on the npz or torch feature"))
}

/// Names the files that are often mistaken for tensor files.
fn describe(bytes: &[u8]) -> &'static str {
    match bytes {
        [] => "an empty file",
        [0x1f, 0x8b, ..] => "a gzip file; decompress it first",
        [b'{', ..] => "JSON; an index of shards is opened by its path",
        _ if bytes.starts_with(b"version https://git-lfs") => {
            "a Git LFS pointer; fetch the file with `git lfs pull`"
        }
        _ if bytes.get(257..262) == Some(b"ustar") => {
            "a tar archive; if an early torch wrote it, load and save it with a later one"
        }
        _ => "another kind of file",
    }
}
