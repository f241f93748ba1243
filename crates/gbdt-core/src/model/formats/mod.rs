//! Models as bytes and files.

mod native;

use std::io::Write;
use std::path::Path;
use std::{fs, io};

use super::{Model, ModelError};

impl Model {
    /// The model in our own format. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        native::write(self.parts())
    }

    /// Reads a model in our own format.
    ///
    /// # Errors
    /// When the bytes are no model, or a damaged one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        Self::new(native::read(bytes)?)
    }

    /// Writes the model in our own format. A file at that path is replaced whole or not at all.
    ///
    /// # Errors
    /// When the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), ModelError> {
        let path = path.as_ref();
        replace(path, &self.to_bytes())
            .map_err(|source| ModelError::Write { path: path.into(), source })
    }

    /// Reads a model file, as [`Model::from_bytes`] does.
    ///
    /// # Errors
    /// When the file cannot be read, or holds no sound model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let path = path.as_ref();
        let bytes =
            fs::read(path).map_err(|source| ModelError::Read { path: path.into(), source })?;
        Self::from_bytes(&bytes)
            .map_err(|error| ModelError::Load { path: path.into(), source: Box::new(error) })
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
