//! What streaming takes in memory, and the limits that would do where one is too small.

use boskage_tensor_core::Schema;

use super::budget::{ALWAYS_READ_BYTES, BLOCK_BYTES, CATEGORY_BYTES, DECODING_PARTS};
use super::budget::{decoding_budget, wave_blocks};
use super::error::{Error, ErrorKind, Fault};
use super::file::DataFile;
use super::files::TableFiles;
use super::place::Offset;
use super::summary::Contents;

/// Decoders that exceed their budget this many times over would spend their time starting again.
const MOST_DECODING_EXCESS: usize = 24;
/// What training holds for each row while the rest is streamed.
const ROW_BYTES: usize = 48;

/// What replaying the files takes, beside their schema.
pub(super) fn pass_bytes(files: &TableFiles, schema: &Schema) -> usize {
    let levels = schema.fields().iter().flat_map(|field| field.kind.levels().iter());
    let dictionaries: usize = levels.map(|name| name.len() + CATEGORY_BYTES / 3).sum();
    wave_blocks(&files.options) * BLOCK_BYTES
        + dictionaries
        + decoding_bytes(files).0.min(decoding_budget(&files.options))
}

/// The most that a file's decoders hold, and that file.
fn decoding_bytes(files: &TableFiles) -> (usize, usize) {
    let bytes = files.locator.files.iter().map(DataFile::decoding_bytes);
    bytes.zip(0..).max().unwrap_or_default()
}

/// Refuses files that would take too long to decode within their budget.
pub(super) fn check_decoders(files: &TableFiles) -> Result<(), Fault> {
    let (bytes, file) = decoding_bytes(files);
    let least = bytes / MOST_DECODING_EXCESS;
    if least <= decoding_budget(&files.options) {
        return Ok(());
    }
    let needed = limit_for(DECODING_PARTS * least);
    Err(Fault::new(Offset::whole(file), ErrorKind::ColumnsOverLimit { needed }))
}

/// If the error says that the categories so far exceed the memory limit, this estimates those of all
/// rows, so that the limit which the error suggests is enough.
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
    let needed = limit_for(needed * 1_000_000 / so_far * levels + ROW_BYTES * summary.rows);
    let problem = ErrorKind::CategoriesOverLimit { levels, needed };
    Error::new(error.place().cloned(), error.column().map(str::to_owned), problem)
}

/// The megabytes that leave room for these bytes, the blocks and a program.
fn limit_for(bytes: usize) -> usize {
    (bytes / 4 * 5 + ALWAYS_READ_BYTES).div_ceil(1_000_000)
}
