//! Replacing a file in one step.

mod target;

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::system;
pub use target::{follow_links, is_stream};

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

const BUFFER: usize = 64 << 10;

/// Writes from this size on are worth a system call or two of their own.
const LARGE_WRITE: usize = 1 << 20;

/// The most that is written before the disk is told about it.
const SYNC_PIECE: usize = 8 << 20;

/// What Linux maps of a cached file at one page fault.
const FAULT_AROUND: usize = 64 << 10;

/// A buffered file that takes the place of its target only when committed.
///
/// Until then the target is untouched, so it may be the very file that is being read. Dropping
/// this leaves nothing behind. A symbolic link is followed. A new file gets ordinary permissions.
/// A replaced one keeps its owner, group, mode and, on Linux, its access control list and extended
/// attributes; where this user cannot give a new file all those, the finished bytes are copied into
/// the old one. A [stream](is_stream) is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    writer: BufWriter<File>,
    path: PathBuf,
    commit: Commit,
    /// Whether a sync is known to follow. Otherwise the bytes may never need to reach the disk.
    will_sync: bool,
}

/// How the written bytes reach the target.
#[derive(Debug)]
enum Commit {
    /// They are there already.
    Direct,
    Rename(Unfinished, PathBuf),
    /// They take the place of this file's contents.
    Overwrite(Unfinished, File),
    /// They are sent down this stream.
    Send(File),
}

impl AtomicFile {
    /// Starts a file beside `path`.
    ///
    /// # Errors
    /// When the folder is missing or cannot be written, or `path` is a folder or read-only.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, commit) = in_file(path, || start(path))?;
        let writer = BufWriter::with_capacity(BUFFER, file);
        Ok(Self { writer, path: path.to_owned(), commit, will_sync: false })
    }

    /// As [`create`](Self::create), for a file that is sure to be [committed](Self::commit). The
    /// disk then works on large writes while the rest are still being made.
    ///
    /// # Errors
    /// As `create`.
    pub fn create_synced(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { will_sync: true, ..Self::create(path)? })
    }

    /// Lets even a stream be sought in, by holding its bytes in a temporary file until the commit.
    /// Call it before writing.
    ///
    /// # Errors
    /// When there can be no temporary file.
    pub fn seekable(mut self) -> Result<Self> {
        if matches!(self.commit, Commit::Direct) {
            let held = in_file(&self.path, tempfile::tempfile)?;
            self.commit = Commit::Send(std::mem::replace(self.writer.get_mut(), held));
        }
        Ok(self)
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
            let mut file = self.writer.into_inner().map_err(io::IntoInnerError::into_error)?;
            let synced = |file: &File| if sync { file.sync_all() } else { Ok(()) };
            match self.commit {
                Commit::Direct => Ok(()),
                Commit::Rename(temporary, target) => {
                    synced(&file)?;
                    drop(file);
                    temporary.rename(&target)
                }
                Commit::Overwrite(_temporary, mut old) => {
                    // A signal waits for this lock, and so cannot leave half of each file.
                    let _all = unfinished();
                    file.rewind()?;
                    let len = io::copy(&mut file, &mut old)?;
                    old.set_len(len)?;
                    synced(&old)
                }
                Commit::Send(mut stream) => {
                    file.rewind()?;
                    io::copy(&mut file, &mut stream).map(drop)
                }
            }
        })
    }
}

/// The file to write to, and how it will reach `path`.
fn start(path: &Path) -> io::Result<(File, Commit)> {
    if is_stream(path) {
        return Ok((target::open_stream(path)?, Commit::Direct));
    }
    let target = follow_links(path)?;
    let old = match File::options().write(true).open(&target) {
        Ok(old) if old.metadata()?.permissions().readonly() => {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let (file, temporary) = create_beside(&target, old.is_some())?;
    Ok(match old.filter(|old| target::copy_access(old, &file).is_err()) {
        Some(old) => (file, Commit::Overwrite(temporary, old)),
        None => (file, Commit::Rename(temporary, target)),
    })
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn create_beside(target: &Path, is_private: bool) -> io::Result<(File, Unfinished)> {
    // Opened by hand, because tempfile's own files are always private to their owner.
    let mut options = File::options();
    options.read(true).write(true).create_new(true);
    #[cfg(unix)]
    if is_private {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let create = |path: &Path| options.open(path);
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
        if bytes.len() < LARGE_WRITE || !matches!(self.commit, Commit::Rename(..)) {
            return self.writer.write(bytes);
        }
        let start = self.writer.stream_position()?;
        // Ending on a round offset lets the kernel keep the pieces that follow in large pages.
        let piece_len = SYNC_PIECE - (start % SYNC_PIECE as u64) as usize;
        let piece = if self.will_sync { &bytes[..bytes.len().min(piece_len)] } else { bytes };
        // The bytes may be mapped from a file, and a page fault within a write slows it badly.
        std::hint::black_box(piece.iter().step_by(FAULT_AROUND).max());
        system::reserve(self.writer.get_ref(), start, piece.len());
        let written = self.writer.write(piece)?;
        if self.will_sync {
            system::start_writing_back(self.writer.get_ref(), start, written);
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
