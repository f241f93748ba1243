//! The bytes of an input file: mapped, so that parsers touch only what they need.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use boskage_tensor_core::tensor::{Buffer, Bytes};
use memmap2::Mmap;

use crate::{Error, ErrorKind, Result};

/// Whether a tensor gets memory of its own or stays in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Copied into memory, where it can always be viewed and no longer depends on the file.
    InMemory,
    /// Mapped read-only, in constant time; pages load as they are touched. Compressed data is
    /// read into memory all the same.
    ///
    /// The file must not be cut or rewritten in place while the tensor lives. Replacing it by
    /// renaming, as this crate's writers do, is safe.
    Mapped,
}

#[derive(Debug)]
pub(crate) struct InputBytes {
    bytes: Bytes,
    /// `None` for bytes that came from memory.
    pub path: Option<PathBuf>,
    file: Option<File>,
    stamp: Option<Stamp>,
}

/// What changes when a file is written again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(|found| Self { len: found.len(), modified: found.modified().ok() })
    }
}

impl InputBytes {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let path = Some(path.to_owned());
        if !file.metadata()?.is_file() {
            let mut piped = Vec::new();
            file.read_to_end(&mut piped)?;
            return Ok(Self { path, ..Bytes::new(piped).into() });
        }
        let stamp = Some(Stamp::of(&file)?);
        Ok(Self { bytes: Bytes::new(map(&file)?), path, file: Some(file), stamp })
    }

    /// The file as it was when it was opened.
    pub fn stamp(&self) -> Option<Stamp> {
        self.stamp
    }

    /// Refuses a file that is no longer as it was at `stamp`.
    pub fn check_unchanged(&self, stamp: Option<Stamp>) -> Result<()> {
        let now = self.file.as_ref().map(Stamp::of).transpose()?;
        if now == stamp { Ok(()) } else { Err(ErrorKind::Changed.into()) }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn get(&self, range: Range<usize>, access: Access) -> Result<Bytes> {
        let cut_short = || Error::cut_short(range.end, self.bytes.len());
        let mapped = self.bytes.slice(range.clone()).ok_or_else(cut_short)?;
        if access == Access::Mapped {
            return Ok(mapped);
        }
        let mut buffer = Buffer::zeroed(range.len())?;
        let copied = self.copy(range.start, &mut buffer);
        self.check_unchanged(self.stamp)?;
        copied?;
        Ok(Bytes::new(buffer))
    }

    /// Streams a range that lies within the file. Parsers that seek use this, because a page
    /// fault in the map would load far more than they asked for.
    pub fn section(&self, range: Range<usize>) -> BufReader<Section<'_>> {
        BufReader::with_capacity(4096, Section { source: self, range, at: 0 })
    }

    fn copy(&self, start: usize, target: &mut [u8]) -> io::Result<()> {
        // Reading spares the page faults of the map, and keeps its pages out of this process.
        #[cfg(unix)]
        if let Some(file) = &self.file {
            use std::os::unix::fs::FileExt;

            use rayon::prelude::*;

            const TASK: usize = 4 << 20;
            let read = |(i, part)| file.read_exact_at(part, (start + i * TASK) as u64);
            return match target.len() {
                ..=TASK => read((0, target)),
                _ => target.par_chunks_mut(TASK).enumerate().try_for_each(read),
            };
        }
        target.copy_from_slice(&self.bytes[start..][..target.len()]);
        Ok(())
    }
}

pub(crate) struct Section<'a> {
    source: &'a InputBytes,
    range: Range<usize>,
    at: usize,
}

impl Read for Section<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = target.len().min(self.range.len().saturating_sub(self.at));
        if count > 0 {
            self.source.copy(self.range.start + self.at, &mut target[..count])?;
            self.at += count;
        }
        Ok(count)
    }
}

impl Seek for Section<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => (self.range.len() as u64).checked_add_signed(by),
            SeekFrom::Current(by) => (self.at as u64).checked_add_signed(by),
        };
        self.at = at.and_then(|at| at.try_into().ok()).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at as u64)
    }
}

impl From<Bytes> for InputBytes {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, path: None, file: None, stamp: None }
    }
}

#[allow(unsafe_code)]
fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only, and this crate replaces files by renaming, which leaves it
    // intact. No program can stop another from changing a file in place; `Access::Mapped` states
    // that condition.
    unsafe { Mmap::map(file) }
}
