//! Parquet files, decoded a column at a time into blocks of rows.
//!
//! Text columns then go the way of a CSV file's cells, so dates and numbers stored as text read
//! as they do there.

mod guard;
mod values;

use std::io::{BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;
use rayon::prelude::*;
pub use values::Values;

use self::guard::guarded;
pub use self::guard::silence_parquet_panics;
use super::Problem;
use super::cell::tidy;
use super::error::Fault;
use super::input::{Cursor, Input};
use super::origin::Mark;

/// A block has about this many values, and enough rows to be worth a thread's while per column.
const BLOCK_VALUES: usize = 1 << 16;
const MIN_BLOCK_ROWS: usize = 256;

/// The magic number, and then no text: a CSV file's first column could be named `PAR1`.
pub fn is_parquet(input: &Input) -> bool {
    matches!(input.magic[..], [b'P', b'A', b'R', b'1', next, ..] if next < b' ' && !next.is_ascii_whitespace())
}

/// The library's own reader for `File` shares one position among the columns' threads.
struct Chunks {
    cursor: Cursor,
    len: u64,
}

impl Chunks {
    fn open(input: &Input) -> Result<Self, Problem> {
        Ok(Self { cursor: input.bytes().map_err(Problem::Io)?, len: input.len })
    }

    fn at(&self, position: u64) -> Cursor {
        let mut cursor = self.cursor.clone();
        cursor.position = position;
        cursor
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        if length as u64 > self.len.saturating_sub(start) {
            return Err(ParquetError::General("it is cut short; copy it again".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// A file's columns and row groups.
#[derive(Clone, Debug)]
pub struct Footer {
    metadata: Arc<ParquetMetaData>,
    /// The name of each of the table's columns, and its place among the file's.
    columns: Vec<(String, usize)>,
}

impl Footer {
    pub fn read(input: &Input) -> Result<Self, Problem> {
        let chunks = Chunks::open(input)?;
        let metadata = guarded(|| ParquetMetaDataReader::new().parse_and_finish(&chunks))?;
        let stored = metadata.file_metadata().schema_descr().columns().iter();
        let name = |column: &ColumnDescPtr| match column.max_rep_level() {
            0 => tidy(column.path().string().trim()).into_owned(),
            _ => column.path().parts()[0].clone(),
        };
        // pandas stores an unnamed row index as a column, which the user's table does not have.
        let columns = stored.map(name).zip(0..).filter(|c| !c.0.starts_with("__index_level_"));
        Ok(Self { columns: columns.collect(), metadata: Arc::new(metadata) })
    }

    /// What the decoders of one row group hold: a dictionary and a page for each column, which
    /// writers keep near a megabyte each, beside the page being unpacked.
    pub fn decoding_bytes(&self) -> usize {
        let group = |group: &RowGroupMetaData| {
            let chunks = group.columns().iter().map(|chunk| chunk.uncompressed_size());
            chunks.map(|bytes| bytes.clamp(0, 2 << 20) as usize / 4 * 5).sum()
        };
        self.metadata.row_groups().iter().map(group).max().unwrap_or(0)
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }
}

/// Consecutive rows. Columns that nobody asked for are empty.
#[derive(Debug)]
pub struct Rows {
    pub start: Mark,
    pub len: usize,
    pub columns: Vec<Values>,
}

pub struct Reader {
    footer: Footer,
    chunks: Arc<Chunks>,
    wanted: Vec<bool>,
    /// A decoder for each wanted column of the current row group.
    decoders: Vec<Option<ColumnReader>>,
    next_group: usize,
    rows_left: usize,
    next: Mark,
}

impl Reader {
    pub fn new(
        input: &Input,
        footer: &Footer,
        columns: &[usize],
        file: Mark,
    ) -> Result<Self, Fault> {
        let chunks = Arc::new(Chunks::open(input).map_err(|problem| Fault::new(file, problem))?);
        let mut wanted = vec![false; footer.columns.len()];
        columns.iter().for_each(|&column| wanted[column] = true);
        let (footer, decoders, next) = (footer.clone(), Vec::new(), file.plus(0));
        Ok(Self { footer, chunks, wanted, decoders, next_group: 0, rows_left: 0, next })
    }

    pub fn next(&mut self) -> Result<Option<Rows>, Fault> {
        let file = Mark::whole(self.next.part);
        while self.rows_left == 0 {
            if self.next_group == self.footer.metadata.num_row_groups() {
                return Ok(None);
            }
            guarded(|| self.start_group()).map_err(|problem| Fault::new(file, problem))?;
        }
        let len = (BLOCK_VALUES / self.wanted.len().max(1)).max(MIN_BLOCK_ROWS).min(self.rows_left);
        let schema = self.footer.metadata.file_metadata().schema_descr();
        let decode = |(decoder, (name, stored)): (&mut Option<ColumnReader>, &(String, usize))| {
            let Some(decoder) = decoder else { return Ok(Values::Floats(Vec::new())) };
            guarded(|| Values::decode(decoder, &schema.columns()[*stored], len))
                .map_err(|problem| Fault::new(file, problem).in_column(name))
        };
        let columns: Vec<_> =
            self.decoders.par_iter_mut().zip(&self.footer.columns).map(decode).collect();
        let rows =
            Rows { start: self.next, len, columns: columns.into_iter().collect::<Result<_, _>>()? };
        (self.next, self.rows_left) = (self.next.plus(len), self.rows_left - len);
        Ok(Some(rows))
    }

    fn start_group(&mut self) -> ParquetResult<()> {
        let group = self.footer.metadata.row_group(self.next_group);
        let rows = usize::try_from(group.num_rows())?;
        let decoder = |stored: usize| {
            let chunk = group.column(stored);
            let pages = SerializedPageReader::new(Arc::clone(&self.chunks), chunk, rows, None)?;
            Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))
        };
        let columns = self.footer.columns.iter().zip(&self.wanted);
        let decoders =
            columns.map(|(column, wanted)| wanted.then(|| decoder(column.1)).transpose());
        self.decoders = decoders.collect::<ParquetResult<_>>()?;
        (self.next_group, self.rows_left) = (self.next_group + 1, rows);
        Ok(())
    }
}
