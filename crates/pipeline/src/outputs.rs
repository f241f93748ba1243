//! Output files: the checks to make before long work starts, and the format that each extension
//! selects.

use std::path::{Path, PathBuf};

use boskage_datasets::table::{TableReader, sidecar_files};
use boskage_gbdt_core::model::Format;
use boskage_tensor_core::atomic::{self, AtomicFile};

use crate::{Error, ErrorKind, Model, Note, Result};

fn refusal<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::Options, message))
}

/// Checks that `target` can be written without harm to the `inputs`, of which `-` is standard input.
///
/// # Errors
/// When it is a folder, is one of the inputs or of their [sidecars](sidecar_files) under any name,
/// or cannot be created.
pub fn check<'p>(target: &Path, inputs: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
    let name = target.display();
    let input_file = |input: &'p PathBuf| match is_standard_stream(input) {
        true => Path::new("/dev/stdin"),
        false => input.as_path(),
    };
    let is_read_with = |file: &Path| {
        let sidecars = sidecar_files(file);
        is_same_file(file, target) || sidecars.iter().any(|sidecar| is_same_file(sidecar, target))
    };
    let harms = |input: &Path| match input.is_dir() && target.exists() {
        true => {
            TableReader::new().open([input]).is_ok_and(|folder| folder.paths().any(is_read_with))
        }
        false => is_read_with(input),
    };
    if is_standard_stream(target) {
        return refusal("this cannot go to standard output; name a file to write".to_owned());
    } else if target.is_dir() || target.to_string_lossy().ends_with(std::path::is_separator) {
        return refusal(format!("{name} is a folder; name a file to write"));
    } else if inputs.into_iter().map(input_file).any(harms) {
        return refusal(format!("{name} is also an input; choose another file to write"));
    } else if atomic::is_stream(target) {
        // Opening a pipe to try it would end its reader.
        return Ok(());
    } else if let Some(folder) = std::path::absolute(target)?.parent().filter(|at| !at.is_dir()) {
        return refusal(format!("cannot write {name}: there is no folder {}", folder.display()));
    }
    Ok(AtomicFile::create(target).map(drop)?)
}

/// Checks that outputs, each named by what it holds, are different files.
///
/// # Errors
/// When two are one file.
pub fn check_distinct(outputs: &[(&str, Option<&Path>)]) -> Result<()> {
    let named = Vec::from_iter(outputs.iter().filter_map(|&(what, path)| Some((what, path?))));
    for (at, (second, path)) in named.iter().enumerate() {
        if let Some((first, _)) = named[..at].iter().find(|(_, other)| is_same_file(other, path)) {
            return refusal(format!("the {first} and the {second} must be different files"));
        }
    }
    Ok(())
}

/// Checks that a report's name has the extension of HTML, or none.
///
/// # Errors
/// When it has another extension.
pub fn check_page_name(target: &Path) -> Result<()> {
    let is_html = has_extension(target, "html") || has_extension(target, "htm");
    if is_html || target.extension().is_none() {
        return Ok(());
    }
    refusal(format!("cannot write {}: the report is HTML; end the name in .html", target.display()))
}

/// The format that a model file's extension selects: XGBoost's for `.json` and `.ubj`, ONNX for
/// `.onnx`, and else Boskage's.
///
/// # Errors
/// When the extension is that of a format which models are not written in, such as `.pmml`.
pub fn model_format(target: &Path) -> Result<Format> {
    const OTHERS: &str = "pmml pkl pickle joblib cbm txt csv tsv parquet xlsx html htm xml \
        yaml yml npy npz pt pth safetensors h5 gz zip zst bz2 xz";
    if has_extension(target, "json") {
        Ok(Format::XgboostJson)
    } else if has_extension(target, "ubj") {
        Ok(Format::XgboostUbjson)
    } else if has_extension(target, "onnx") {
        Ok(Format::Onnx)
    } else if let Some(other) = OTHERS.split_whitespace().find(|end| has_extension(target, end)) {
        refusal(format!(
            "cannot write {}: a model cannot be written as .{other}; end the name in .bsk, in .onnx, \
             or in .json or .ubj for XGBoost's formats",
            target.display()
        ))
    } else {
        Ok(Format::Boskage)
    }
}

/// Writes a model in a format, and returns notes on how to get the same predictions from it elsewhere.
///
/// # Errors
/// When the format cannot hold the model, or writing fails. The file is then as it was.
pub fn save_model(model: &Model, target: impl AsRef<Path>, format: Format) -> Result<Vec<Note>> {
    /// An export gets a note past this size, if it is also `GROWTH` times the model's own.
    const LARGE: usize = 4 << 20;
    const GROWTH: usize = 10;
    let bytes = model.export(format)?;
    atomic::write(target, &bytes)?;
    if format == Format::Boskage {
        return Ok(Vec::new());
    }
    let mut notes = Vec::from_iter(format.notes(model).into_iter().map(Note::Export));
    let own_bytes = (bytes.len() > LARGE).then(|| model.to_bytes().len());
    if let Some(own_bytes) = own_bytes.filter(|own| bytes.len() > GROWTH * own) {
        notes.push(Note::LargeExport { bytes: bytes.len(), own_bytes });
    }
    Ok(notes)
}

/// Whether a name is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether two names lead to one file, which need not exist yet. A pipe or device can be shared,
/// and never counts.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        (Ok(found), _) | (_, Ok(found)) if !found.is_file() => false,
        #[cfg(unix)]
        (Ok(a), Ok(b)) => {
            use std::os::unix::fs::MetadataExt;
            (a.dev(), a.ino()) == (b.dev(), b.ino())
        }
        _ => resolved(a).is_some_and(|a| Some(a) == resolved(b)),
    }
}

/// Whether a name ends in this extension, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The canonical name of a file that need not exist yet.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = atomic::follow_links(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
