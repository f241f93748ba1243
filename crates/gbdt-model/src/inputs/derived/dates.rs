//! The parts of a date, from whole seconds so that no rounding moves a moment into another day.

use boskage_tensor_core::calendar::{SECONDS_PER_DAY, month_and_day};

/// A part of a moment. A time that was written without an offset is taken as it stands, and any
/// other in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DatePart {
    /// The seconds since midnight, divided by 3,600 in `f64`.
    TimeOfDay,
    /// From 0 for Monday to 6.
    Weekday,
    /// From 1 to 31.
    DayOfMonth,
    /// From 1 to 366, counted as in a leap year, so that a holiday has one number in every year.
    DayOfYear,
}

pub(crate) const MOST_DAYS: f64 = 4e6;
pub(crate) const SLACK: f64 = 0.0005;

/// `floor(days * 86400 + 0.0005)`, or NaN beyond four million days from 1970, where words among
/// dates lie. The half millisecond is more than the error of days in `f64`.
#[inline]
pub fn whole_seconds(days: f64) -> f64 {
    if days.abs() <= MOST_DAYS { (days * SECONDS_PER_DAY + SLACK).floor() } else { f64::NAN }
}

#[inline]
pub(super) fn days_between(later: f64, earlier: f64) -> f32 {
    ((later - earlier) / SECONDS_PER_DAY) as f32
}

impl DatePart {
    /// Every part.
    pub const ALL: [Self; 4] = [Self::TimeOfDay, Self::Weekday, Self::DayOfMonth, Self::DayOfYear];

    /// What it is called in the name of a feature.
    pub fn name(self) -> &'static str {
        match self {
            Self::TimeOfDay => "hour",
            Self::Weekday => "weekday",
            Self::DayOfMonth => "day of month",
            Self::DayOfYear => "day of year",
        }
    }

    /// The part of a moment, given as its [`whole_seconds`].
    #[inline]
    pub fn of(self, seconds: f64) -> f32 {
        const THURSDAY: i64 = 3;
        const DAYS_BEFORE: [i64; 12] = [0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335];
        if seconds.is_nan() {
            return f32::NAN;
        }
        let day = (seconds as i64).div_euclid(SECONDS_PER_DAY as i64);
        match self {
            Self::TimeOfDay => ((seconds - day as f64 * SECONDS_PER_DAY) / 3600.0) as f32,
            Self::Weekday => (day + THURSDAY).rem_euclid(7) as f32,
            Self::DayOfMonth => month_and_day(day).1 as f32,
            Self::DayOfYear => {
                let (month, day) = month_and_day(day);
                (DAYS_BEFORE[month as usize - 1] + day) as f32
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use boskage_tensor_core::cell::{DateOrder, parse_date, word_code};

    use super::*;

    fn parts(cell: &str) -> [f32; 4] {
        let seconds = whole_seconds(parse_date(cell, DateOrder::DayFirst).unwrap());
        DatePart::ALL.map(|part| part.of(seconds))
    }

    #[test]
    fn the_parts_are_those_of_the_calendar() {
        assert_eq!(parts("2024-02-29 13:30"), [13.5, 3.0, 29.0, 60.0]);
        assert_eq!(parts("2023-03-01"), [0.0, 2.0, 1.0, 61.0]);
        assert_eq!(parts("1969-12-31 23:59:59.9")[1..], [2.0, 31.0, 366.0]);
        assert_eq!(parts("2024-01-01T00:30:00+01:00"), [23.5, 6.0, 31.0, 366.0]);
        assert!(DatePart::Weekday.of(whole_seconds(word_code(0).into())).is_nan());
    }

    #[test]
    fn no_second_is_lost_on_its_way_through_days() {
        let seconds = (-62_000_000_000_i64..253_000_000_000).step_by(7_777_777).map(|at| at as f64);
        assert!(seconds.into_iter().all(|at| whole_seconds(at / SECONDS_PER_DAY) == at));
    }
}
