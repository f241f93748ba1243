//! Missing markers.

use super::{Decimal, parse_number};

/// The spellings of a missing value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Markers {
    added: Vec<String>,
    /// The added markers that are numbers, so that `-999` also matches `-999.0`.
    numbers: Vec<f64>,
    removed: Vec<String>,
}

/// Spelt just so, these are missing in every column. `Na` is sodium.
const EXACT: [&str; 5] = ["", "NA", "na", "?", "\\N"];
/// In any letter case, these are missing in every column.
const ANYWHERE: [&str; 7] = ["n/a", "nan", "null", "#n/a", "<na>", "(null)", "<null>"];
/// These are missing among numbers and dates, but can be the name of a category.
const AMONG_VALUES: [&str; 14] = [
    "na", "n.a.", "none", "nil", "nat", "-nan", "missing", "#na", "-", "--", "---", ".",
    "\u{2013}", "\u{2014}",
];

/// No marker above has more bytes.
const LONGEST: usize = 7;

impl Markers {
    /// Adds a spelling, such as `-999`.
    pub fn add(&mut self, marker: String) {
        self.removed.retain(|word| *word != marker);
        if !self.added.contains(&marker) {
            self.numbers.extend(parse_number(&marker, Decimal::Point));
            self.added.push(marker);
        }
    }

    /// Makes a spelling a real value, as `NA` is for Namibia.
    pub fn remove(&mut self, word: String) {
        self.added.retain(|marker| *marker != word);
        let numbers = self.added.iter().filter_map(|marker| parse_number(marker, Decimal::Point));
        self.numbers = numbers.collect();
        if !self.removed.contains(&word) {
            self.removed.push(word);
        }
    }

    /// Adds and removes what `later` does, which wins where the two disagree.
    pub fn extend(&mut self, later: &Self) {
        later.added.iter().for_each(|marker| self.add(marker.clone()));
        later.removed.iter().for_each(|word| self.remove(word.clone()));
    }

    /// The spellings that were [added](Self::add).
    pub fn added(&self) -> &[String] {
        &self.added
    }

    /// The spellings that were [removed](Self::remove).
    pub fn removed(&self) -> &[String] {
        &self.removed
    }

    /// Whether any added spelling is a number.
    pub fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// Whether a number is a marker, or is one that has been rounded to `f32`.
    #[inline]
    pub fn is_missing_number(&self, value: f64) -> bool {
        self.missing_numbers().any(|marker| marker == value)
    }

    /// Every number for which [`is_missing_number`](Self::is_missing_number) holds. Some may repeat.
    #[inline]
    pub fn missing_numbers(&self) -> impl Iterator<Item = f64> {
        self.numbers.iter().flat_map(|&marker| [marker, f64::from(marker as f32)])
    }

    /// The spellings that may be [missing](Self::is_missing), in their usual letter cases.
    pub(super) fn usual_spellings(&self) -> impl Iterator<Item = String> {
        let cased = ANYWHERE.into_iter().flat_map(|word| [word.to_owned(), word.to_uppercase()]);
        let exact = EXACT.into_iter().chain(["NaN", "Null"]).map(String::from);
        exact.chain(cased).chain(self.added.iter().cloned())
    }

    /// Whether a cell of a column of categories is missing.
    #[inline(always)]
    pub fn is_missing(&self, cell: &str) -> bool {
        let usual = cell.len() <= LONGEST && is_usual(cell);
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

fn is_usual(cell: &str) -> bool {
    EXACT.contains(&cell) || is_among(cell, &ANYWHERE)
}

#[inline]
fn is_among(cell: &str, markers: &[&str]) -> bool {
    cell.len() <= LONGEST && markers.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}
