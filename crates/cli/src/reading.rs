//! The flags that override the table reader's guesses, which every command that reads one shares.

use boskage_datasets::table::{DateOrder, Decimal, TableReader};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Reading tables (each overrides a guess)")]
pub struct Reading {
    /// The character between fields, or comma, semicolon, tab, pipe or space
    #[arg(long, value_name = "CHAR", visible_alias = "delimiter", alias = "sep")]
    #[arg(value_parser = separator)]
    separator: Option<u8>,

    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,

    /// The first row is data; the columns are named 0, 1, ...
    #[arg(long)]
    no_header: bool,

    /// The number of lines above the table
    #[arg(long, value_name = "N", alias = "skip-rows")]
    skip_lines: Option<usize>,

    /// The decimal mark: point (1,234.5) or comma (1.234,5)
    #[arg(long, value_name = "MARK", value_parser = decimal)]
    decimal: Option<Decimal>,

    /// 01/02/2024 is the first of February
    #[arg(long, conflicts_with = "month_first")]
    day_first: bool,

    /// 01/02/2024 is the second of January
    #[arg(long)]
    month_first: bool,

    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Another spelling of a missing value, such as -999; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,

    /// A usual spelling of a missing value that is a real one here, such as NA; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    not_missing: Vec<String>,

    /// Columns to read as numbers, refusing any word in them
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    numeric: Vec<String>,
}

impl Reading {
    pub fn reader(&self) -> TableReader {
        let mut reader = TableReader::new()
            .missing(&self.missing)
            .not_missing(&self.not_missing)
            .numeric(&self.numeric);
        if let Some(separator) = self.separator {
            reader = reader.separator(separator);
        }
        if self.header || self.no_header {
            reader = reader.header(self.header);
        }
        if let Some(lines) = self.skip_lines {
            reader = reader.skip_lines(lines);
        }
        if let Some(decimal) = self.decimal {
            reader = reader.decimal(decimal);
        }
        if self.day_first {
            reader = reader.date_order(DateOrder::DayFirst);
        }
        if self.month_first {
            reader = reader.date_order(DateOrder::MonthFirst);
        }
        if let Some(label) = &self.encoding {
            reader = reader.encoding(label);
        }
        reader
    }
}

/// The separators that have a name.
pub const SEPARATORS: [(&str, u8); 5] =
    [("comma", b','), ("semicolon", b';'), ("tab", b'\t'), ("pipe", b'|'), ("space", b' ')];

fn separator(text: &str) -> Result<u8, &'static str> {
    match (text.as_bytes(), SEPARATORS.iter().find(|(name, _)| *name == text)) {
        (&[separator], _) | (_, Some(&(_, separator))) => Ok(separator),
        (b"\\t", _) => Ok(b'\t'),
        _ => Err("give one ASCII character, or comma, semicolon, tab, pipe or space"),
    }
}

fn decimal(text: &str) -> Result<Decimal, &'static str> {
    match text {
        "point" | "." => Ok(Decimal::Point),
        "comma" | "," => Ok(Decimal::Comma),
        _ => Err("give point or comma"),
    }
}
