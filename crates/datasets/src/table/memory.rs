//! What streaming takes in memory, and how it keeps within [`TableReader::memory_limit`].

use boskage_tensor_core::{Kind, Schema};

use super::columns::{Column, Selection};
use super::error::Fault;
use super::origin::Mark;
use super::{Contents, Error, ErrorKind, TableFiles, TableReader};

/// Enough blocks that threads seldom wait for the last one, and few enough to stay in cache.
const BLOCKS_PER_THREAD: usize = 4;
const MAX_BLOCKS: usize = 32;
/// A block of the shortest cells, with their positions and values, and the block read ahead.
const BLOCK_BYTES: usize = 4 << 20;
/// Parquet decoders get one of this many parts of the limit.
const DECODING_PARTS: usize = 3;
/// Decoders that exceed their room this many times over would spend their time starting again.
const MOST_DECODING_EXCESS: usize = 24;
/// Beside its text, which is held twice, a category is in a hash table, a sort and a schema.
const CATEGORY_BYTES: usize = 100;
/// Less than this is read under any limit, so that whoever set it can then name an exact one.
const ALWAYS_READ_BYTES: usize = 64 << 20;

/// How many blocks are parsed together.
pub(super) fn wave_blocks(options: &TableReader) -> usize {
    let fitting = options.memory_limit.map_or(MAX_BLOCKS, |limit| limit / 8 / BLOCK_BYTES);
    (rayon::current_num_threads() * BLOCKS_PER_THREAD).min(fitting.clamp(2, MAX_BLOCKS))
}

/// The most that the decoders of a Parquet file may hold.
pub(super) fn decoding_room(options: &TableReader) -> usize {
    options.memory_limit.map_or(usize::MAX, |limit| (limit / DECODING_PARTS).max(16 << 20))
}

/// What replaying the files takes, beside their schema.
pub(super) fn pass_bytes(files: &TableFiles, schema: &Schema) -> usize {
    let levels = schema.fields().iter().filter_map(|field| match &field.kind {
        Kind::Category(levels) => Some(levels.iter()),
        _ => None,
    });
    let dictionaries: usize = levels.flatten().map(|name| name.len() + CATEGORY_BYTES / 3).sum();
    wave_blocks(&files.options) * BLOCK_BYTES
        + dictionaries
        + decoding_bytes(files).0.min(decoding_room(&files.options))
}

/// The most that a file's decoders hold, and that file.
fn decoding_bytes(files: &TableFiles) -> (usize, usize) {
    let bytes = files.origin.parts.iter().map(super::part::Part::decoding_bytes);
    bytes.zip(0..).max().unwrap_or_default()
}

/// Refuses files that would take too long to decode in the room that they have.
pub(super) fn check_decoders(files: &TableFiles) -> Result<(), Fault> {
    let (bytes, part) = decoding_bytes(files);
    let least = bytes / MOST_DECODING_EXCESS;
    if least <= decoding_room(&files.options) {
        return Ok(());
    }
    let needed = limit_for(DECODING_PARTS * least);
    Err(Fault::new(Mark::whole(part), ErrorKind::ColumnsOverLimit { needed }))
}

/// Refuses to go on once the categories found so far outgrow the limit.
pub(super) fn check_categories<S>(
    columns: &[Column<S>],
    selection: &Selection,
    options: &TableReader,
) -> Result<(), Fault> {
    let Some(limit) = options.memory_limit else { return Ok(()) };
    let bytes = columns.iter().map(|column| {
        let names = column.dictionary.names();
        2 * names.text_len() + CATEGORY_BYTES * names.len()
    });
    let all: usize = bytes.clone().sum();
    let largest = bytes.zip(0..).max().filter(|_| all > limit.max(ALWAYS_READ_BYTES));
    let Some((_, at)) = largest else { return Ok(()) };
    let levels = columns.iter().map(|column| column.dictionary.names().len()).sum();
    let problem = ErrorKind::CategoriesOverLimit { levels, needed: all.div_ceil(1_000_000) };
    Err(Fault::new(Mark::whole(0), problem).in_column(selection.name(at)))
}

/// Scales a refusal of the categories so far to those of all rows, which it counts without names.
pub(super) fn for_all_rows(error: Error, files: &TableFiles) -> Error {
    let &ErrorKind::CategoriesOverLimit { levels: so_far, needed } = error.kind() else {
        return error;
    };
    let summary = match files.summarize() {
        Ok(summary) => summary,
        Err(error) => return error,
    };
    let levels = summary.columns.iter().map(|column| match column.contents {
        Contents::Category { levels, .. } => levels,
        _ => 0,
    });
    let levels: usize = levels.sum();
    let needed = limit_for(needed * 1_000_000 / so_far * levels + 48 * summary.rows);
    let problem = ErrorKind::CategoriesOverLimit { levels, needed };
    Error::new(error.place().cloned(), error.column().map(str::to_owned), problem)
}

/// The megabytes that leave room for these bytes, the blocks and a program.
fn limit_for(bytes: usize) -> usize {
    (bytes / 4 * 5 + ALWAYS_READ_BYTES).div_ceil(1_000_000)
}
