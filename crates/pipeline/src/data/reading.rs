//! The options that override the table reader's guesses.

use boskage_datasets::table::{DateOrder, Decimal, TableReader};

/// How to read the data. Each option that is set overrides one guess; see [`TableReader`].
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The ASCII character between fields.
    pub separator: Option<u8>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// The number of lines above the table.
    pub skip_lines: Option<usize>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// More spellings of a missing value, such as `-999`.
    pub missing: Vec<String>,
    /// Usual spellings of a missing value that are real values here, such as `NA`.
    pub not_missing: Vec<String>,
    /// Columns to read as numbers, refusing any word in them.
    pub numeric: Vec<String>,
}

impl ReadOptions {
    /// A reader with these options.
    pub fn reader(&self) -> TableReader {
        let mut reader = TableReader::new()
            .missing(&self.missing)
            .not_missing(&self.not_missing)
            .numeric(&self.numeric);
        reader = self.separator.into_iter().fold(reader, TableReader::separator);
        reader = self.header.into_iter().fold(reader, TableReader::header);
        reader = self.skip_lines.into_iter().fold(reader, TableReader::skip_lines);
        reader = self.decimal.into_iter().fold(reader, TableReader::decimal);
        reader = self.date_order.into_iter().fold(reader, TableReader::date_order);
        self.encoding.iter().fold(reader, TableReader::encoding)
    }
}
