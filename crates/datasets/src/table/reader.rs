//! The reader's options.

use boskage_tensor_core::Schema;
use boskage_tensor_core::cell::{DateOrder, Decimal, Markers, Notation};

/// Reads tables. It finds a file's format, layout and column types by itself; each option
/// overrides one guess, and error messages suggest it as a [`Setting`](super::Setting).
///
/// Columns are named as in the header, in any letter case, or `0`, `1` and so on without one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableReader {
    pub(super) drop: Vec<String>,
    pub(super) categorical: Vec<String>,
    pub(super) numeric: Vec<String>,
    pub(super) keep: Vec<String>,
    pub(super) schema: Option<Schema>,
    pub(super) notations: Vec<(String, Notation)>,
    pub(super) sparse_columns: Option<usize>,
    pub(super) quotes: Option<bool>,
    pub(super) separator: Option<u8>,
    pub(super) header: Option<bool>,
    pub(super) skip_lines: Option<usize>,
    pub(super) decimal: Option<Decimal>,
    pub(super) date_order: Option<DateOrder>,
    pub(super) date_format: Option<String>,
    pub(super) encoding: Option<String>,
    pub(super) markers: Markers,
    pub(super) memory_limit: Option<usize>,
}

fn owned(names: impl IntoIterator<Item = impl AsRef<str>>) -> impl Iterator<Item = String> {
    names.into_iter().map(|name| name.as_ref().trim().to_owned())
}

impl TableReader {
    /// A reader that guesses everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves these columns unread.
    pub fn drop(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.drop.extend(owned(columns));
        self
    }

    /// Reads these columns as categories, with the levels that the files hold. LIBSVM features
    /// have no names for their levels, so they stay numbers.
    pub fn categorical(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.categorical.extend(owned(columns));
        self
    }

    /// Reads these columns as numbers, and refuses any word in them.
    pub fn numeric(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.numeric.extend(owned(columns));
        self
    }

    /// Also returns these columns as they were typed, in [`Loaded::kept`](super::Loaded::kept).
    pub fn keep(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep.extend(owned(columns));
        self
    }

    /// Reads the columns of a model's schema, in its order and by the rule that each field stores, then any
    /// others named in [`categorical`](Self::categorical) or [`numeric`](Self::numeric). The rest
    /// are ignored. A category that the schema lacks becomes missing, and a note counts it.
    ///
    /// Other options add to a stored rule or override it, and so do cells that can be read only with
    /// another decimal mark or order of day and month. A column of its categories that is also named
    /// as [`categorical`](Self::categorical) has a level for each spelling in the files, to be
    /// [aligned](boskage_tensor_core::table::Aligner) later.
    pub fn schema(mut self, schema: Schema) -> Self {
        self.schema = Some(schema);
        self
    }

    /// How training read a column that stands beside the [schema](Self::schema)'s, such as the label.
    /// Options and cells add to it or override it as they do a stored rule.
    pub fn notation(mut self, column: &str, notation: Notation) -> Self {
        self.notations.push((column.trim().to_owned(), notation));
        self
    }

    /// The width of a LIBSVM file's matrix, in place of a [schema](Self::schema)'s. Entries past it
    /// are left out, and a note counts them.
    pub fn sparse_columns(mut self, columns: usize) -> Self {
        self.sparse_columns = Some(columns);
        self
    }

    /// Whether `"` encloses a field, or is a character like any other. Unless this is set it
    /// encloses, but a quoted field that seems to hold whole rows is an error.
    pub fn quotes(mut self, enclose: bool) -> Self {
        self.quotes = Some(enclose);
        self
    }

    /// The ASCII character between fields, in place of a choice among `,`, `;`, tab, `|` and spaces.
    pub fn separator(mut self, separator: u8) -> Self {
        self.separator = Some(separator);
        self
    }

    /// Whether the table's first row names its columns.
    pub fn header(mut self, present: bool) -> Self {
        self.header = Some(present);
        self
    }

    /// The number of lines above the table.
    pub fn skip_lines(mut self, lines: usize) -> Self {
        self.skip_lines = Some(lines);
        self
    }

    /// The decimal mark. The other mark then groups thousands.
    pub fn decimal(mut self, decimal: Decimal) -> Self {
        self.decimal = Some(decimal);
        self
    }

    /// How to read a date such as 01/02/2024.
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.date_order = Some(order);
        self
    }

    /// A spelling of dates to try before the usual ones, in the notation of `strptime`: `%d-%m-%y`.
    pub fn date_format(mut self, format: impl Into<String>) -> Self {
        self.date_format = Some(format.into());
        self
    }

    /// The encoding of files that have no byte-order mark and are not UTF-8, by its web label:
    /// `windows-1252`, `shift_jis`, `utf-16le` and so on.
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.encoding = Some(label.into());
        self
    }

    /// More spellings of a missing value, such as `-999` or `unknown`.
    pub fn missing(mut self, markers: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        owned(markers).for_each(|marker| self.markers.add(marker));
        self
    }

    /// Usual spellings of a missing value that are real values here, such as `NA` for Namibia.
    pub fn not_missing(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        owned(words).for_each(|word| self.markers.remove(word));
        self
    }

    /// Has a [stream](super::TableFiles::stream) parse in an eighth of this many bytes and decode Parquet in
    /// a third, and refuses files whose categories would take more than all of them.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.memory_limit = Some(bytes);
        self
    }
}
