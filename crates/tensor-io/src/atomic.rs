//! Replacing a file in one step.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Result, in_file};

/// A buffered file that takes the place of its target only when committed.
///
/// Until then the target is untouched, so it may be the very file that is being read. Dropping
/// this leaves nothing behind. A new file gets ordinary permissions, a replaced one keeps its
/// own, and a symbolic link is followed. A device or pipe, such as `/dev/stdout`, cannot be
/// replaced and is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    writer: BufWriter<File>,
    path: PathBuf,
    /// The file being written and the one that it will replace.
    rename: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts a file beside `path`.
    ///
    /// # Errors
    /// When the folder is missing or cannot be written, or `path` is a folder or read-only.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || {
            let (file, rename) = match fs::metadata(path) {
                Ok(old) if !old.is_file() => (File::options().write(true).open(path)?, None),
                Ok(old) => {
                    if old.permissions().readonly() {
                        return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
                    }
                    let target = fs::canonicalize(path)?;
                    let (file, temporary) = create_beside(&target)?;
                    file.set_permissions(old.permissions())?;
                    (file, Some((temporary, target)))
                }
                Err(_) => {
                    let target = std::path::absolute(path)?;
                    let (file, temporary) = create_beside(&target)?;
                    (file, Some((temporary, target)))
                }
            };
            let writer = BufWriter::with_capacity(64 << 10, file);
            Ok(Self { writer, path: path.to_owned(), rename })
        })
    }

    /// The path that this will replace.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits for the bytes to reach the disk, then replaces the target.
    ///
    /// # Errors
    /// When writing or renaming fails; the target is then as it was.
    pub fn commit(self) -> Result<()> {
        self.finish(true)
    }

    /// Replaces the target without waiting for the disk. Other programs still see the old file
    /// or the whole new one, but a power cut soon after may leave it incomplete.
    ///
    /// # Errors
    /// As [`commit`](Self::commit).
    pub fn commit_unsynced(self) -> Result<()> {
        self.finish(false)
    }

    fn finish(self, sync: bool) -> Result<()> {
        in_file(&self.path, || {
            let file = self.writer.into_inner().map_err(io::IntoInnerError::into_error)?;
            if let Some((temporary, target)) = self.rename {
                if sync {
                    file.sync_all()?;
                }
                drop(file);
                temporary.persist(target).map_err(|failure| failure.error)?;
            }
            Ok(())
        })
    }
}

fn create_beside(target: &Path) -> io::Result<(File, TempPath)> {
    // Opened by hand, because tempfile's own files are private to their owner.
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let folder = target.parent().unwrap_or(target);
    let file =
        tempfile::Builder::new().prefix(".boskage-").suffix(".tmp").make_in(folder, create)?;
    Ok(file.into_parts())
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.writer.seek(to)
    }
}

/// Replaces `path` with what `write` produces, or leaves it as it was.
///
/// # Errors
/// When `write` fails, or as [`AtomicFile`] does.
pub fn replace_file<E: Into<crate::Error>>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut AtomicFile) -> Result<(), E>,
) -> Result<()> {
    let mut file = AtomicFile::create(&path)?;
    in_file(path.as_ref(), || write(&mut file).map_err(Into::into))?;
    file.commit()
}
