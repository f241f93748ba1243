//! Decodes a file's row groups into blocks.
//!
//! A column's decoder holds megabytes. Where there is no room for them all, each in turn decodes a
//! slab of blocks and is dropped, and the next slab starts with new ones.

use std::collections::VecDeque;
use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use rayon::prelude::*;

use super::{Chunks, Footer, Values, guarded};
use crate::table::error::Fault;
use crate::table::input::Input;
use crate::table::origin::Mark;

/// A block has about this many values, and enough rows to be worth a thread's while per column.
const BLOCK_VALUES: usize = 1 << 16;
const MIN_BLOCK_ROWS: usize = 256;
/// A dictionary and a page, which writers keep near a megabyte each, and the page being unpacked.
const DECODER_BYTES: usize = 3 << 20;

/// What a column's decoder holds.
pub(super) fn decoder_bytes(chunk: &ColumnChunkMetaData) -> usize {
    (stored_bytes(chunk) / 2 * 3).min(DECODER_BYTES)
}

fn stored_bytes(chunk: &ColumnChunkMetaData) -> usize {
    chunk.uncompressed_size().clamp(0, 1 << 40) as usize
}

/// About what one of a column's [`Values`] takes.
fn value_bytes(chunk: &ColumnChunkMetaData) -> usize {
    match chunk.column_type() {
        Type::FLOAT => 4,
        Type::DOUBLE => 8,
        Type::BYTE_ARRAY => 32 + 2 * stored_bytes(chunk) / chunk.num_values().max(1) as usize,
        _ => 16,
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
    most_bytes: usize,
    /// The decoders that were kept from the last block.
    decoders: Vec<Option<ColumnReader>>,
    ready: VecDeque<Rows>,
    /// The next row to decode: its group, its place there, and its place in the file.
    group: usize,
    row: usize,
    next: Mark,
}

impl Reader {
    /// Its decoders and blocks will take about `most_bytes` at most.
    pub fn new(
        input: &Input,
        footer: &Footer,
        columns: &[usize],
        most_bytes: usize,
        file: Mark,
    ) -> Result<Self, Fault> {
        let chunks = Arc::new(Chunks::open(input).map_err(|problem| Fault::new(file, problem))?);
        let mut wanted = vec![false; footer.columns.len()];
        columns.iter().for_each(|&column| wanted[column] = true);
        let (decoders, ready) = (wanted.iter().map(|_| None).collect(), VecDeque::new());
        let (footer, next) = (footer.clone(), file.plus(0));
        Ok(Self { footer, chunks, wanted, most_bytes, decoders, ready, group: 0, row: 0, next })
    }

    pub fn next(&mut self) -> Result<Option<Rows>, Fault> {
        let metadata = Arc::clone(&self.footer.metadata);
        while self.ready.is_empty() {
            let Some(group) = metadata.row_groups().get(self.group) else { break };
            let rows = guarded(|| Ok(usize::try_from(group.num_rows())?))
                .map_err(|problem| Fault::new(Mark::whole(self.next.part), problem))?;
            if self.row < rows {
                self.decode(group, rows)?;
            } else {
                self.decoders.fill_with(|| None);
                (self.group, self.row) = (self.group + 1, 0);
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Decodes the next block of a group of `rows`, or the next slab.
    fn decode(&mut self, group: &RowGroupMetaData, rows: usize) -> Result<(), Fault> {
        let wanted = self.footer.columns.iter().zip(&self.wanted).filter(|(_, wanted)| **wanted);
        let chunks = wanted.filter_map(|((_, stored), _)| group.columns().get(*stored));
        let keeps = chunks.clone().map(decoder_bytes).sum::<usize>() <= self.most_bytes;
        let block_rows = (BLOCK_VALUES / self.wanted.len().max(1)).max(MIN_BLOCK_ROWS);
        let block_bytes = block_rows * chunks.map(value_bytes).sum::<usize>();
        let (blocks, at_once) = match keeps {
            true => (1, usize::MAX),
            false => (self.most_bytes / 4 * 3 / block_bytes, self.most_bytes / 4 / DECODER_BYTES),
        };
        let starts = (self.row..rows).step_by(block_rows).take(blocks.max(1));
        let lens: Vec<usize> = starts.map(|start| block_rows.min(rows - start)).collect();

        let decode = |kept: &mut Option<ColumnReader>, stored: usize| {
            let chunk = group.column(stored);
            let mut decoder = match kept.take() {
                Some(decoder) => decoder,
                None => open(&self.chunks, chunk, rows, self.row)?,
            };
            let blocks =
                lens.iter().map(|&len| Values::decode(&mut decoder, chunk.column_descr(), len));
            let blocks = blocks.collect::<ParquetResult<Vec<_>>>();
            *kept = keeps.then_some(decoder);
            blocks
        };
        let columns = self.decoders.par_iter_mut().zip(&self.footer.columns).zip(&self.wanted);
        let columns = columns.with_min_len(self.wanted.len().div_ceil(at_once.max(2)));
        let columns = columns.map(|((kept, (name, stored)), &wanted)| {
            guarded(|| if wanted { decode(kept, *stored) } else { Ok(Vec::new()) })
                .map(Vec::into_iter)
                .map_err(|problem| Fault::new(Mark::whole(self.next.part), problem).in_column(name))
        });
        let mut columns = columns.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
        for len in lens {
            let columns =
                columns.iter_mut().map(|own| own.next().unwrap_or(Values::Floats(Vec::new())));
            self.ready.push_back(Rows { start: self.next, len, columns: columns.collect() });
            (self.next, self.row) = (self.next.plus(len), self.row + len);
        }
        Ok(())
    }
}

/// A decoder of a column's `rows` that has passed over the first `skipped`.
fn open(
    chunks: &Arc<Chunks>,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    skipped: usize,
) -> ParquetResult<ColumnReader> {
    let pages = SerializedPageReader::new(Arc::clone(chunks), chunk, rows, None)?;
    let mut decoder = get_column_reader(chunk.column_descr_ptr(), Box::new(pages));
    // A column that ends early is found out by the reading that follows.
    match &mut decoder {
        ColumnReader::BoolColumnReader(d) => d.skip_records(skipped),
        ColumnReader::Int32ColumnReader(d) => d.skip_records(skipped),
        ColumnReader::Int64ColumnReader(d) => d.skip_records(skipped),
        ColumnReader::Int96ColumnReader(d) => d.skip_records(skipped),
        ColumnReader::FloatColumnReader(d) => d.skip_records(skipped),
        ColumnReader::DoubleColumnReader(d) => d.skip_records(skipped),
        ColumnReader::ByteArrayColumnReader(d) => d.skip_records(skipped),
        ColumnReader::FixedLenByteArrayColumnReader(d) => d.skip_records(skipped),
    }?;
    Ok(decoder)
}
