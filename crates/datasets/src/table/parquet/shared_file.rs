//! A file that the decoders of several columns read at once.

use std::io::{BufReader, Read};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length};

use crate::table::error::ErrorKind;
use crate::table::input::{Cursor, Input};

/// The library's own reader for `File` shares one position among the columns' threads.
pub struct SharedFile {
    cursor: Cursor,
    len: u64,
}

impl SharedFile {
    pub fn open(input: &Input) -> Result<Self, ErrorKind> {
        Ok(Self { cursor: input.bytes().map_err(ErrorKind::Io)?, len: input.len })
    }

    fn at(&self, position: u64) -> Cursor {
        let mut cursor = self.cursor.clone();
        cursor.position = position;
        cursor
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for SharedFile {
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
