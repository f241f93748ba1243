//! Dates and moments in the usual spellings, as days since 1970-01-01 UTC.
//!
//! A time without an offset is taken as UTC, so that a file reads the same on every machine.

mod century;
mod format;

pub use century::ShortYears;
pub use format::{DATE_DIRECTIVES, is_date_format};

use crate::calendar::{SECONDS_PER_DAY, day_number};

/// Which of the first two numbers in `01/02/2024` is the day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

impl DateOrder {
    /// Both conventions.
    pub const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];
}

const POSIX_FIRST_YEAR: i32 = 1969;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Minutes east of UTC. The American ones are those of RFC 5322; `IST` has too many meanings.
#[rustfmt::skip]
const ZONES: [(&str, i64); 26] = [
    ("pst", -480), ("pdt", -420), ("mst", -420), ("mdt", -360), ("cst", -360), ("cdt", -300),
    ("est", -300), ("edt", -240), ("wet", 0), ("west", 60), ("bst", 60), ("cet", 60), ("cest", 120),
    ("eet", 120), ("eest", 180), ("msk", 180), ("hkt", 480), ("awst", 480), ("jst", 540),
    ("kst", 540), ("acst", 570), ("acdt", 630), ("aest", 600), ("aedt", 660), ("nzst", 720),
    ("nzdt", 780),
];

/// A date or a moment that was read from text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Date {
    /// The days since 1970.
    pub days: f64,
    /// The year, if it was written with two digits.
    pub short_year: Option<u8>,
}

impl Date {
    /// Reads a trimmed cell. A two-digit year is in the hundred from `first_year`, or 1969, on.
    pub fn parse(cell: &str, order: DateOrder, first_year: Option<i32>) -> Option<Self> {
        if !(6..=48).contains(&cell.len()) {
            return None;
        }
        Cursor::read(cell, first_year, |cursor| {
            let (year, month, day) = cursor.date(order)?;
            let midnight = day_number(year, month, day)? as f64 * SECONDS_PER_DAY;
            let seconds = if cursor.rest.is_empty() { 0.0 } else { cursor.time()? };
            Some((midnight + seconds) / SECONDS_PER_DAY)
        })
    }

    /// As [`parse`](Self::parse), for a cell in a format such as `%d-%m-%y`.
    pub fn with_format(cell: &str, format: &str, first_year: Option<i32>) -> Option<Self> {
        Cursor::read(cell, first_year, |cursor| cursor.formatted(format))
    }
}

/// The days since 1970 of the moment in a trimmed cell.
pub fn parse_date(cell: &str, order: DateOrder) -> Option<f64> {
    Date::parse(cell, order, None).map(|date| date.days)
}

/// The [format](super::Notation::date_format) of a column whose dates are numbers, such as 20240131.
pub const COMPACT_DATE: &str = "%Y%m%d";

/// The date that a number such as 20240131 spells, in a year from 1900 to 2099.
pub fn compact_date(number: f64) -> Option<f64> {
    let all = number as i64;
    let is_whole = (19_000_000..21_000_000).contains(&all) && all as f64 == number;
    is_whole.then(|| day_number(all / 10_000, all / 100 % 100, all % 100))?.map(|day| day as f64)
}

struct Cursor<'a> {
    rest: &'a [u8],
    first_year: i64,
    short_year: Option<u8>,
}

impl Cursor<'_> {
    /// The date that `parse` finds, if it takes up the whole cell.
    fn read(
        cell: &str,
        first_year: Option<i32>,
        parse: impl FnOnce(&mut Cursor<'_>) -> Option<f64>,
    ) -> Option<Date> {
        let first_year = first_year.unwrap_or(POSIX_FIRST_YEAR).into();
        let mut cursor = Cursor { rest: cell.as_bytes(), first_year, short_year: None };
        let days = parse(&mut cursor)?;
        cursor.rest.is_empty().then_some(Date { days, short_year: cursor.short_year })
    }

    fn full_year(&mut self, short_year: i64) -> i64 {
        self.short_year = Some(short_year as u8);
        self.first_year + (short_year - self.first_year).rem_euclid(100)
    }

    /// A run of digits, as its value and length.
    fn digits(&mut self) -> Option<(i64, usize)> {
        let (mut value, mut len) = (0, 0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest
            && len < 18
        {
            (value, len, self.rest) = (10 * value + i64::from(digit - b'0'), len + 1, rest);
        }
        (len > 0).then_some((value, len))
    }

    fn short_number(&mut self) -> Option<i64> {
        self.digits().filter(|&(_, len)| len <= 2).map(|(value, _)| value)
    }

    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (&first, rest) = self.rest.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.rest = rest;
        Some(first)
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn skip(&mut self, bytes: &[u8]) {
        while self.one_of(bytes).is_some() {}
    }

    /// The position among `words` of the word here, which may be cut to three letters or more.
    fn word(&mut self, words: &[&str]) -> Option<i64> {
        let len = self.rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (here, rest) = self.rest.split_at(len);
        let matches = |word: &&str| {
            (len >= 3 || len == word.len())
                && word.as_bytes().get(..len).is_some_and(|word| word.eq_ignore_ascii_case(here))
        };
        let found = (len > 0).then(|| words.iter().position(matches))??;
        self.rest = rest;
        Some(found as i64)
    }

    fn year(&mut self, may_be_short: bool) -> Option<i64> {
        match self.digits()? {
            (year, 4) => Some(year),
            (year, 2) if may_be_short => Some(self.full_year(year)),
            _ => None,
        }
    }

    fn date(&mut self, order: DateOrder) -> Option<(i64, i64, i64)> {
        const ORDINALS: [&str; 4] = ["st", "nd", "rd", "th"];
        if self.word(&WEEKDAYS).is_some() {
            self.skip(b"., ");
        }
        if let Some(month) = self.word(&MONTHS) {
            self.skip(b".-/ ");
            let day = self.short_number()?;
            self.word(&ORDINALS);
            self.skip(b",-/ ");
            return Some((self.year(true)?, month + 1, day));
        }
        let (first, len) = self.digits()?;
        match len {
            8 if self.rest.starts_with(b"T") => {
                Some((first / 10_000, first / 100 % 100, first % 100))
            }
            4 if self.symbol("年") => {
                let month = self.short_number().filter(|_| self.symbol("月"))?;
                Some((first, month, self.short_number().filter(|_| self.symbol("日"))?))
            }
            4 => {
                let mark = self.one_of(b"-/.")?;
                let month = self.word(&MONTHS).map(|m| m + 1).or_else(|| self.short_number())?;
                self.one_of(&[mark])?;
                Some((first, month, self.short_number()?))
            }
            1 | 2 => {
                self.word(&ORDINALS);
                let mark = self.one_of(b"-/. ");
                self.skip(b" ");
                if let Some(month) = self.word(&MONTHS) {
                    self.skip(b",-/. ");
                    return Some((self.year(true)?, month + 1, first));
                }
                let mark = mark.filter(|&mark| mark != b' ')?;
                let (second, second_len) = self.digits().filter(|&(_, len)| len <= 2)?;
                self.one_of(&[mark])?;
                // 1.2.24 is as likely a version, unlike 01.02.24.
                let year = self.year(mark == b'/' || (mark == b'.' && len + second_len == 4))?;
                // Nobody who writes points puts the month first.
                let day_first = order == DateOrder::DayFirst || mark == b'.';
                Some(if day_first { (year, second, first) } else { (year, first, second) })
            }
            _ => None,
        }
    }

    /// The seconds from midnight UTC.
    fn time(&mut self) -> Option<f64> {
        // Web servers and SAS write a colon before the time.
        self.one_of(b"Tt,: ")?;
        self.skip(b" ");
        let (mut hour, minute, second) = match self.digits()? {
            (all, 6) => (all / 10_000, all / 100 % 100, all % 100),
            (hour, 1 | 2) => {
                self.one_of(b":")?;
                let minute = self.short_number()?;
                (hour, minute, self.one_of(b":").map_or(Some(0), |_| self.short_number())?)
            }
            _ => return None,
        };
        let (fraction, places) = self.one_of(b".,").map_or(Some((0, 0)), |_| self.digits())?;
        self.skip(b" ");
        if let Some(half) = self.word(&["am", "pm"]) {
            hour = (hour <= 12).then_some(hour % 12 + 12 * half)?;
            self.skip(b" ");
        }
        let (offset, clock) = (self.offset()?, 3600 * hour + 60 * minute + second);
        let seconds = (clock - offset) as f64 + fraction as f64 / 10_i64.pow(places as u32) as f64;
        (clock <= 86_400 && minute < 60 && second <= 60).then_some(seconds)
    }

    /// The seconds east of UTC.
    fn offset(&mut self) -> Option<i64> {
        if let Some(zone) = self.word(&ZONES.map(|(name, _)| name)) {
            return Some(60 * ZONES[zone as usize].1);
        }
        self.word(&["z", "utc", "gmt"]);
        let Some(sign) = self.one_of(b"+-") else { return Some(0) };
        let (hours, minutes) = match self.digits()? {
            (all, 4) => (all / 100, all % 100),
            (hours, 1 | 2) => (hours, self.one_of(b":").map_or(Some(0), |_| self.short_number())?),
            _ => return None,
        };
        let seconds = (hours < 24 && minutes < 60).then_some(3600 * hours + 60 * minutes)?;
        Some(if sign == b'-' { -seconds } else { seconds })
    }
}

#[cfg(test)]
mod tests {
    use crate::calendar::format_timestamp;

    use super::*;

    fn iso(cell: &str) -> [Option<String>; 2] {
        DateOrder::BOTH.map(|order| parse_date(cell, order).map(format_timestamp))
    }

    #[test]
    fn spellings_of_one_moment_agree() {
        let dates = "2024-02-09|2024/2/9|09.02.2024|09.02.24|9 Feb 2024|9-FEB-24|09Feb2024|\
                     February 9th, 2024|Fri, 9 Feb 2024 00:00:00 GMT|2024-02-09 12:00 AM|2024年2月9日";
        let moments = "2024-02-09T15:30:00Z|2024-02-09 15:30|2024-02-09 15:30:00.000 UTC|\
                       2024-02-09T21:00:00+05:30|2024-02-09 10:30:00 -0500|20240209T153000Z|\
                       Feb 9, 2024, 3:30 PM|2024-02-09 16:30:00+01|2024年02月09日 15:30|\
                       09/Feb/2024:16:30:00 +0100|09FEB2024:15:30:00|2024-02-10 02:30:00 AEDT|\
                       Feb 9, 2024 10:30 AM EST";
        for (cells, expected) in [(dates, "2024-02-09"), (moments, "2024-02-09T15:30:00Z")] {
            for cell in cells.split('|') {
                assert_eq!(iso(cell), [Some(expected.into()), Some(expected.into())], "{cell}");
            }
        }
    }

    #[test]
    fn the_order_matters_only_where_the_cell_leaves_it_open() {
        assert_eq!(iso("01/02/2024"), [Some("2024-02-01".into()), Some("2024-01-02".into())]);
        assert_eq!(iso("13/02/99"), [Some("1999-02-13".into()), None]);
        for word in ["2023-02-29", "2024-13-01", "1.2.24", "May 2024", "2024-01-01 25:00", "1/2/3"]
        {
            assert_eq!(iso(word), [None, None], "{word}");
        }
    }

    #[test]
    fn a_format_reads_what_the_usual_spellings_do_not() {
        let read = |cell, format| {
            assert!(is_date_format(format));
            Date::with_format(cell, format, None).map(|date| format_timestamp(date.days))
        };
        assert_eq!(read("240209", "%y%m%d").unwrap(), "2024-02-09");
        assert_eq!(read("Feb 2024", "%b %Y").unwrap(), "2024-02-01");
        assert_eq!(read("2024-040 3.30pm", "%Y-%j %I.%M%p").unwrap(), "2024-02-09T15:30:00Z");
        assert_eq!([read("240230", "%y%m%d"), read("2024-02-09", "%Y-%m")], [None, None]);
        assert!(!is_date_format("%d/%m") && !is_date_format("%Y %Q") && !is_date_format("%Y%"));
    }

    #[test]
    fn days_are_counted_from_1970() {
        assert_eq!(parse_date("1970-01-02 06:00", DateOrder::DayFirst), Some(1.25));
        assert_eq!(parse_date("2000-03-01", DateOrder::DayFirst), Some(11_017.0));
        for day in (-719_000..2_932_000).step_by(367).map(f64::from) {
            assert_eq!(parse_date(&format_timestamp(day), DateOrder::DayFirst), Some(day));
        }
    }
}
