//! How a pass takes memory, and how it divides [`TableReader::memory_limit`].

use boskage_tensor_core::system::prefer_huge_pages;

use super::reader::TableReader;

/// Enough blocks that threads seldom wait for the last one, and few enough to stay in cache.
const BLOCKS_PER_THREAD: usize = 4;
const MAX_BLOCKS: usize = 32;
/// A block of the shortest cells, with their positions and values, and the block read ahead.
pub const BLOCK_BYTES: usize = 4 << 20;
/// Blocks get one of this many parts of the limit.
const PARSING_PARTS: usize = 8;
/// Parquet decoders get one of this many.
pub const DECODING_PARTS: usize = 3;
/// Beside its text, which is held twice, a category is in a hash table, a sort and a schema.
pub const CATEGORY_BYTES: usize = 100;
/// Less than this is read under any limit, so that whoever set it can then name an exact one.
pub const ALWAYS_READ_BYTES: usize = 64 << 20;

/// Reserves memory for about this many values in all, if the system has it. Pages that the values
/// do not reach are never touched.
pub fn reserve<T>(values: &mut Vec<T>, count: usize) {
    if values.try_reserve_exact(count.saturating_sub(values.len())).is_ok() {
        prefer_huge_pages(values.as_ptr().addr(), values.capacity() * size_of::<T>());
    }
}

/// How many blocks are parsed together.
pub fn wave_blocks(options: &TableReader) -> usize {
    let fitting =
        options.memory_limit.map_or(MAX_BLOCKS, |limit| limit / PARSING_PARTS / BLOCK_BYTES);
    (rayon::current_num_threads() * BLOCKS_PER_THREAD).min(fitting.clamp(2, MAX_BLOCKS))
}

/// The most that the decoders of a Parquet file may hold.
pub fn decoding_budget(options: &TableReader) -> usize {
    options.memory_limit.map_or(usize::MAX, |limit| (limit / DECODING_PARTS).max(16 << 20))
}
