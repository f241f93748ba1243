//! Models as bytes and files: ours, XGBoost's and LightGBM's.

mod lightgbm;
mod native;
mod xgboost;

use std::fs;
use std::path::Path;

use boskage_tensor_core::{Field, Kind, Schema};

use crate::{Model, ModelError};
pub use xgboost::{ExportNote, XgboostHeader};

/// A format that models can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Our own, which keeps everything.
    Boskage,
    /// XGBoost's text format; it expects the extension `.json`.
    XgboostJson,
    /// XGBoost's binary format; it expects the extension `.ubj`.
    XgboostUbjson,
}

impl Format {
    /// Checks before training that a model of these features could be written in this format.
    ///
    /// # Errors
    /// When the format could not hold a tree that uses one of them.
    pub fn check_schema(self, features: &Schema) -> Result<(), ModelError> {
        if self == Self::Boskage { Ok(()) } else { xgboost::check_schema(features) }
    }
}

impl Model {
    /// The model in our own format. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        native::write(self.parts())
    }

    /// The model in the given format. [`Model::export_notes`] says how XGBoost must then be used.
    ///
    /// # Errors
    /// When the format cannot express the model.
    pub fn export(&self, format: Format) -> Result<Vec<u8>, ModelError> {
        if format != Format::Boskage && !self.parts().derived.is_empty() {
            return Self::new(self.parts().without_derived()?)?.export(format);
        }
        Ok(match format {
            Format::Boskage => self.to_bytes(),
            Format::XgboostJson => xgboost::export(self)?.to_json(),
            Format::XgboostUbjson => xgboost::export(self)?.to_ubjson(),
        })
    }

    /// Reads a model of ours, of XGBoost (JSON or UBJSON) or of LightGBM (text), going by the
    /// contents.
    ///
    /// # Errors
    /// When the bytes are no model, a damaged one, or one that we cannot score exactly.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        let unknown = |hint| Err(ModelError::UnknownFormat { hint });
        Self::new(match text {
            _ if bytes.starts_with(native::MAGIC) => native::read(bytes)?,
            [b'{', ..] => xgboost::import(text)?,
            [b't', b'r', b'e', b'e', b'\r' | b'\n', ..] => lightgbm::import(text)?,
            [] => return unknown(": it is empty"),
            [0x80, 2..=5, ..] => return unknown(": it is a pickle; use the booster's save_model"),
            [b'[', ..] | [b'b', b'o', b'o', b's', b't', b'e', b'r', b'[', ..] => {
                return unknown(": a dump of trees lacks the intercept; use save_model");
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return unknown(": it is UTF-16, not UTF-8"),
            _ => return unknown("; XGBoost's old binary format must be saved again as JSON"),
        })
    }

    /// Writes the model in our own format. A file at that path is replaced whole or not at all.
    ///
    /// # Errors
    /// When the file cannot be written.
    #[cfg(feature = "save")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), ModelError> {
        self.save_as(path, Format::Boskage)
    }

    /// As [`Model::save`], in the given format.
    ///
    /// # Errors
    /// When the format cannot express the model, or the file cannot be written.
    #[cfg(feature = "save")]
    pub fn save_as(&self, path: impl AsRef<Path>, format: Format) -> Result<(), ModelError> {
        let bytes = self.export(format)?;
        boskage_tensor_core::atomic::write(path, &bytes).map_err(ModelError::Write)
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

/// The schema of an imported model, whose features are numbered if they have no names.
fn imported_schema(names: Vec<String>, kinds: Vec<Kind>) -> Schema {
    let numbers = (names.len()..).map(|position| position.to_string());
    let fields = names.into_iter().chain(numbers).zip(kinds);
    Schema::new(fields.map(|(name, kind)| Field::new(name, kind)).collect())
}

fn unsupported(what: impl Into<String>) -> ModelError {
    ModelError::Unsupported { what: what.into() }
}
