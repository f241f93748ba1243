//! The flags that override the table reader's guesses, which every command that reads one shares.

use std::path::PathBuf;

use boskage_pipeline::outputs::has_extension;
use boskage_pipeline::{DateOrder, Decimal, ReadOptions};
use boskage_report::SEPARATORS;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Reading tables (each overrides a guess)")]
pub struct Reading {
    /// The character between fields, or comma, semicolon, tab, pipe or space
    #[arg(long, value_name = "CHAR", visible_alias = "delimiter", alias = "sep")]
    #[arg(value_parser = separator)]
    separator: Option<u8>,

    /// Whether " encloses a field (double), or is a character like any other (none)
    #[arg(long, value_name = "STYLE")]
    quote: Option<Quote>,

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

    /// How dates are written, in the notation of strptime, such as %d-%m-%y
    #[arg(long, value_name = "FMT")]
    date_format: Option<String>,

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

    /// The index that a LIBSVM file gives the first column of a trained model: 0 or 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1))]
    first_index: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Quote {
    Double,
    None,
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        let day_first = self.day_first.then_some(DateOrder::DayFirst);
        ReadOptions {
            separator: self.separator,
            quote: self.quote.map(|quote| quote == Quote::Double),
            date_format: self.date_format.clone(),
            first_index: self.first_index,
            header: (self.header || self.no_header).then_some(self.header),
            skip_lines: self.skip_lines,
            decimal: self.decimal,
            date_order: day_first.or(self.month_first.then_some(DateOrder::MonthFirst)),
            encoding: self.encoding.clone(),
            missing: self.missing.clone(),
            not_missing: self.not_missing.clone(),
            numeric: self.numeric.clone(),
        }
    }
}

/// Refuses a model in the place of data, which a reader would only call bad text.
pub fn refuse_models(paths: &[PathBuf]) -> anyhow::Result<()> {
    let Some(model) = paths.iter().find(|path| has_extension(path, "bsk")) else { return Ok(()) };
    anyhow::bail!(
        "{} is a model, not data; a model comes before the data, and `boskage dump` prints one",
        model.display()
    )
}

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
