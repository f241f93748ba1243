//! What a user should know about a table that was read all the same.

use std::fmt;

use super::Place;

/// A guess or a loss that the reader does not make in silence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Note {
    SkippedLines { file: String, lines: usize, first: String },
    NumericHeader { file: String },
    ByPosition { file: String },
    Dashes { file: String },
    Totals { place: Place },
    Mixed { column: String, values: u64, words: u64, place: Place, word: String },
    Units { column: String, example: String },
    Lookalikes { column: String, first: String, second: String },
    Identifiers { column: String },
    CompactDates { column: String },
    Rounded { column: String },
    Unseen { column: String, cells: usize, example: String },
    ExtraEntries { entries: usize, columns: usize },
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        match self {
            Self::SkippedLines { file, lines, first } => write!(
                f,
                "{file}: skipped {lines} line{} above the table, starting with {first:?} \
                 (--skip-lines overrides)",
                plural(*lines)
            ),
            Self::NumericHeader { file } => write!(
                f,
                "{file}: the numbers in the first row are taken as column names (--no-header \
                 overrides)"
            ),
            Self::ByPosition { file } => {
                write!(f, "{file} has no header, so its columns are matched by position")
            }
            Self::Dashes { file } => write!(
                f,
                "{file}: the row below the header holds only dashes, and is read as a row of \
                 missing values; remove it if it is a rule or a row of units"
            ),
            Self::Totals { place } => write!(
                f,
                "{place} looks like a row of totals, and is read as data; remove it if it is not"
            ),
            Self::Mixed { column, values, words, place, word } => write!(
                f,
                "column {column:?} is read as categories: beside {values} numbers or dates it has \
                 {words} other values, such as {word:?} ({place})"
            ),
            Self::Units { column, example } => write!(
                f,
                "column {column:?} is read as categories because its numbers carry a unit, as in \
                 {example:?}; remove the unit to keep their order"
            ),
            Self::Lookalikes { column, first, second } => write!(
                f,
                "column {column:?} has both {first:?} and {second:?}, which stay two categories"
            ),
            Self::Identifiers { column } => write!(
                f,
                "column {column:?} is read as categories to keep its large ids distinct \
                 (--numeric overrides)"
            ),
            Self::CompactDates { column } => write!(
                f,
                "column {column:?} is read as dates in the form YYYYMMDD (--numeric overrides)"
            ),
            Self::Rounded { column } => write!(
                f,
                "column {column:?} has whole numbers past 2^24, which keep 7 digits; if they are \
                 ids, --categorical keeps them distinct"
            ),
            Self::Unseen { column, cells, example } => write!(
                f,
                "column {column:?}: {cells} cell{} with a category that training never saw, such \
                 as {example:?}, treated as missing",
                plural(*cells)
            ),
            Self::ExtraEntries { entries, columns } => write!(
                f,
                "ignored {entries} value{} at index {columns} or above, which training never saw",
                plural(*entries)
            ),
        }
    }
}

/// A note is serialised as its message.
impl serde::Serialize for Note {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
