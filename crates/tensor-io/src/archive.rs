//! The zip container of npz and torch files.
//!
//! The zip crate reads the directory and writes archives. Members are unpacked here, from their
//! place in the file, so that they can be mapped and read in part.

use std::io::{self, Read, Seek, Write};
use std::ops::Range;

use boskage_tensor_core::tensor::{Buffer, Bytes};
use flate2::Crc;
use flate2::bufread::DeflateDecoder;
use rayon::prelude::*;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::source::InputBytes;
use crate::{Access, Compression, Error, Result};

/// Deflate spends at least 2 bits on its longest match, of 258 bytes.
const MAX_DEFLATE_RATIO: usize = 1032;

/// What torch aligns its storages to.
const ALIGNMENT: u16 = 64;

pub(crate) struct Member {
    pub name: String,
    pub packed: Packed,
}

/// The data of a member.
#[derive(Clone, Debug)]
pub(crate) struct Packed {
    /// Where it lies, known to be within the file.
    range: Range<usize>,
    /// Its length once unpacked.
    pub len: usize,
    pub is_deflated: bool,
    /// `None` where the writer left it out.
    pub checksum: Option<u32>,
    /// Whether several tensors may be views of it. Reading one such view skips the checksum.
    pub is_shared: bool,
}

/// Lists the files of an archive, less folders and the resource forks that macOS adds.
pub(crate) fn members(source: &InputBytes) -> Result<Vec<Member>> {
    let file_len = source.bytes().len();
    let unreadable = |error| {
        Error::damaged(format_args!(
            "its zip directory cannot be read, as when cut short ({error})"
        ))
    };
    let mut zip = ZipArchive::new(source.section(0..file_len)).map_err(unreadable)?;
    if zip.has_duplicate_names() || zip.has_overlapping_entries().map_err(unreadable)? {
        return Err(Error::damaged("two of its members overlap or have the same name"));
    }
    let mut members = Vec::new();
    for position in 0..zip.len() {
        let file = zip.by_index_raw(position).map_err(unreadable)?;
        let name = file.name().map_err(unreadable)?.into_owned();
        if file.is_dir() || name.starts_with("__MACOSX/") {
            continue;
        }
        let is_deflated = file.compression() == CompressionMethod::Deflated;
        if file.encrypted() || !(is_deflated || file.compression() == CompressionMethod::Stored) {
            let what = "a member that is encrypted, or compressed other than by deflate,";
            return Err(Error::unsupported(what, "pack the archive again").in_entry(&name));
        }
        let size = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        let start = file.data_start().map_or(usize::MAX, size);
        let range = start..start.saturating_add(size(file.compressed_size()));
        let len = size(file.size());
        if range.end > file_len {
            return Err(Error::cut_short(range.end, file_len).in_entry(&name));
        }
        let most = range.len().saturating_mul(MAX_DEFLATE_RATIO);
        let is_possible = if is_deflated { len <= most } else { len == range.len() };
        if !is_possible {
            let problem =
                format!("{} packed bytes cannot hold the {len} that it claims", range.len());
            return Err(Error::damaged(problem).in_entry(&name));
        }
        let packed =
            Packed { range, len, is_deflated, checksum: Some(file.crc32()), is_shared: false };
        members.push(Member { name, packed });
    }
    Ok(members)
}

impl Packed {
    /// Streams the unpacked bytes.
    pub fn reader<'a>(&self, source: &'a InputBytes) -> Box<dyn Read + 'a> {
        let section = source.section(self.range.clone());
        if self.is_deflated { Box::new(DeflateDecoder::new(section)) } else { Box::new(section) }
    }

    /// A range of the unpacked bytes. The checksum covers the whole member, so it is skipped for a
    /// part of a shared one. Without `verify` it is also skipped for one that is not compressed.
    pub fn get(
        &self,
        source: &InputBytes,
        range: Range<usize>,
        access: Access,
        verify: bool,
    ) -> Result<Bytes> {
        let checksum = self.checksum.filter(|_| !self.is_shared || range.len() == self.len);
        if !self.is_deflated {
            let start = self.range.start;
            let bytes = source.get(start + range.start..start + range.end, access)?;
            let member = &source.bytes()[self.range.clone()];
            let parts = [&member[..range.start], &bytes, &member[range.end..]];
            return compare_checksum(checksum.filter(|_| verify), &parts).map(|()| bytes);
        }
        let end = if checksum.is_some() { self.len } else { range.end };
        // The padding puts the wanted bytes, rather than the member's first, at an aligned address.
        let padding = range.start.next_multiple_of(8) - range.start;
        let mut buffer = Buffer::zeroed(padding + end)?;
        let unpacked = &mut buffer[padding..];
        let broken = |error| Error::damaged(format_args!("it cannot be decompressed ({error})"));
        self.reader(source).read_exact(unpacked).map_err(broken)?;
        compare_checksum(checksum, &[unpacked])?;
        let wanted = Bytes::new(buffer).slice(padding + range.start..padding + range.end);
        Ok(wanted.expect("the range lies within the member"))
    }

    /// Its offset in the file, which identifies it.
    pub fn start(&self) -> usize {
        self.range.start
    }
}

fn compare_checksum(expected: Option<u32>, parts: &[&[u8]]) -> Result<()> {
    const TASK: usize = 4 << 20;
    let Some(expected) = expected else { return Ok(()) };
    let crc_of = |bytes| {
        let mut crc = Crc::new();
        crc.update(bytes);
        crc
    };
    let mut crc = Crc::new();
    for part in parts {
        match part.len() {
            ..=TASK => crc.update(part),
            _ => {
                let pieces: Vec<Crc> = part.par_chunks(TASK).map(crc_of).collect();
                pieces.iter().for_each(|piece| crc.combine(piece));
            }
        }
    }
    if crc.sum() == expected { Ok(()) } else { Err(Error::damaged("its checksum is wrong")) }
}

pub(crate) struct Writer<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> Writer<W> {
    pub fn new(writer: W) -> Self {
        Self(ZipWriter::new(writer))
    }

    /// Starts a member of about `size` bytes.
    pub fn start(&mut self, name: &str, size: usize, packing: Compression) -> Result<&mut Self> {
        // Zip64 is chosen before writing, so leave room for a header and for deflate to grow it.
        let is_large = size as u64 >= 7 << 29;
        let options = SimpleFileOptions::DEFAULT.large_file(is_large);
        let options = match packing {
            Compression::Stored => {
                options.compression_method(CompressionMethod::Stored).with_alignment(ALIGNMENT)
            }
            Compression::Deflated => options.compression_method(CompressionMethod::Deflated),
        };
        self.0.start_file(name, options).map_err(write_error)?;
        Ok(self)
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish().map(drop).map_err(write_error)
    }
}

impl<W: Write + Seek> Write for Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Short writes keep the bytes in the cache between the copy and the checksum.
        self.0.write(&bytes[..bytes.len().min(8 << 20)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn write_error(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => error.into(),
        other => io::Error::other(other).into(),
    }
}
