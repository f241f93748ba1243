//! Replacing a tensor file in one step.

use std::path::Path;

use crate::AtomicFile;
use crate::error::{Result, in_file};

/// Replaces `path` with what `write` produces, or leaves it as it was. The bytes are synced to
/// the disk. For a large file, syncing starts while the rest is still being written.
///
/// # Errors
/// When `write` fails, or as [`AtomicFile`] does.
pub fn replace_file<E: Into<crate::Error>>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut AtomicFile) -> Result<(), E>,
) -> Result<()> {
    let mut file = AtomicFile::create_synced(&path)?.seekable()?;
    in_file(path.as_ref(), || write(&mut file).map_err(Into::into))?;
    Ok(file.commit()?)
}
