//! Checks on the files that a command is to write, made before its long work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use boskage_tensor_io::AtomicFile;

/// Refuses a target that cannot be written or is one of the `inputs`.
pub fn check<'p>(target: &Path, inputs: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
    let name = target.display();
    if is_standard_output(target) {
        bail!("this cannot go to standard output; name a file to write");
    } else if target.is_dir() || target.to_string_lossy().ends_with(std::path::is_separator) {
        bail!("{name} is a folder; name a file to write");
    } else if is_stream(target) {
        return Ok(());
    } else if let Some(folder) = std::path::absolute(target)?.parent().filter(|at| !at.is_dir()) {
        bail!("cannot write {name}: there is no folder {}", folder.display());
    } else if inputs.into_iter().any(|input| is_same_file(input, target)) {
        bail!("{name} is also an input; choose another file to write");
    }
    Ok(AtomicFile::create(target).map(drop)?)
}

/// Refuses outputs, each named by what it holds, of which two are one file.
pub fn check_distinct(outputs: &[(&str, Option<&Path>)]) -> Result<()> {
    let mut seen = HashMap::new();
    for (what, path) in outputs {
        if let Some(other) = path.and_then(resolved).and_then(|path| seen.insert(path, what)) {
            bail!("the {other} and the {what} must be two files");
        }
    }
    Ok(())
}

pub fn is_standard_output(target: &Path) -> bool {
    target == Path::new("-")
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    resolved(a).is_some_and(|a| Some(a) == resolved(b))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The one name of a file that need not exist yet. A stream has none, as it can be shared.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok().filter(|path| !is_stream(path))?;
    let unborn = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(unborn)
}

/// A device or a pipe. Opening one to try it would end its reader.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file())
}
