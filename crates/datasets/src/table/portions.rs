//! Which part of each file a rank reads: a range of bytes or of rows, or the whole of it.

use std::io::{BufRead, BufReader};
use std::ops::Range;

use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{CollectiveError, Table};

use super::file::{DataFile, Format};
use super::place::Offset;
use super::text::TextBlocks;

/// How far before its share a rank looks for the start of a row.
const GUESSING_BYTES: u64 = 1 << 16;

/// The rows of one file that are read.
#[derive(Clone, Debug)]
pub enum Portion {
    Whole,
    Nothing,
    /// Of text, the bytes of some whole rows; of Parquet, the rows. It may run past the end.
    Part(Range<u64>),
    /// Text that a program holds, and the number of its first row.
    Held(u64, Table),
}

impl Portion {
    /// About how many rows there are, to size the columns by.
    pub fn rows_hint(&self, file: &DataFile) -> usize {
        let bytes = match self {
            Self::Whole => file.input.len,
            Self::Nothing => 0,
            Self::Part(bytes) => bytes.end.min(file.input.len).saturating_sub(bytes.start),
            Self::Held(_, texts) => return texts.rows(),
        };
        file.layout().map_or(0, |layout| (bytes / layout.row_bytes) as usize)
    }
}

/// A file's number, and a byte or a row in it.
type Boundary = [u64; 2];

/// Whether no file that must be read whole is much larger than a share.
pub fn are_even(files: &[DataFile], ranks: usize) -> bool {
    let total: u64 = files.iter().map(|file| file.input.len).sum();
    let is_small = |file: &DataFile| file.input.len <= 2 * total / (ranks as u64 + 1);
    files.iter().all(|file| !file.is_sparse() && (file.is_seekable() || is_small(file)))
}

/// This rank's portion of each file. The shares are consecutive, and have about as many bytes.
///
/// A line end may stand within quotes, which only a reader that comes from a row's start can tell.
/// So each rank guesses where its rows start and reads on to where they end, and does so again for
/// as long as the rank before it finds another end than it guessed.
pub fn of_rank(files: &[DataFile], ranks: Ranks<'_>) -> Result<Vec<Portion>, CollectiveError> {
    let [from, to] = [0, 1].map(|next| even_boundary(files, ranks.rank() + next, ranks.ranks()));
    let mut start = last_row_end(files, guess_before(files, from), from);
    let mut end = last_row_end(files, start, to);
    loop {
        let found = [vec![[0, 0]], ranks.gather(&[end])?].concat()[ranks.rank()];
        if ranks.all(found == start)? {
            break;
        } else if found != start {
            (start, end) = (found, last_row_end(files, found, to));
        }
    }
    let portion = |file: u64| {
        let [first, last] = [start.max([file, 0]), end.min([file, u64::MAX])];
        match first[1]..last[1] {
            _ if first >= last => Portion::Nothing,
            Range { start: 0, end: u64::MAX } => Portion::Whole,
            part => Portion::Part(part),
        }
    };
    Ok((0..files.len() as u64).map(portion).collect())
}

/// Where a rank's share would start if text could be cut anywhere.
fn even_boundary(files: &[DataFile], rank: usize, ranks: usize) -> Boundary {
    let part_of = |all: u64, above: u64, below: u64| {
        (u128::from(all) * u128::from(above) / u128::from(below)) as u64
    };
    let total = files.iter().map(|file| file.input.len).sum();
    let mut rest = part_of(total, rank as u64, ranks as u64);
    for (number, file) in (0..).zip(files) {
        let len = file.input.len;
        if rest >= len {
            rest -= len;
            continue;
        }
        return match &file.format {
            Format::Delimited(layout) if file.is_seekable() => {
                [number, if rest > layout.data_start as u64 { rest } else { 0 }]
            }
            #[cfg(feature = "parquet")]
            Format::Parquet(footer) => [number, part_of(footer.rows(), rest, len)],
            _ => [number + u64::from(2 * rest > len), 0],
        };
    }
    [files.len() as u64, 0]
}

/// The start of a line a little before this boundary, which is likely a row's.
fn guess_before(files: &[DataFile], [number, at]: Boundary) -> Boundary {
    let from = at.saturating_sub(GUESSING_BYTES);
    let file = files.get(number as usize).filter(|file| from > 0 && file.layout().is_some());
    let text = file.and_then(|file| file.input.text_within(from..at).ok());
    let skipped = text.and_then(|text| BufReader::new(text).skip_until(b'\n').ok());
    [number, skipped.map_or(0, |skipped| from + skipped as u64)]
}

/// The end of the last row before `to`, given an earlier row's start. Any fault ends the search,
/// and is left for the rank that then reads on from there.
fn last_row_end(files: &[DataFile], start: Boundary, to @ [number, at]: Boundary) -> Boundary {
    let file = files.get(number as usize).filter(|_| at > 0);
    let Some((file, layout)) = file.and_then(|file| Some((file, file.layout()?))) else {
        return to;
    };
    let from = start.max([number, 0])[1];
    let first = from.max(layout.data_start as u64);
    let Ok(text) = file.input.text_within(first..at) else { return [number, from] };
    let end =
        TextBlocks::within(text, Offset::whole(0).plus(first as usize), Some(layout)).rows_end();
    [number, end.position.filter(|&end| end > first).unwrap_or(from)]
}
