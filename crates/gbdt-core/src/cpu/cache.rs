//! The file that holds the pages for which memory has no room.
//!
//! It has no name and only its owner may read it, so it goes with the process, however that ends.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use boskage_tensor_core::simd::vectorised;
use bytemuck::Pod;

use crate::{Error, Result};

pub(super) struct Cache {
    file: File,
    end: AtomicU64,
    folder: PathBuf,
}

/// Where some bytes lie in the cache, and how to recognise them.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    offset: u64,
    pub(super) len: usize,
    checksum: u64,
}

impl Cache {
    pub(super) fn create(folder: &Path) -> Result<Self> {
        let folder = folder.to_owned();
        match tempfile::tempfile_in(&folder).and_then(make_private) {
            Ok(file) => Ok(Self { file, end: AtomicU64::new(0), folder }),
            Err(source) => Err(Error::CacheWrite { folder, source }),
        }
    }

    /// Appends these runs of bytes in one write.
    pub(super) fn write(&self, parts: &[&[u8]]) -> Result<Vec<Extent>> {
        let joined = parts.concat();
        let mut offset = self.end.fetch_add(joined.len() as u64, Ordering::Relaxed);
        write_at(&self.file, &joined, offset)
            .map_err(|source| Error::CacheWrite { folder: self.folder.clone(), source })?;
        let extent = |part: &&[u8]| {
            offset += part.len() as u64;
            Extent { offset: offset - part.len() as u64, len: part.len(), checksum: checksum(part) }
        };
        Ok(parts.iter().map(extent).collect())
    }

    /// Fills `bytes`, which is as long as the extent.
    pub(super) fn read(&self, extent: Extent, bytes: &mut [u8]) -> Result<()> {
        let source = match read_at(&self.file, bytes, extent.offset) {
            Ok(()) if checksum(bytes) == extent.checksum => return Ok(()),
            Ok(()) => io::Error::new(io::ErrorKind::InvalidData, "its checksum has changed"),
            Err(error) => error,
        };
        Err(Error::CacheRead { folder: self.folder.clone(), source })
    }

    /// Replaces `values` by those of the extent.
    pub(super) fn read_values<T: Pod>(&self, extent: Extent, values: &mut Vec<T>) -> Result<()> {
        values.resize(extent.len / size_of::<T>(), T::zeroed());
        self.read(extent, bytemuck::cast_slice_mut(values))
    }

    /// Has the system start fetching an extent from the disk.
    pub(super) fn read_ahead(&self, extent: Extent) {
        #[cfg(target_os = "linux")]
        if let len @ Some(_) = std::num::NonZero::new(extent.len as u64) {
            // A refusal only loses the head start.
            let _ =
                rustix::fs::fadvise(&self.file, extent.offset, len, rustix::fs::Advice::WillNeed);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = extent;
    }
}

/// Fletcher's two running sums in many lanes. Every page is checked on every read, which a CRC
/// would make as slow as the read itself.
fn checksum(bytes: &[u8]) -> u64 {
    const LANES: usize = 32;
    let (groups, rest) = bytes.as_chunks::<{ 8 * LANES }>();
    let sums = vectorised(
        #[inline(always)]
        move || {
            let (mut plain, mut weighted) = ([0u64; LANES], [0u64; LANES]);
            for group in groups {
                let words: [u64; LANES] = bytemuck::cast(*group);
                for lane in 0..LANES {
                    plain[lane] = plain[lane].wrapping_add(words[lane]);
                    weighted[lane] = weighted[lane].wrapping_add(plain[lane]);
                }
            }
            [plain, weighted]
        },
    );
    u64::from(crc32fast::hash(bytemuck::bytes_of(&sums))) << 32 | u64::from(crc32fast::hash(rest))
}

#[cfg(unix)]
fn make_private(file: File) -> io::Result<File> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)).map(|()| file)
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(unix)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

/// The file is opened so that nobody else can.
#[cfg(not(unix))]
fn make_private(file: File) -> io::Result<File> {
    Ok(file)
}

#[cfg(not(unix))]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    at(file, offset, |mut file| io::Read::read_exact(&mut file, bytes))
}

#[cfg(not(unix))]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    at(file, offset, |mut file| io::Write::write_all(&mut file, bytes))
}

/// Threads share the file's position, so they take turns.
#[cfg(not(unix))]
fn at(mut file: &File, offset: u64, then: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    then(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled() -> (Cache, Vec<u8>, Extent) {
        let cache = Cache::create(&std::env::temp_dir()).unwrap();
        let bytes: Vec<u8> = (0..1000u32).map(|at| (at * at / 7) as u8).collect();
        let extent = cache.write(&[b"before", &bytes]).unwrap()[1];
        (cache, bytes, extent)
    }

    #[test]
    fn a_page_with_any_byte_changed_or_cut_off_is_refused() {
        let (cache, bytes, extent) = filled();
        let mut read = Vec::<u8>::new();
        for (at, &byte) in bytes.iter().enumerate() {
            write_at(&cache.file, &[byte ^ 1 << (at % 8)], extent.offset + at as u64).unwrap();
            assert!(matches!(cache.read_values(extent, &mut read), Err(Error::CacheRead { .. })));
            write_at(&cache.file, &[byte], extent.offset + at as u64).unwrap();
        }
        cache.read_values(extent, &mut read).unwrap();
        assert_eq!(read, bytes);
        cache.file.set_len(500).unwrap();
        assert!(matches!(cache.read_values(extent, &mut read), Err(Error::CacheRead { .. })));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_is_an_error() {
        let file = File::options().write(true).open("/dev/full").unwrap();
        let error = Cache { file, ..filled().0 }.write(&[b"page"]).err().unwrap();
        let is_full = |source: &io::Error| source.kind() == io::ErrorKind::StorageFull;
        assert!(matches!(&error, Error::CacheWrite { source, .. } if is_full(source)));
    }

    #[test]
    #[cfg(unix)]
    fn the_file_is_private_and_has_no_name() {
        use std::os::unix::fs::MetadataExt;
        let about = filled().0.file.metadata().unwrap();
        assert_eq!((about.mode() & 0o777, about.nlink()), (0o600, 0));
    }
}
