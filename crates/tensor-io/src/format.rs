//! The file formats, by name, by extension and by content.

use std::path::Path;

/// A kind of tensor file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}
