//! Parquet files, decoded a column at a time into blocks of rows.
//!
//! Text columns then go the way of a CSV file's cells, so dates and numbers stored as text read
//! as they do there.

mod guard;
mod reader;
mod values;

use std::io::{BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::ColumnDescPtr;
pub use reader::{Reader, Rows};
pub use values::Values;

use self::guard::guarded;
pub use self::guard::silence_parquet_panics;
use super::ErrorKind;
use super::cell::tidy;
use super::input::{Cursor, Input};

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
    fn open(input: &Input) -> Result<Self, ErrorKind> {
        Ok(Self { cursor: input.bytes().map_err(ErrorKind::Io)?, len: input.len })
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
    pub fn read(input: &Input) -> Result<Self, ErrorKind> {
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

    /// The most that the decoders of one row group hold.
    pub fn decoding_bytes(&self) -> usize {
        let group =
            |group: &RowGroupMetaData| group.columns().iter().map(reader::decoder_bytes).sum();
        self.metadata.row_groups().iter().map(group).max().unwrap_or(0)
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }
}
