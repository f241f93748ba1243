//! The rows of files in blocks, whatever their format.

use std::sync::Arc;

use boskage_tensor_core::cell::Cell;
use boskage_tensor_core::{Levels, Table};

use super::budget;
use super::error::{ErrorKind, Fault};
use super::file::{DataFile, Format};
use super::folder::Partition;
#[cfg(feature = "parquet")]
use super::parquet;
use super::place::Offset;
use super::portions::Portion;
use super::reader::TableReader;
use super::text::{TextBlock, TextBlocks, TextCells};

pub const MEMORY_BLOCK_ROWS: usize = 4096;

/// Consecutive whole rows of one file.
#[derive(Debug, Default)]
pub struct Block {
    body: Body,
    /// The number of columns that the file stores; its partition columns follow them.
    stored_columns: usize,
    partitions: Arc<[Partition]>,
}

#[derive(Debug)]
enum Body {
    Text(TextBlock),
    Memory(Offset, Table),
    #[cfg(feature = "parquet")]
    Parquet(parquet::RowBatch),
}

impl Default for Body {
    fn default() -> Self {
        Self::Text(TextBlock::default())
    }
}

impl Block {
    /// Finds the rows and cells, which the methods below need. Broken rows are left out, and the
    /// first few of them are returned.
    pub fn split(&mut self, files: &[DataFile]) -> Vec<Fault> {
        let layout = files[self.file()].layout();
        self.as_text().map_or_else(Vec::new, |block| block.split(layout))
    }

    fn as_text(&mut self) -> Option<&mut TextBlock> {
        match &mut self.body {
            Body::Text(block) => Some(block),
            _ => None,
        }
    }

    pub fn file(&self) -> usize {
        match &self.body {
            Body::Text(block) => block.start.file,
            Body::Memory(start, _) => start.file,
            #[cfg(feature = "parquet")]
            Body::Parquet(rows) => rows.start.file,
        }
    }

    pub fn rows(&self) -> usize {
        match &self.body {
            Body::Text(block) => block.rows(),
            Body::Memory(_, texts) => texts.rows(),
            #[cfg(feature = "parquet")]
            Body::Parquet(rows) => rows.len,
        }
    }

    pub fn offset(&self, row: usize) -> Offset {
        match &self.body {
            Body::Text(block) => block.offset(row),
            Body::Memory(start, _) => start.plus(row),
            #[cfg(feature = "parquet")]
            Body::Parquet(rows) => rows.start.plus(row),
        }
    }

    /// The first row that was left out because it repeats the header.
    pub fn repeated_header(&self) -> Option<Offset> {
        match &self.body {
            Body::Text(block) => block.repeated_header,
            _ => None,
        }
    }

    /// One column of the file. Each row of a LIBSVM file is a single cell.
    pub fn cells(&self, column: usize) -> Cells<'_> {
        let past_stored = column.checked_sub(self.stored_columns);
        if let Some(partition) = past_stored.and_then(|at| self.partitions.get(at)) {
            return Cells::Constant(&partition.value);
        }
        match &self.body {
            Body::Text(block) => Cells::Text(block.cells(column)),
            Body::Memory(_, texts) => match texts.texts(column) {
                Some((strings, codes)) => Cells::Coded(strings, codes),
                None => Cells::Constant(""),
            },
            #[cfg(feature = "parquet")]
            Body::Parquet(rows) => Cells::Parquet(&rows.columns[column]),
        }
    }
}

/// A column of a block.
#[derive(Clone, Copy)]
pub enum Cells<'a> {
    Text(TextCells<'a>),
    Constant(&'a str),
    /// The distinct strings, and each row's position among them or NaN.
    Coded(&'a Levels, &'a [f32]),
    #[cfg(feature = "parquet")]
    Parquet(&'a parquet::Values),
}

impl Cells<'_> {
    /// A cell as typed, less its quotes and the spaces outside them. `scratch` holds it when the
    /// file does not.
    #[inline]
    pub fn get<'s>(&'s self, row: usize, scratch: &'s mut String) -> &'s str {
        match self {
            Self::Text(cells) => cells.get(row, scratch),
            Self::Constant(text) => text,
            Self::Coded(..) => self.verbatim(row, scratch).unwrap_or_default(),
            #[cfg(feature = "parquet")]
            Self::Parquet(values) => values.text(row, scratch),
        }
    }

    /// A cell as other programs see it, with its spaces, unless there is nothing there at all.
    #[inline(always)]
    pub fn verbatim<'s>(&'s self, row: usize, scratch: &'s mut String) -> Option<&'s str> {
        match self {
            Self::Text(cells) => cells.verbatim(row, scratch),
            Self::Constant(text) => (!text.is_empty()).then_some(text),
            Self::Coded(strings, codes) => {
                (!codes[row].is_nan()).then(|| &strings[codes[row] as usize])
            }
            #[cfg(feature = "parquet")]
            Self::Parquet(values) => values.verbatim(row, scratch),
        }
    }

    /// Whether the file stores numbers here, and not their text.
    pub fn are_numbers(&self) -> bool {
        match self {
            Self::Text(_) | Self::Constant(_) | Self::Coded(..) => false,
            #[cfg(feature = "parquet")]
            Self::Parquet(values) => values.are_numbers(),
        }
    }

    /// The typed cell whose text this is.
    pub fn typed<'t>(&self, text: &'t str) -> Cell<'t> {
        let number = || text.parse().map(Cell::Integer).or_else(|_| text.parse().map(Cell::Number));
        self.are_numbers().then(number).and_then(Result::ok).unwrap_or(Cell::Text(text))
    }
}

enum OpenFile {
    Text(TextBlocks),
    /// The rows that are left, and the first of them.
    Memory(Offset, Table),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Decoder),
}

/// The blocks of several files in turn. The same files always give the same blocks.
pub struct BlockReader<'a> {
    files: &'a [DataFile],
    /// One for each file, or none if all are read whole.
    portions: &'a [Portion],
    file: usize,
    open: Option<OpenFile>,
    /// For each file, the columns that will be asked for.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "text is split whole"))]
    wanted: Vec<Vec<usize>>,
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "text has no decoders"))]
    decoding_budget: usize,
}

impl<'a> BlockReader<'a> {
    /// A reader for counting rows, or for LIBSVM.
    pub fn new(files: &'a [DataFile]) -> Self {
        let wanted = vec![Vec::new(); files.len()];
        Self { files, portions: &[], file: 0, open: None, wanted, decoding_budget: usize::MAX }
    }

    pub fn of_columns(
        files: &'a [DataFile],
        portions: &'a [Portion],
        wanted: Vec<Vec<usize>>,
        options: &TableReader,
    ) -> Self {
        Self {
            portions,
            wanted,
            decoding_budget: budget::decoding_budget(options),
            ..Self::new(files)
        }
    }

    pub fn files(&self) -> &'a [DataFile] {
        self.files
    }

    /// Overwrites `block` with the next rows, or returns false at the end.
    pub fn fill(&mut self, block: &mut Block) -> Result<bool, Fault> {
        while let Some(file) = self.files.get(self.file) {
            let open = match &mut self.open {
                Some(open) => open,
                None => self.open.insert(self.start(file)?),
            };
            let spare = block.as_text().map(std::mem::take).unwrap_or_default();
            let next = match open {
                OpenFile::Text(blocks) => blocks.next(spare)?.map(Body::Text),
                OpenFile::Memory(next, rest) => {
                    let rows = rest.rows().min(MEMORY_BLOCK_ROWS);
                    let body = Body::Memory(*next, rest.slice(0..rows));
                    *next = next.plus(rows);
                    *rest = rest.slice(rows..rest.rows());
                    (rows > 0).then_some(body)
                }
                #[cfg(feature = "parquet")]
                OpenFile::Parquet(decoder) => decoder.next()?.map(Body::Parquet),
            };
            if let Some(body) = next {
                let stored_columns = file.names.len() - file.partitions.len();
                *block = Block { body, stored_columns, partitions: Arc::clone(&file.partitions) };
                return Ok(true);
            }
            self.skip_file();
        }
        Ok(false)
    }

    /// Leaves the rest of the file that gave the last block.
    pub fn skip_file(&mut self) {
        self.file += 1;
        self.open = None;
    }

    fn start(&self, file: &DataFile) -> Result<OpenFile, Fault> {
        let offset = Offset::whole(self.file);
        let part = match (self.portions.get(self.file), &file.format) {
            (Some(Portion::Nothing), _) => return Ok(OpenFile::Memory(offset, Table::default())),
            (Some(Portion::Held(first, texts)), _) => {
                return Ok(OpenFile::Memory(offset.plus(*first as usize), texts.clone()));
            }
            (_, Format::Memory(texts)) => return Ok(OpenFile::Memory(offset, texts.clone())),
            (Some(Portion::Part(part)), _) => Some(part.clone()),
            _ => None,
        };
        #[cfg(feature = "parquet")]
        if let Format::Parquet(footer) = &file.format {
            let wanted = &self.wanted[self.file];
            return parquet::Decoder::new(
                &file.input,
                footer,
                wanted,
                self.decoding_budget,
                offset,
                part.unwrap_or(0..u64::MAX),
            )
            .map(OpenFile::Parquet);
        }
        let blocks = match part.zip(file.layout()) {
            Some((bytes, layout)) => {
                let first = bytes.start.max(layout.data_start as u64);
                let text = file.input.text_within(first..bytes.end);
                text.map(|text| TextBlocks::within(text, offset.plus(first as usize), Some(layout)))
            }
            None => file.text().and_then(|text| TextBlocks::new(text, offset, file.layout())),
        };
        blocks.map(OpenFile::Text).map_err(|error| Fault::new(offset, ErrorKind::Io(error)))
    }
}
