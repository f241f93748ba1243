//! One file of a table: its format, its layout and the names of its columns.

use std::io::{self, Read};
use std::sync::Arc;

use boskage_tensor_core::Table;
use encoding_rs::Encoding;

use super::error::{Error, ErrorKind};
use super::folder::Partition;
use super::input::Input;
#[cfg(feature = "parquet")]
use super::parquet;
use super::reader::TableReader;
use super::text::{self, Layout};

/// What a file with typed columns says of one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declared {
    pub text: bool,
    pub categories: bool,
}

#[derive(Clone, Debug)]
pub enum Format {
    Delimited(Layout),
    Libsvm,
    /// Text that a program holds, each column as its distinct strings and their codes.
    Memory(Table),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Footer),
}

/// An opened file.
#[derive(Clone, Debug)]
pub struct DataFile {
    pub input: Input,
    pub format: Format,
    /// The stored columns, and then the partition columns.
    pub names: Vec<String>,
    pub partitions: Arc<[Partition]>,
    encoding: Option<&'static Encoding>,
}

/// Files that people mistake for tables: their first bytes, their name and the way out.
const FOREIGN: [(&[u8], &str, &str); 8] = [
    (b"PK\x03\x04", "a workbook or a zip archive", "save or unpack it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", "save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive", "unpack it, or pipe it in as -"),
    (b"\xfd7zXZ", "an xz archive", "unpack it, or pipe it in as -"),
    (b"BZh91AY", "a bzip2 archive", "unpack it, or pipe it in as -"),
    (b"ARROW1", "an Arrow file", "save it as Parquet or CSV"),
    (b"\x93NUMPY", "a NumPy array", "save it as CSV, or read it as a tensor"),
    (b"PAR1\x15", "a Parquet file", "build with the `parquet` feature"),
];

impl DataFile {
    /// Finds the file's format and layout. A row that holds the `known` names is a header.
    pub fn open(input: Input, options: &TableReader, known: &[&str]) -> Result<Self, Error> {
        let unknown = |label: &String| ErrorKind::UnknownEncoding { label: label.clone() };
        let lookup = |label: &String| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| unknown(label))
        };
        let encoding = options.encoding.as_ref().map(lookup).transpose()?;
        let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        match Self::examine(&input, encoding, options, known) {
            Ok((format, names)) => {
                Ok(Self { input, format, names, partitions: Arc::default(), encoding })
            }
            Err(problem) => Err(Error::in_file(&input.name, problem)),
        }
    }

    pub fn in_memory(texts: Table) -> Self {
        let names = texts.schema().names().map(String::from).collect();
        let (input, format) = (Input::in_memory(), Format::Memory(texts));
        Self { input, format, names, partitions: Arc::default(), encoding: None }
    }

    fn examine(
        input: &Input,
        encoding: Option<&'static Encoding>,
        options: &TableReader,
        known: &[&str],
    ) -> Result<(Format, Vec<String>), ErrorKind> {
        #[cfg(feature = "parquet")]
        if input.is_parquet() {
            let footer = parquet::Footer::read(input)?;
            let names = footer.names();
            return Ok((Format::Parquet(footer), names));
        }
        if let Some(&(_, format, fix)) = FOREIGN.iter().find(|f| input.magic.starts_with(f.0)) {
            return Err(ErrorKind::Unsupported { format, fix });
        }
        let head = text::head(input.text(encoding).map_err(ErrorKind::Io)?, options)?;
        if options.separator.is_none() && text::is_libsvm(&head) {
            return Ok((Format::Libsvm, Vec::new()));
        }
        let (layout, names) = Layout::find(&input.name, &head, options, known)?;
        Ok((Format::Delimited(layout), names))
    }

    pub fn text(&self) -> io::Result<Box<dyn Read + Send>> {
        self.input.text(self.encoding)
    }

    pub fn layout(&self) -> Option<&Layout> {
        if let Format::Delimited(layout) = &self.format { Some(layout) } else { None }
    }

    pub fn is_comma_separated(&self) -> bool {
        self.layout().is_some_and(|layout| layout.dialect.separator == b',' && layout.width > 1)
    }

    pub fn lacks_header(&self) -> bool {
        self.layout().is_some_and(|layout| layout.header.is_none())
    }

    /// Adds those of the partition columns that the file does not store too.
    pub fn add_partitions(&mut self, partitions: impl IntoIterator<Item = Partition>) {
        let mut added = Vec::new();
        for partition in partitions {
            if !self.names.contains(&partition.name) {
                self.names.push(partition.name.clone());
                added.push(partition);
            }
        }
        self.partitions = added.into();
    }

    #[cfg_attr(not(feature = "parquet"), expect(unused_variables, reason = "text has no types"))]
    pub fn declared(&self, column: usize) -> Declared {
        match &self.format {
            #[cfg(feature = "parquet")]
            Format::Parquet(footer) => {
                Declared { text: footer.is_text(column), categories: footer.is_categorical(column) }
            }
            Format::Memory(_) => Declared { text: true, categories: false },
            _ => Declared::default(),
        }
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.format, Format::Libsvm)
    }

    /// Whether it can be read from the middle. Blank lines are rows only if others came before them.
    pub fn is_seekable(&self) -> bool {
        let is_plain = self.encoding.is_none() && self.input.is_plain_text();
        self.layout().map_or(!self.is_sparse(), |layout| is_plain && !layout.blank_lines_are_rows)
    }

    pub fn has_lines(&self) -> bool {
        matches!(self.format, Format::Delimited(_) | Format::Libsvm)
    }

    /// The memory that its decoders hold.
    pub fn decoding_bytes(&self) -> usize {
        match &self.format {
            #[cfg(feature = "parquet")]
            Format::Parquet(footer) => footer.decoding_bytes(),
            _ => 0,
        }
    }
}
