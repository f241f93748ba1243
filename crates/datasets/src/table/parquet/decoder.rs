//! Decodes a file's row groups into blocks.
//!
//! A column's decoder holds megabytes. Where the budget does not hold them all, each in turn decodes a
//! slab of blocks and is dropped, and the next slab starts with new ones.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use rayon::prelude::*;

use super::footer::{DECODER_BYTES, Footer, StoredColumn, decoder_bytes, stored_bytes};
use super::guard::guarded;
use super::shared_file::SharedFile;
use super::values::Values;
use crate::table::error::Fault;
use crate::table::input::Input;
use crate::table::place::Offset;

/// A block has about this many values, and enough rows to be worth a thread's while per column.
const BLOCK_VALUES: usize = 1 << 16;
const MIN_BLOCK_ROWS: usize = 256;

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
pub struct RowBatch {
    pub start: Offset,
    pub len: usize,
    pub columns: Vec<Values>,
}

pub struct Decoder {
    footer: Footer,
    file: Arc<SharedFile>,
    wanted: Vec<bool>,
    most_bytes: usize,
    /// The decoders that were kept from the last block.
    decoders: Vec<Option<ColumnReader>>,
    ready: VecDeque<RowBatch>,
    /// The next row to decode: its group, its place there, and its place in the file.
    group: usize,
    row: usize,
    next: Offset,
    /// How many more rows are wanted.
    left: usize,
}

impl Decoder {
    /// Its decoders and blocks will take about `most_bytes` at most.
    pub fn new(
        input: &Input,
        footer: &Footer,
        columns: &[usize],
        most_bytes: usize,
        start: Offset,
        rows: Range<u64>,
    ) -> Result<Self, Fault> {
        let file = Arc::new(SharedFile::open(input).map_err(|problem| Fault::new(start, problem))?);
        let mut wanted = vec![false; footer.columns.len()];
        columns.iter().filter(|&&at| at < footer.columns.len()).for_each(|&at| wanted[at] = true);
        let (decoders, ready) = (wanted.iter().map(|_| None).collect(), VecDeque::new());
        let (footer, next) = (footer.clone(), start.plus(rows.start as usize));
        let (row, left) = (rows.start as usize, (rows.end - rows.start) as usize);
        Ok(Self { footer, file, wanted, most_bytes, decoders, ready, group: 0, row, next, left })
    }

    pub fn next(&mut self) -> Result<Option<RowBatch>, Fault> {
        let metadata = Arc::clone(&self.footer.metadata);
        while self.ready.is_empty() && self.left > 0 {
            let Some(group) = metadata.row_groups().get(self.group) else { break };
            let rows = guarded(|| Ok(usize::try_from(group.num_rows())?))
                .map_err(|problem| Fault::new(Offset::whole(self.next.file), problem))?;
            if self.row < rows {
                self.decode(group, rows.min(self.row.saturating_add(self.left)))?;
            } else {
                self.decoders.fill_with(|| None);
                (self.group, self.row) = (self.group + 1, self.row - rows);
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Decodes the next block among the first `rows` of a group, or the next slab.
    fn decode(&mut self, group: &RowGroupMetaData, rows: usize) -> Result<(), Fault> {
        let wanted = self.footer.columns.iter().zip(&self.wanted).filter(|(_, wanted)| **wanted);
        let chunks = wanted.filter_map(|(column, _)| group.columns().get(column.position));
        let keeps = chunks.clone().map(decoder_bytes).sum::<usize>() <= self.most_bytes;
        let block_rows = (BLOCK_VALUES / self.wanted.len().max(1)).max(MIN_BLOCK_ROWS);
        let block_bytes = block_rows * chunks.map(value_bytes).sum::<usize>();
        let (blocks, at_once) = match keeps {
            true => (1, usize::MAX),
            false => (self.most_bytes / 4 * 3 / block_bytes, self.most_bytes / 4 / DECODER_BYTES),
        };
        let starts = (self.row..rows).step_by(block_rows).take(blocks.max(1));
        let lens: Vec<usize> = starts.map(|start| block_rows.min(rows - start)).collect();

        let decode = |kept: &mut Option<ColumnReader>, column: &StoredColumn| {
            let chunk = group.column(column.position);
            let mut decoder = match kept.take() {
                Some(decoder) => decoder,
                None => open(&self.file, chunk, rows, self.row)?,
            };
            let blocks = lens.iter().map(|&len| {
                Values::decode(&mut decoder, chunk.column_descr(), column.arrow_type, len)
            });
            let blocks = blocks.collect::<ParquetResult<Vec<_>>>();
            *kept = keeps.then_some(decoder);
            blocks
        };
        let columns = self.decoders.par_iter_mut().zip(&*self.footer.columns).zip(&self.wanted);
        let columns = columns.with_min_len(self.wanted.len().div_ceil(at_once.max(2)));
        let columns = columns.map(|((kept, column), &wanted)| {
            guarded(|| if wanted { decode(kept, column) } else { Ok(Vec::new()) })
                .map(Vec::into_iter)
                .map_err(|problem| {
                    Fault::new(Offset::whole(self.next.file), problem).in_column(&column.name)
                })
        });
        let mut columns = columns.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
        for len in lens {
            let columns =
                columns.iter_mut().map(|own| own.next().unwrap_or(Values::Floats(Vec::new())));
            self.ready.push_back(RowBatch { start: self.next, len, columns: columns.collect() });
            (self.next, self.row) = (self.next.plus(len), self.row + len);
            self.left -= len;
        }
        Ok(())
    }
}

/// A decoder of a column's `rows` that has passed over the first `skipped`.
fn open(
    file: &Arc<SharedFile>,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    skipped: usize,
) -> ParquetResult<ColumnReader> {
    let pages = SerializedPageReader::new(Arc::clone(file), chunk, rows, None)?;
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
