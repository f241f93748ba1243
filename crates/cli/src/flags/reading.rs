//! The flags that override the table reader's guesses, which every command that reads one shares.

use std::path::PathBuf;

use boskage_pipeline::outputs::has_extension;
use boskage_pipeline::{DateOrder, Decimal, ReadOptions};
use boskage_report::SEPARATORS;

use super::choice;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Reading tables (by default each is detected)")]
pub struct Reading {
    /// The field separator: one character, or comma, semicolon, tab, pipe or space
    #[arg(long, value_name = "CHAR", visible_alias = "delimiter", alias = "sep")]
    #[arg(value_parser = separator)]
    separator: Option<u8>,

    /// Whether double quotes enclose fields (double) or are ordinary text (none)
    #[arg(long, value_name = "STYLE")]
    quote: Option<Quote>,

    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,

    /// The first row is data; the columns are named 0, 1, ...
    #[arg(long)]
    no_header: bool,

    /// Skip this many lines above the table
    #[arg(long, value_name = "N", alias = "skip-rows")]
    skip_lines: Option<usize>,

    /// The decimal mark: point as in 1,234.5, or comma as in 1.234,5
    #[arg(long, value_name = "MARK", value_parser = choice::<Decimal>(), hide_possible_values = true)]
    decimal: Option<Decimal>,

    /// Read 01/02/2024 as the first of February
    #[arg(long, conflicts_with = "month_first")]
    day_first: bool,

    /// Read 01/02/2024 as the second of January
    #[arg(long)]
    month_first: bool,

    /// The format of dates in strptime's notation, such as %d-%m-%y
    #[arg(long, value_name = "FMT")]
    date_format: Option<String>,

    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Also treat this value as missing, such as -999; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,

    /// Treat a word that usually means missing, such as NA, as a real value; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    not_missing: Vec<String>,

    /// Read these columns as numbers, and report any other text in them as an error
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    numeric: Vec<String>,

    /// Whether a LIBSVM file numbers an existing model's columns from 0 or from 1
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
