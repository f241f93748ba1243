//! One spelling for text that programs write in several ways.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Clock, DateOrder, Decimal, parse_clock, parse_date, parse_number};

/// The cell less the white space around it.
#[inline]
pub fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

/// Whether the cell is a number, a date or a time, under any convention.
pub fn is_value(cell: &str) -> bool {
    Decimal::BOTH.iter().any(|&decimal| parse_number(cell, decimal).is_some())
        || DateOrder::BOTH.iter().any(|&order| parse_date(cell, order).is_some())
        || Clock::BOTH.iter().any(|&clock| parse_clock(cell, clock).is_some())
}

/// Text with one spelling for what looks the same: composed accents and ordinary spaces.
pub fn tidy(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || (is_nfc(text) && !text.contains('\u{a0}')) {
        return text.into();
    }
    text.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect()
}

/// The one name of a category that programs spell in several ways: spaces around it go, `TRUE` is
/// `true`, `12.0` is `12`, and in a file with decimal commas `1,5` is `1.5`.
pub fn level_name(cell: &str, decimal: Decimal) -> Cow<'_, str> {
    let cell = trim(cell);
    if let Some(truth) = parse_bool(cell) {
        return bool_name(truth).into();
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

/// The truth value that a cell spells, in any letter case.
pub fn parse_bool(cell: &str) -> Option<bool> {
    [false, true].into_iter().find(|&truth| cell.eq_ignore_ascii_case(bool_name(truth)))
}

pub(super) fn bool_name(truth: bool) -> &'static str {
    if truth { "true" } else { "false" }
}
