//! Dates in a format that the user gives, in the notation of `strptime`.

use super::{Cursor, MONTHS, WEEKDAYS};
use crate::calendar::{SECONDS_PER_DAY, day_number};

/// The letters that may follow `%` in a date format.
pub const DATE_DIRECTIVES: &str = "YymdejbBaAHIMSfpz%";

/// Whether a format names a year, and has only [known directives](DATE_DIRECTIVES).
pub fn is_date_format(format: &str) -> bool {
    let (mut characters, mut has_year) = (format.chars(), false);
    while characters.any(|character| character == '%') {
        match characters.next() {
            Some('Y' | 'y') => has_year = true,
            Some(letter) if DATE_DIRECTIVES.contains(letter) => {}
            _ => return false,
        }
    }
    has_year
}

impl Cursor<'_> {
    /// A number of one digit or more, and at most `most`.
    fn at_most(&mut self, most: usize) -> Option<i64> {
        let all = self.rest;
        self.rest = &all[..most.min(all.len())];
        let (value, len) = self.digits()?;
        self.rest = &all[len..];
        Some(value)
    }

    fn exactly(&mut self, len: usize) -> Option<i64> {
        let before = self.rest.len();
        self.at_most(len).filter(|_| before - self.rest.len() == len)
    }

    /// The days since 1970 of text that has the format.
    pub(super) fn formatted(&mut self, format: &str) -> Option<f64> {
        let (mut year, mut month, mut day, mut day_of_year) = (None, 1, 1, 1);
        let (mut hour, mut minute, mut second, mut fraction) = (0, 0, 0, 0.0);
        let (mut half_day, mut offset) = (None, 0);
        let mut format = format.bytes();
        while let Some(byte) = format.next() {
            match (byte, (byte == b'%').then(|| format.next()).flatten()) {
                (_, Some(b'Y')) => year = Some(self.exactly(4)?),
                (_, Some(b'y')) => year = Some(self.exactly(2).map(|year| self.full_year(year))?),
                (_, Some(b'm')) => month = self.at_most(2)?,
                (_, Some(b'b' | b'B')) => month = self.word(&MONTHS)? + 1,
                (_, Some(b'd' | b'e')) => day = self.at_most(2)?,
                (_, Some(b'j')) => day_of_year = self.at_most(3)?,
                (_, Some(b'a' | b'A')) => _ = self.word(&WEEKDAYS)?,
                (_, Some(b'H' | b'I')) => hour = self.at_most(2)?,
                (_, Some(b'M')) => minute = self.at_most(2)?,
                (_, Some(b'S')) => second = self.at_most(2)?,
                (_, Some(b'f')) => {
                    let (digits, places) = self.digits()?;
                    fraction = digits as f64 / 10_i64.pow(places as u32) as f64;
                }
                (_, Some(b'p')) => half_day = Some(self.word(&["am", "pm"])?),
                (_, Some(b'z')) => offset = self.offset()?,
                (b' ', _) => self.skip(b" "),
                (literal, _) => _ = self.one_of(&[literal])?,
            }
        }
        let days_in_year = 365 + i64::from(day_number(year?, 2, 29).is_some());
        let hour = half_day.map_or(hour, |half| hour % 12 + 12 * half);
        let exists =
            (1..=days_in_year).contains(&day_of_year) && hour < 24 && minute < 60 && second <= 60;
        let midnight = (day_number(year?, month, day)? + day_of_year - 1) as f64 * SECONDS_PER_DAY;
        let seconds = (3600 * hour + 60 * minute + second - offset) as f64 + fraction;
        exists.then_some((midnight + seconds) / SECONDS_PER_DAY)
    }
}
