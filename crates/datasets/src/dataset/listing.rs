//! The files below a folder.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Error, Result};

/// The sorted paths of all files, relative to `folder`. Hidden files are skipped: macOS leaves a
/// `._name.jpg` beside each image that it copies.
pub(crate) fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    list(folder, usize::MAX, |entry| !entry.file_type().is_dir())
}

/// The sorted names of the subfolders, except hidden ones and the `__MACOSX` of macOS's archives.
pub(crate) fn folders_in(folder: &Path) -> Result<Vec<PathBuf>> {
    list(folder, 1, |entry| entry.file_type().is_dir() && entry.file_name() != "__MACOSX")
}

fn list(folder: &Path, depth: usize, is_wanted: fn(&DirEntry) -> bool) -> Result<Vec<PathBuf>> {
    let walk =
        WalkDir::new(folder).min_depth(1).max_depth(depth).follow_links(true).sort_by_file_name();
    let visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut names = Vec::new();
    for entry in walk.into_iter().filter_entry(visible) {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(folder).to_owned();
            match error.into_io_error() {
                Some(cause) => Error::Io { path, cause },
                None => Error::content(&path, "the link leads to a folder that contains it"),
            }
        })?;
        if is_wanted(&entry) {
            names.push(entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned());
        }
    }
    Ok(names)
}

/// Whether a name ends in `suffix`, in any letter case.
pub(crate) fn has_suffix(name: &Path, suffix: &str) -> bool {
    name.to_string_lossy().to_ascii_lowercase().ends_with(&suffix.to_ascii_lowercase())
}
