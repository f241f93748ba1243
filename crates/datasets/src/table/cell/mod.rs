//! What one cell says: a number, a date, a category's name, or nothing.

mod date;
mod digits;
mod number;
mod plain;

use std::borrow::Cow;

pub use date::{DateOrder, compact_date, parse_date};
pub use number::{Decimal, parse_number};
pub use plain::parse_plain;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The cell less the white space around it.
#[inline]
pub fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

/// Whether the cell is a number or a date, under any convention.
pub fn is_value(cell: &str) -> bool {
    Decimal::BOTH.iter().any(|&decimal| parse_number(cell, decimal).is_some())
        || DateOrder::BOTH.iter().any(|&order| parse_date(cell, order).is_some())
}

/// Text with one spelling for what looks the same: composed accents and ordinary spaces.
pub fn tidy(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || (is_nfc(text) && !text.contains('\u{a0}')) {
        return text.into();
    }
    text.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect()
}

/// The one name of a category that programs spell in several ways: `TRUE` is `true`, `12.0` is
/// `12`, and in a file with decimal commas `1,5` is `1.5`.
pub fn level_name(cell: &str, decimal: Decimal) -> Cow<'_, str> {
    if let Some(&truth) = ["true", "false"].iter().find(|truth| cell.eq_ignore_ascii_case(truth)) {
        return truth.into();
    }
    let sign = usize::from(cell.starts_with('-'));
    let whole = sign + cell[sign..].bytes().take_while(u8::is_ascii_digit).count();
    match &cell.as_bytes()[whole..] {
        [mark, digits @ ..] if whole > sign && *mark == decimal.mark() && !digits.is_empty() => {
            if digits.iter().all(|&digit| digit == b'0') {
                cell[..whole].into()
            } else if *mark == b',' && digits.iter().all(u8::is_ascii_digit) {
                cell.replace(',', ".").into()
            } else {
                tidy(cell)
            }
        }
        _ => tidy(cell),
    }
}

/// The spellings of a missing value.
#[derive(Clone, Debug, Default)]
pub struct Markers {
    added: Vec<String>,
    /// The added markers that are numbers, so that `-999` also matches `-999.0`.
    pub numbers: Vec<f64>,
    removed: Vec<String>,
}

/// In any letter case, these are missing in every column.
const ANYWHERE: [&str; 7] = ["n/a", "nan", "null", "#n/a", "<na>", "(null)", "<null>"];
/// These are missing among numbers and dates, but can be the name of a category.
const AMONG_VALUES: [&str; 14] = [
    "na", "n.a.", "none", "nil", "nat", "-nan", "missing", "#na", "-", "--", "---", ".",
    "\u{2013}", "\u{2014}",
];

impl Markers {
    pub fn add(&mut self, marker: String) {
        self.numbers.extend(parse_number(&marker, Decimal::Point));
        self.added.push(marker);
    }

    pub fn remove(&mut self, word: String) {
        self.removed.push(word);
    }

    /// Whether a cell of a column of categories is missing.
    #[inline]
    pub fn is_missing(&self, cell: &str) -> bool {
        // `Na` is sodium.
        let usual = matches!(cell, "" | "NA" | "na" | "?" | "\\N") || is_among(cell, &ANYWHERE);
        if usual { !self.is_removed(cell) } else { self.added.iter().any(|added| added == cell) }
    }

    /// Whether a cell of a column of numbers or dates is missing.
    pub fn is_missing_value(&self, cell: &str) -> bool {
        self.is_missing(cell) || (is_among(cell, &AMONG_VALUES) && !self.is_removed(cell))
    }

    fn is_removed(&self, cell: &str) -> bool {
        self.removed.iter().any(|word| word == cell)
    }
}

#[inline]
fn is_among(cell: &str, markers: &[&str]) -> bool {
    cell.len() < 8 && markers.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}
