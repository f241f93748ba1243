//! A file or a pipe, as bytes and as text, any number of times.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::error::ErrorKind;

/// The first bytes of a gzip file.
pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A reader's bytes are kept in memory up to this many, and in an unnamed temporary file beyond.
const MOST_HELD_BYTES: usize = 256 << 20;

trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

impl fmt::Debug for dyn Seekable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes")
    }
}

/// Something to read. A pipe is first copied to an unnamed temporary file, so that it can be
/// replayed without being held in memory.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub path: PathBuf,
    pub len: u64,
    /// The first bytes, which tell the formats apart.
    pub magic: Vec<u8>,
    /// How many folders lie between it and the folder that was given, if one was.
    pub folder_depth: usize,
    copy: Option<Arc<Mutex<dyn Seekable>>>,
    modified: Option<SystemTime>,
}

/// A position of its own in a file that other readers share.
#[derive(Clone, Debug)]
pub struct Cursor {
    file: Arc<Mutex<dyn Seekable>>,
    pub position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let read = file.read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Input {
    pub fn name_of(path: &Path) -> String {
        if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let named = Self { name: Self::name_of(path), path: path.to_owned(), ..Self::in_memory() };
        if path == "-" {
            return named.copied_from(io::stdin().lock(), tempfile::tempfile()?);
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return named.copied_from(file, tempfile::tempfile()?);
        }
        Self { len: metadata.len(), modified: metadata.modified().ok(), ..named }.with_magic()
    }

    pub fn from_reader(reader: impl Read) -> io::Result<Self> {
        Self::in_memory().copied_from(reader, tempfile::spooled_tempfile(MOST_HELD_BYTES))
    }

    fn copied_from(
        self,
        mut pipe: impl Read,
        mut copy: impl Seekable + Write + 'static,
    ) -> io::Result<Self> {
        let len = io::copy(&mut pipe, &mut copy)?;
        Self { len, copy: Some(Arc::new(Mutex::new(copy))), ..self }.with_magic()
    }

    fn with_magic(mut self) -> io::Result<Self> {
        self.bytes()?.take(8).read_to_end(&mut self.magic)?;
        Ok(self)
    }

    /// A stand-in for rows that are in memory, and have no bytes to read.
    pub fn in_memory() -> Self {
        let (name, path) = ("the table".to_owned(), PathBuf::new());
        Self { name, path, len: 0, magic: Vec::new(), folder_depth: 0, copy: None, modified: None }
    }

    pub fn is_gzip(&self) -> bool {
        self.magic.starts_with(&GZIP_MAGIC)
    }

    /// The magic number, and then no text: a CSV file's first column could be named `PAR1`.
    pub fn is_parquet(&self) -> bool {
        let is_text = |byte: u8| byte >= b' ' || byte.is_ascii_whitespace();
        matches!(self.magic[..], [b'P', b'A', b'R', b'1', next, ..] if !is_text(next))
    }

    pub fn bytes(&self) -> io::Result<Cursor> {
        let file = match &self.copy {
            Some(file) => Arc::clone(file),
            None => {
                let file = File::open(&self.path)?;
                let metadata = file.metadata()?;
                if (metadata.len(), metadata.modified().ok()) != (self.len, self.modified) {
                    return Err(io::Error::other(ErrorKind::Changed));
                }
                Arc::new(Mutex::new(file))
            }
        };
        Ok(Cursor { file, position: 0 })
    }

    /// Whether its bytes are its text, but for a byte order mark.
    pub fn is_plain_text(&self) -> bool {
        !self.is_gzip()
            && Encoding::for_bom(&self.magic).is_none_or(|(own, _)| own == encoding_rs::UTF_8)
    }

    /// These bytes of a [plain](Self::is_plain_text) file's [`text`](Self::text).
    pub fn text_within(&self, bytes: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        let mark = Encoding::for_bom(&self.magic).map_or(0, |(_, len)| len as u64);
        let cursor = Cursor { position: mark + bytes.start, ..self.bytes()? };
        Ok(Box::new(cursor.take(bytes.end.saturating_sub(bytes.start))))
    }

    /// The unpacked text. Bytes that claim to be UTF-8 pass through unchecked, so that the reader
    /// can name the line of a bad one.
    pub fn text(&self, encoding: Option<&'static Encoding>) -> io::Result<Box<dyn Read + Send>> {
        let bytes: Box<dyn Read + Send> = match self.bytes()? {
            packed if self.is_gzip() => Box::new(MultiGzDecoder::new(packed)),
            plain => Box::new(plain),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(Box::new(decoder.build(bytes)))
    }
}

/// The number of the line that follows this text. Lines end in LF, CRLF or CR.
pub fn line_after(text: impl Read) -> io::Result<u64> {
    let mut text = BufReader::with_capacity(1 << 16, text);
    let (mut line, mut after_return) = (1, None);
    loop {
        let buffer = text.fill_buf()?;
        if buffer.is_empty() {
            return Ok(line);
        }
        for at in memchr::memchr2_iter(b'\n', b'\r', buffer) {
            line += u64::from(buffer[at] == b'\r' || after_return != Some(at));
            after_return = (buffer[at] == b'\r').then_some(at + 1);
        }
        let read = buffer.len();
        after_return = (after_return == Some(read)).then_some(0);
        text.consume(read);
    }
}
