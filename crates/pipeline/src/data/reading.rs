//! The options that override the table reader's guesses.

use boskage_datasets::table::{DateOrder, Decimal, TableReader};
use boskage_tensor_core::Field;
use boskage_tensor_core::cell::parse_number;

/// How to read the data. Each option that is set overrides one guess; see [`TableReader`].
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The ASCII character between fields.
    pub separator: Option<u8>,
    /// Whether `"` encloses a field, or is a character like any other.
    pub quote: Option<bool>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// The number of lines above the table.
    pub skip_lines: Option<usize>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// A spelling of dates in the notation of `strptime`, such as `%d-%m-%y`.
    pub date_format: Option<String>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// More spellings of a missing value, such as `-999`.
    pub missing: Vec<String>,
    /// Words that usually mean a missing value but are real values here, such as `NA`.
    pub not_missing: Vec<String>,
    /// Columns to read as numbers, refusing any word in them.
    pub numeric: Vec<String>,
    /// The index in a LIBSVM file of an existing model's first column.
    pub first_index: Option<u32>,
}

impl ReadOptions {
    /// A reader with these options.
    pub fn reader(&self) -> TableReader {
        let mut reader = TableReader::new()
            .missing(&self.missing)
            .not_missing(&self.not_missing)
            .numeric(&self.numeric);
        reader = self.separator.into_iter().fold(reader, TableReader::separator);
        reader = self.quote.into_iter().fold(reader, TableReader::quotes);
        reader = self.date_format.iter().fold(reader, TableReader::date_format);
        reader = self.header.into_iter().fold(reader, TableReader::header);
        reader = self.skip_lines.into_iter().fold(reader, TableReader::skip_lines);
        reader = self.decimal.into_iter().fold(reader, TableReader::decimal);
        reader = self.date_order.into_iter().fold(reader, TableReader::date_order);
        self.encoding.iter().fold(reader, TableReader::encoding)
    }

    /// Those of the missing markers that are numbers.
    pub(super) fn missing_numbers(&self) -> Vec<f64> {
        let numbers =
            self.missing.iter().filter_map(|text| parse_number(text.trim(), Decimal::Point));
        numbers.filter(|number| !number.is_nan()).collect()
    }

    /// Adds the missing markers to a column's rule.
    pub(super) fn add_markers(&self, field: &mut Field) {
        self.missing.iter().for_each(|marker| field.notation.markers.add(marker.trim().to_owned()));
    }
}
