//! Notes: what a user should know about a table that was read without an error.

use std::fmt;

use boskage_tensor_core::cell::COMPACT_DATE;

use super::place::Place;
use super::setting::Setting;

/// Something that the reader guessed or left out, and that the user should be told of.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Note {
    SkippedLines { file: String, lines: usize, first: String },
    NumericHeader { file: String },
    RowNames { file: String },
    RepeatedHeader { place: Place },
    ByPosition { file: String },
    ExtraColumns { file: String, columns: Vec<String> },
    Dashes { file: String },
    BlankRows { file: String },
    Totals { place: Place },
    Mixed { column: String, values: u64, words: u64, place: Place, word: String },
    Words { column: String, words: Vec<String> },
    Unit { column: String, unit: String },
    Times { column: String },
    Lookalikes { column: String, first: String, second: String },
    DateFormat { column: String, format: String },
    Century { column: String, first: i32, last: i32 },
    OtherConvention { column: String, what: &'static str, cells: u64, place: Place, value: String },
    Unseen { column: String, cells: usize, example: String },
    ExtraEntries { entries: usize, columns: usize },
}

impl Note {
    /// The option that overrides the guess, if there is one.
    pub fn setting(&self) -> Option<Setting> {
        let name = match self {
            Self::SkippedLines { .. } => "skip_lines",
            Self::NumericHeader { .. } => "no_header",
            Self::DateFormat { format, .. } if format == COMPACT_DATE => "numeric",
            Self::DateFormat { .. } => "categorical",
            Self::Words { .. } => "missing",
            Self::Unit { .. } | Self::Times { .. } => "categorical",
            _ => return None,
        };
        Some(Setting::named(name))
    }

    /// The message, with the option that it suggests spelt by `spell`.
    pub fn worded(&self, spell: &dyn Fn(&Setting) -> String) -> String {
        match self.setting() {
            Some(setting) => format!("{} ({} overrides)", self.fact(), spell(&setting)),
            None => self.fact(),
        }
    }

    fn fact(&self) -> String {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        let quoted = |texts: &[String]| {
            Vec::from_iter(texts.iter().map(|text| format!("{text:?}"))).join(", ")
        };
        match self {
            Self::SkippedLines { file, lines, first } => format!(
                "{file}: skipped {lines} line{} above the table, starting with {first:?}",
                plural(*lines)
            ),
            Self::NumericHeader { file } => {
                format!("{file}: the numbers in the first row are taken as column names")
            }
            Self::RowNames { file } => format!(
                "{file}: the header is one name short, as R writes it, so the first field of each \
                 row is taken as the row's name and left out"
            ),
            Self::RepeatedHeader { place } => {
                format!("{place} repeats the header; such rows are skipped")
            }
            Self::ByPosition { file } => {
                format!("{file} has no header, so its columns are matched by position")
            }
            Self::ExtraColumns { file, columns } => format!(
                "{file}: left out the column{} {}, which the first file lacks",
                plural(columns.len()),
                quoted(columns)
            ),
            Self::Dashes { file } => {
                format!("{file}: skipped the row below the header, which holds only dashes")
            }
            Self::BlankRows { file } => {
                format!("{file} has one column, so its blank lines are read as missing values")
            }
            Self::Totals { place } => format!(
                "{place} looks like a row of totals, and is read as data; remove it if it is not"
            ),
            Self::Mixed { column, values, words, place, word } => format!(
                "column {column:?} is read as categories: beside {values} numbers or dates it has \
                 {words} other values, such as {word:?} ({place})"
            ),
            Self::Words { column, words } => format!(
                "column {column:?} keeps the order of its values, and has {} as a value above them",
                quoted(words)
            ),
            Self::Unit { column, unit } => {
                format!("column {column:?} is read as numbers with the unit {unit:?}")
            }
            Self::Times { column } => {
                format!("column {column:?} holds times, which are read as seconds")
            }
            Self::Lookalikes { column, first, second } => {
                format!(
                    "column {column:?} has both {first:?} and {second:?}, which stay two categories"
                )
            }
            Self::DateFormat { column, format } => {
                let form = if format == COMPACT_DATE { "YYYYMMDD" } else { format };
                format!("column {column:?} is read as dates in the form {form}")
            }
            Self::Century { column, first, last } => {
                format!("column {column:?}: its two-digit years are read as {first} to {last}")
            }
            Self::OtherConvention { column, what, cells, place, value } => format!(
                "column {column:?}: {what} is not training's, to judge by {value:?} ({place}), \
                 which changes the value of {cells} cell{}; if that one is a slip, correct it",
                plural(*cells as usize)
            ),
            Self::Unseen { column, cells, example } => format!(
                "column {column:?}: {cells} cell{} with a category that training never saw, such \
                 as {example:?}, treated as missing",
                plural(*cells)
            ),
            Self::ExtraEntries { entries, columns } => format!(
                "ignored {entries} value{} at index {columns} or above, which training never saw",
                plural(*entries)
            ),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(&Setting::to_string))
    }
}

/// A note is serialised as its message.
impl serde::Serialize for Note {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
