//! Replacing a file in one step.

mod disk;

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}", .path.display())]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// Why not.
    pub source: io::Error,
}

type Result<T> = std::result::Result<T, WriteError>;

fn in_file<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> Result<T> {
    work().map_err(|source| WriteError { path: path.to_owned(), source })
}

/// Writes from this size on are worth a system call or two of their own.
const LARGE_WRITE: usize = 1 << 20;

/// The most that is written before the disk is told about it.
const SYNC_PIECE: usize = 8 << 20;

/// What Linux maps of a cached file at one page fault.
const FAULT_AROUND: usize = 64 << 10;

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
    rename: Option<(Unfinished, PathBuf)>,
    /// Whether a sync is known to follow. Otherwise the bytes may never need to reach the disk.
    will_sync: bool,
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
                        return Err(io::Error::from(io::ErrorKind::PermissionDenied));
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
            Ok(Self { writer, path: path.to_owned(), rename, will_sync: false })
        })
    }

    /// As [`create`](Self::create), for a file that is sure to be [committed](Self::commit). The
    /// disk then works on large writes while the rest are still being made.
    ///
    /// # Errors
    /// As `create`.
    pub fn create_synced(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { will_sync: true, ..Self::create(path)? })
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
                temporary.rename(&target)?;
            }
            Ok(())
        })
    }
}

fn create_beside(target: &Path) -> io::Result<(File, Unfinished)> {
    // Opened by hand, because tempfile's own files are private to their owner.
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let folder = target.parent().unwrap_or(target);
    let mut all = unfinished();
    let file =
        tempfile::Builder::new().prefix(".boskage-").suffix(".tmp").make_in(folder, create)?;
    let (file, path) = file.keep()?;
    all.push(path.clone());
    Ok((file, Unfinished(path)))
}

/// A temporary file, which is removed when dropped unless it was renamed.
#[derive(Debug)]
struct Unfinished(PathBuf);

/// The temporary files of the whole process. They come and go only under this lock.
fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Unfinished {
    fn rename(self, target: &Path) -> io::Result<()> {
        let mut all = unfinished();
        fs::rename(&self.0, target).map(|()| all.retain(|path| *path != self.0))
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        unfinished().extract_if(.., |path| *path == self.0).for_each(remove);
    }
}

fn remove(path: PathBuf) {
    // Nobody is left to tell of a failure.
    let _ = fs::remove_file(path);
}

/// Removes every [`AtomicFile`] of this process that is not committed, and calls `exit` before any
/// other can start or commit. It is for a program that ends without dropping them, as on Ctrl-C.
/// Call it from a thread that waits for the signal, not from a signal handler.
pub fn discard_unfinished(exit: impl FnOnce()) {
    let mut all = unfinished();
    all.drain(..).for_each(remove);
    exit();
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() < LARGE_WRITE || self.rename.is_none() {
            return self.writer.write(bytes);
        }
        let start = self.writer.stream_position()?;
        // Ending on a round offset lets the kernel keep the pieces that follow in large pages.
        let piece_len = SYNC_PIECE - (start % SYNC_PIECE as u64) as usize;
        let piece = if self.will_sync { &bytes[..bytes.len().min(piece_len)] } else { bytes };
        // The bytes may be mapped from a file, and a page fault within a write slows it badly.
        std::hint::black_box(piece.iter().step_by(FAULT_AROUND).max());
        disk::reserve(self.writer.get_ref(), start, piece.len());
        let written = self.writer.write(piece)?;
        if self.will_sync {
            disk::start_writing_back(self.writer.get_ref(), start, written);
        }
        Ok(written)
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

/// Replaces `path` with `bytes`, or leaves it as it was.
///
/// # Errors
/// As [`AtomicFile`].
pub fn write(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create_synced(&path)?;
    in_file(path.as_ref(), || file.write_all(bytes))?;
    file.commit()
}
