//! Models as bytes and files: ours, XGBoost's, LightGBM's and ONNX.

mod lightgbm;
mod native;
mod notes;
#[cfg(feature = "onnx")]
mod onnx;
mod xgboost;

use std::fs;
use std::path::Path;

use boskage_tensor_core::{Field, Kind, Schema};

use crate::{Model, ModelError};
pub use notes::ExportNote;
pub use xgboost::XgboostHeader;

/// A format that models can be written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Our own, which keeps everything.
    #[default]
    Boskage,
    /// XGBoost's text format; it expects the extension `.json`.
    XgboostJson,
    /// XGBoost's binary format; it expects the extension `.ubj`.
    XgboostUbjson,
    /// An ONNX graph that takes the user's own columns. It cannot be read back.
    #[cfg(feature = "onnx")]
    Onnx,
}

impl Format {
    /// Checks before training that a model of these features could be written in this format.
    ///
    /// # Errors
    /// When the format could not hold a tree that uses one of them.
    pub fn check_schema(self, features: &Schema) -> Result<(), ModelError> {
        match self {
            Self::Boskage => Ok(()),
            Self::XgboostJson | Self::XgboostUbjson => xgboost::check_schema(features),
            #[cfg(feature = "onnx")]
            Self::Onnx => onnx::check_schema(features),
        }
    }

    /// Whether it is one of XGBoost's two.
    pub fn is_xgboost(self) -> bool {
        matches!(self, Self::XgboostJson | Self::XgboostUbjson)
    }

    /// What a program that reads the model in this format must be given, to predict as we do.
    pub fn notes(self, model: &Model) -> Vec<ExportNote> {
        match self {
            Self::Boskage => Vec::new(),
            Self::XgboostJson | Self::XgboostUbjson => model.export_notes(),
            #[cfg(feature = "onnx")]
            Self::Onnx => onnx::notes(model),
        }
    }
}

impl Model {
    /// The model in our own format. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        native::write(self.parts())
    }

    /// The model in the given format. [`Format::notes`] says how it must then be used.
    ///
    /// # Errors
    /// When the format cannot express the model.
    pub fn export(&self, format: Format) -> Result<Vec<u8>, ModelError> {
        if format.is_xgboost() && !self.parts().derived.is_empty() {
            return Self::new(self.parts().without_derived()?)?.export(format);
        }
        Ok(match format {
            Format::Boskage => self.to_bytes(),
            Format::XgboostJson => xgboost::export(self)?.to_json(),
            Format::XgboostUbjson => xgboost::export(self)?.to_ubjson(),
            #[cfg(feature = "onnx")]
            Format::Onnx => onnx::export(self)?,
        })
    }

    /// Reads a model of ours, of XGBoost (JSON or UBJSON) or of LightGBM (text), going by the
    /// contents.
    ///
    /// # Errors
    /// When the bytes are not a model, or are a damaged one or one that we cannot score exactly.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let text = without_preamble(bytes);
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
            [8, 3..=20, 0x12, ..] => {
                return unknown(": it is ONNX, which is only written, never read");
            }
            _ => return unknown("; XGBoost's old binary format must be saved again as JSON"),
        })
    }

    /// As [`Model::from_bytes`], for our own format alone. A program that calls only this is
    /// smaller, since the other readers are left out of it.
    ///
    /// # Errors
    /// When the bytes are not a model of ours, or are a damaged one.
    pub fn from_native_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        if !bytes.starts_with(native::MAGIC) {
            return Err(ModelError::NotNative);
        }
        Self::new(native::read(bytes)?)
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
    /// When the file cannot be read, or does not hold a valid model.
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

/// Skips a byte order mark and white space.
fn without_preamble(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start()
}

fn unsupported(what: impl Into<String>) -> ModelError {
    ModelError::Unsupported { what: what.into() }
}
