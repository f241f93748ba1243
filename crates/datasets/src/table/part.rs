//! One file of a table, and its rows in blocks, whatever its format.

use std::io::{self, Read};

use encoding_rs::Encoding;

use super::error::Fault;
use super::input::Input;
use super::origin::Mark;
#[cfg(feature = "parquet")]
use super::parquet;
use super::text::{self, Layout, TextBlock, TextBlocks, TextCells};
use super::{Error, ErrorKind, Place, TableReader, libsvm, memory};

#[derive(Clone, Debug)]
pub enum Format {
    Delimited(Layout),
    Libsvm,
    #[cfg(feature = "parquet")]
    Parquet(parquet::Footer),
}

/// An opened file.
#[derive(Clone, Debug)]
pub struct Part {
    pub input: Input,
    pub format: Format,
    pub names: Vec<String>,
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

impl Part {
    /// Finds the file's format and layout. A row that holds the `known` names is a header.
    pub fn open(input: Input, options: &TableReader, known: &[&str]) -> Result<Self, Error> {
        let unknown = |label: &String| ErrorKind::UnknownEncoding { label: label.clone() };
        let lookup = |label: &String| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| unknown(label))
        };
        let encoding = options.encoding.as_ref().map(lookup).transpose()?;
        let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        match Self::examine(&input, encoding, options, known) {
            Ok((format, names)) => Ok(Self { input, format, names, encoding }),
            Err(problem) => Err(Error::new(Some(Place::file(&input.name)), None, problem)),
        }
    }

    fn examine(
        input: &Input,
        encoding: Option<&'static Encoding>,
        options: &TableReader,
        known: &[&str],
    ) -> Result<(Format, Vec<String>), ErrorKind> {
        #[cfg(feature = "parquet")]
        if parquet::is_parquet(input) {
            let footer = parquet::Footer::read(input)?;
            let names = footer.names();
            return Ok((Format::Parquet(footer), names));
        }
        if let Some(&(_, format, fix)) = FOREIGN.iter().find(|f| input.magic.starts_with(f.0)) {
            return Err(ErrorKind::Unsupported { format, fix });
        }
        let head = text::head(input.text(encoding).map_err(ErrorKind::Io)?, options)?;
        if options.separator.is_none() && libsvm::recognises(&head) {
            return Ok((Format::Libsvm, Vec::new()));
        }
        let (layout, names) = Layout::find(&head, options, known)?;
        Ok((Format::Delimited(layout), names))
    }

    pub fn text(&self) -> io::Result<Box<dyn Read + Send>> {
        self.input.text(self.encoding)
    }

    pub fn layout(&self) -> Option<&Layout> {
        if let Format::Delimited(layout) = &self.format { Some(layout) } else { None }
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.format, Format::Libsvm)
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

    /// About how many rows there are, to size the columns by.
    pub fn rows_hint(&self) -> usize {
        match &self.format {
            Format::Delimited(layout) => (self.input.len / layout.row_bytes) as usize,
            _ => 0,
        }
    }
}

/// Consecutive whole rows of one file.
#[derive(Debug)]
pub enum Block {
    Text(TextBlock),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Rows),
}

impl Default for Block {
    fn default() -> Self {
        Self::Text(TextBlock::default())
    }
}

impl Block {
    /// Finds the rows and cells, which the methods below need.
    pub fn split(&mut self, parts: &[Part]) -> Result<(), Fault> {
        let layout = parts[self.part()].layout();
        self.as_text().map_or(Ok(()), |block| block.split(layout))
    }

    fn as_text(&mut self) -> Option<&mut TextBlock> {
        match self {
            Self::Text(block) => Some(block),
            #[cfg(feature = "parquet")]
            Self::Parquet(_) => None,
        }
    }

    pub fn part(&self) -> usize {
        match self {
            Self::Text(block) => block.start.part,
            #[cfg(feature = "parquet")]
            Self::Parquet(rows) => rows.start.part,
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Text(block) => block.rows(),
            #[cfg(feature = "parquet")]
            Self::Parquet(rows) => rows.len,
        }
    }

    pub fn mark(&self, row: usize) -> Mark {
        match self {
            Self::Text(block) => block.mark(row),
            #[cfg(feature = "parquet")]
            Self::Parquet(rows) => rows.start.plus(row),
        }
    }

    /// One column of the file. Each row of a LIBSVM file is a single cell.
    pub fn cells(&self, column: usize) -> Cells<'_> {
        match self {
            Self::Text(block) => Cells::Text(block.cells(column)),
            #[cfg(feature = "parquet")]
            Self::Parquet(rows) => Cells::Parquet(&rows.columns[column]),
        }
    }
}

/// A column of a block.
#[derive(Clone, Copy)]
pub enum Cells<'a> {
    Text(TextCells<'a>),
    #[cfg(feature = "parquet")]
    Parquet(&'a parquet::Values),
}

impl Cells<'_> {
    /// A cell as typed, less its quotes. `scratch` holds it when the file does not.
    #[inline]
    pub fn get<'s>(&'s self, row: usize, scratch: &'s mut String) -> &'s str {
        match self {
            Self::Text(cells) => cells.get(row, scratch),
            #[cfg(feature = "parquet")]
            Self::Parquet(values) => values.text(row, scratch),
        }
    }
}

enum Blocks {
    Text(TextBlocks),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Reader),
}

/// The blocks of several files in turn. The same files always give the same blocks.
pub struct Source<'a> {
    parts: &'a [Part],
    part: usize,
    open: Option<Blocks>,
    /// For each file, the columns that will be asked for.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "text is split whole"))]
    wanted: Vec<Vec<usize>>,
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "text has no decoders"))]
    decoding_room: usize,
}

impl<'a> Source<'a> {
    /// A source for counting rows, or for LIBSVM.
    pub fn new(parts: &'a [Part]) -> Self {
        let wanted = vec![Vec::new(); parts.len()];
        Self { parts, part: 0, open: None, wanted, decoding_room: usize::MAX }
    }

    pub fn of_columns(parts: &'a [Part], wanted: Vec<Vec<usize>>, options: &TableReader) -> Self {
        Self { wanted, decoding_room: memory::decoding_room(options), ..Self::new(parts) }
    }

    pub fn parts(&self) -> &'a [Part] {
        self.parts
    }

    /// Overwrites `block` with the next rows, or returns false at the end.
    pub fn fill(&mut self, block: &mut Block) -> Result<bool, Fault> {
        while let Some(part) = self.parts.get(self.part) {
            let blocks = match &mut self.open {
                Some(blocks) => blocks,
                None => self.open.insert(self.start(part)?),
            };
            let spare = block.as_text().map(std::mem::take).unwrap_or_default();
            let next = match blocks {
                Blocks::Text(blocks) => blocks.next(spare)?.map(Block::Text),
                #[cfg(feature = "parquet")]
                Blocks::Parquet(reader) => reader.next()?.map(Block::Parquet),
            };
            if let Some(next) = next {
                *block = next;
                return Ok(true);
            }
            self.skip_part();
        }
        Ok(false)
    }

    /// Leaves the rest of the file that gave the last block.
    pub fn skip_part(&mut self) {
        (self.part, self.open) = (self.part + 1, None);
    }

    fn start(&self, part: &Part) -> Result<Blocks, Fault> {
        let mark = Mark::whole(self.part);
        #[cfg(feature = "parquet")]
        if let Format::Parquet(footer) = &part.format {
            let reader = parquet::Reader::new(
                &part.input,
                footer,
                &self.wanted[self.part],
                self.decoding_room,
                mark,
            );
            return reader.map(Blocks::Parquet);
        }
        let blocks = part.text().and_then(|text| TextBlocks::new(text, mark, part.layout()));
        blocks.map(Blocks::Text).map_err(|error| Fault::new(mark, ErrorKind::Io(error)))
    }
}
