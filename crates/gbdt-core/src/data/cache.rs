//! The file that holds what memory has no room for.
//!
//! It has no name and only its owner may read it, so it goes with the process, however that ends.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use boskage_tensor_core::simd::vectorised;
use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use crate::parallel::lock;
use crate::{Error, Result};

pub(crate) struct Cache {
    file: File,
    /// Writers take turns here, because at the file's own lock they would spin.
    end: Mutex<u64>,
    folder: PathBuf,
}

/// Where some bytes lie in the cache, and how to recognise them.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Extent {
    offset: u64,
    len: u64,
    checksum: u64,
}

impl Extent {
    fn of(bytes: &[u8], offset: u64) -> Self {
        Self { offset, len: bytes.len() as u64, checksum: checksum(bytes) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }
}

/// Tagged parts whose extents are in the cache too, so that memory does not grow with their number.
#[derive(Clone, Copy)]
pub(crate) struct Directory {
    offset: u64,
}

/// One part in a directory. Its offset counts from the directory's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    extent: Extent,
    tag: u32,
    seal: u32,
}

impl Entry {
    fn sealed(self) -> Self {
        Self { seal: crc32fast::hash(bytes_of(&Self { seal: 0, ..self })), ..self }
    }
}

impl Cache {
    pub(crate) fn create(folder: &Path) -> Result<Self> {
        let folder = folder.to_owned();
        match tempfile::tempfile_in(&folder).and_then(make_private) {
            Ok(file) => Ok(Self { file, end: Mutex::new(0), folder }),
            Err(source) => Err(Error::CacheWrite { folder, source }),
        }
    }

    pub(crate) fn write<T: Pod>(&self, values: &[T]) -> Result<Extent> {
        self.append(cast_slice(values)).map(|offset| Extent::of(cast_slice(values), offset))
    }

    pub(crate) fn write_directory(&self, parts: &[(u32, &[u8])]) -> Result<Directory> {
        let mut end = parts.len() * size_of::<Entry>();
        let mut all = Vec::with_capacity(parts.iter().fold(end, |len, part| len + part.1.len()));
        for &(tag, part) in parts {
            all.extend(bytes_of(
                &Entry { extent: Extent::of(part, end as u64), tag, seal: 0 }.sealed(),
            ));
            end += part.len();
        }
        parts.iter().for_each(|(_, part)| all.extend_from_slice(part));
        self.append(&all).map(|offset| Directory { offset })
    }

    fn append(&self, bytes: &[u8]) -> Result<u64> {
        let mut end = lock(&self.end);
        let offset = *end;
        *end += bytes.len() as u64;
        let failure = |source| Error::CacheWrite { folder: self.folder.clone(), source };
        write_at(&self.file, bytes, offset).map(|()| offset).map_err(failure)
    }

    /// The tag and extent of one of a directory's parts.
    pub(crate) fn look_up(&self, directory: Directory, part: usize) -> Result<(u32, Extent)> {
        let (mut entry, place) = (Entry::zeroed(), (part * size_of::<Entry>()) as u64);
        let read = read_at(&self.file, bytes_of_mut(&mut entry), directory.offset + place);
        self.checked(read.map(|()| entry.seal == entry.sealed().seal))?;
        Ok((entry.tag, Extent { offset: directory.offset + entry.extent.offset, ..entry.extent }))
    }

    /// Fills `bytes`, which is as long as the extent.
    pub(crate) fn read(&self, extent: Extent, bytes: &mut [u8]) -> Result<()> {
        let read = read_at(&self.file, bytes, extent.offset);
        self.checked(read.map(|()| checksum(bytes) == extent.checksum))
    }

    pub(crate) fn values<T: Pod>(&self, extent: Extent) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.read_values(extent, &mut values).map(|()| values)
    }

    /// Replaces `values` by those of the extent.
    pub(crate) fn read_values<T: Pod>(&self, extent: Extent, values: &mut Vec<T>) -> Result<()> {
        values.resize(extent.len() / size_of::<T>(), T::zeroed());
        self.read(extent, cast_slice_mut(values))
    }

    fn checked(&self, is_sound: io::Result<bool>) -> Result<()> {
        let source = match is_sound {
            Ok(true) => return Ok(()),
            Ok(false) => io::Error::new(io::ErrorKind::InvalidData, "its checksum has changed"),
            Err(error) => error,
        };
        Err(Error::CacheRead { folder: self.folder.clone(), source })
    }

    /// Has the system start fetching an extent from the disk.
    #[cfg(target_os = "linux")]
    pub(crate) fn read_ahead(&self, extent: Extent) {
        use rustix::io::{ReadWriteFlags, preadv2};

        let Some(len) = std::num::NonZero::new(extent.len) else { return };
        // Advising the system of bytes that it has cached costs a fifth as much as reading them.
        let (mut byte, middle) = ([0], extent.offset + extent.len / 2);
        let probe = &mut [io::IoSliceMut::new(&mut byte)];
        if preadv2(&self.file, probe, middle, ReadWriteFlags::NOWAIT).is_err() {
            // A refusal only loses the head start.
            let _ = rustix::fs::fadvise(
                &self.file,
                extent.offset,
                Some(len),
                rustix::fs::Advice::WillNeed,
            );
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn read_ahead(&self, _: Extent) {}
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
    u64::from(crc32fast::hash(bytes_of(&sums))) << 32 | u64::from(crc32fast::hash(rest))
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
        cache.write(b"before").unwrap();
        let extent = cache.write(&bytes).unwrap();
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
    fn a_directory_finds_its_parts_unless_any_byte_changed() {
        let (cache, ..) = filled();
        let directory = cache.write_directory(&[(7, b"first"), (8, b""), (9, b"third")]).unwrap();
        let part = |at| {
            let (tag, extent) = cache.look_up(directory, at)?;
            Ok::<_, Error>((tag, cache.values::<u8>(extent)?))
        };
        assert_eq!(part(2).unwrap(), (9, b"third".to_vec()));
        for offset in directory.offset..cache.file.metadata().unwrap().len() {
            let mut byte = [0];
            read_at(&cache.file, &mut byte, offset).unwrap();
            write_at(&cache.file, &[byte[0] ^ 0x10], offset).unwrap();
            assert!((0..3).any(|at| matches!(part(at), Err(Error::CacheRead { .. }))));
            write_at(&cache.file, &byte, offset).unwrap();
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_is_an_error() {
        let file = File::options().write(true).open("/dev/full").unwrap();
        let error = Cache { file, ..filled().0 }.write(b"page").err().unwrap();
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
