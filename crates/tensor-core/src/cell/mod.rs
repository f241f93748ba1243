//! What one cell says, and the rule that turns it into the `f32` that trees see.
//!
//! A column's rule is its [`Field`](crate::Field): its kind and levels, its [`Notation`] and its
//! [`Coding`]. An [`Encoder`] applies it. Files, tables and single rows all go through this module,
//! so a cell means the same by every route.

mod clock;
mod coding;
mod date;
mod encoder;
mod levels;
mod markers;
mod number;
mod spelling;

use std::borrow::Cow;

pub use clock::{Clock, parse_clock};
pub use coding::{Coding, CodingSample};
pub use date::{
    COMPACT_DATE, DATE_DIRECTIVES, Date, DateOrder, ShortYears, compact_date, is_date_format,
    parse_date,
};
pub use encoder::{CellError, Encoder};
pub use markers::Markers;
pub use number::{Decimal, parse_number};
pub use spelling::{is_value, level_name, parse_bool, tidy, trim};

/// One value, as a program or a file gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// No value.
    Missing,
    /// A number; NaN is missing.
    Number(f64),
    /// A whole number. As the name of a category it keeps every digit.
    Integer(i64),
    /// True or false, which is 1 or 0 among numbers.
    Bool(bool),
    /// Text, which is read as the column's kind needs: a number, a date or a category's name.
    Text(&'a str),
    /// A date or a moment, as days since 1970-01-01 UTC.
    Days(f64),
}

/// How a column's text was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notation {
    /// The spellings of a missing value.
    pub markers: Markers,
    /// The decimal mark, if the cells or the user settled it.
    pub decimal: Option<Decimal>,
    /// The order of day and month, if the cells or the user settled it.
    pub date_order: Option<DateOrder>,
    /// The format of dates, such as `%d-%m-%y`, if they have one of their own. It is tried first.
    pub date_format: Option<String>,
    /// The first of the hundred years that two-digit years lie in, in place of 1969.
    pub first_year: Option<i32>,
    /// How times such as `14:45` are read, if the numbers are the seconds of such times.
    pub clock: Option<Clock>,
    /// What follows the numbers, such as `mm` in `181 mm`.
    pub unit: Option<String>,
    /// The words that recur among the numbers or dates. Each is encoded as its [`word_code`].
    pub words: Vec<String>,
    /// Whether a model reads the words in the cells of a column of categories.
    pub text: Option<TextUse>,
}

/// How a model uses a column whose words it reads. A table keeps the text of every cell of such a
/// column, whether or not that is one of the levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextUse {
    /// Only as free text, of which the model stores no levels.
    Free,
    /// As a category too, as with job titles.
    Category,
}

/// The most [words](Notation::words) that a column can have.
pub const MAX_WORDS: usize = 8;

/// What trees see for one of a column's [words](Notation::words). It lies above any measurement, so
/// that one split sets the word apart and the numbers keep their order.
pub fn word_code(position: usize) -> f32 {
    const STEP: f32 = 1e37;
    STEP * (position + 1) as f32
}

impl Notation {
    /// The number in a trimmed cell. In a column that has a unit, `5%` and `$5` are in another.
    #[inline]
    pub fn number(&self, cell: &str, decimal: Decimal) -> Option<f64> {
        match self.unit.as_deref().map(|unit| cell.strip_suffix(unit)) {
            Some(Some(bare)) => parse_number(bare.trim_end(), decimal),
            Some(None) if cell.contains(number::is_unit) => None,
            _ => parse_number(cell, decimal),
        }
    }

    /// The seconds of a time such as `14:45`, if the column's numbers are times.
    pub fn seconds(&self, cell: &str) -> Option<f64> {
        [self.clock?].into_iter().chain(Clock::BOTH).find_map(|clock| parse_clock(cell, clock))
    }

    /// The date in a trimmed cell that has the column's own [format](Self::date_format).
    #[inline]
    pub fn formatted_date(&self, cell: &str) -> Option<Date> {
        Date::with_format(cell, self.date_format.as_deref()?, self.first_year)
    }

    /// A cell's [`level_name`] under the column's decimal mark.
    pub fn level_name<'t>(&self, cell: &'t str) -> Cow<'t, str> {
        level_name(cell, self.decimal.unwrap_or(Decimal::Point))
    }

    /// A cell of text in its canonical spelling, unless it is missing.
    pub fn plain_text<'t>(&self, cell: &'t str) -> Option<Cow<'t, str>> {
        let text = self.level_name(cell);
        (!text.is_empty() && !self.markers.is_missing(&text)).then_some(text)
    }

    /// The position of a trimmed cell among the words, in any letter case.
    pub fn find_word(&self, cell: &str) -> Option<usize> {
        self.words.iter().position(|word| word.eq_ignore_ascii_case(cell))
    }

    /// The word that a value stands for, if it is the [`word_code`] of one.
    #[inline]
    pub fn word_of(&self, value: f64) -> Option<&str> {
        let position = (0..self.words.len()).find(|&at| f64::from(word_code(at)) == value)?;
        Some(&self.words[position])
    }
}

macro_rules! cell_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Cell<'_> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
cell_from!(Number: f32, f64);
cell_from!(Integer: i8, i16, i32, i64, u8, u16, u32);
cell_from!(Bool: bool);

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a String> for Cell<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}
