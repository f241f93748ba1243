//! Gregorian dates as days since 1970-01-01 UTC, in which [timestamps](crate::Kind::Timestamp) count.

/// Leap seconds are not counted, as in POSIX.
pub const SECONDS_PER_DAY: f64 = 86_400.0;

/// The days since 1970 of a date in the years 0 to 9999, or `None` if there is no such date.
#[inline]
pub(crate) fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    let exists = (0..=9999).contains(&year)
        && (1..=12).contains(&month)
        && (1..=days_in_month(year, month)).contains(&day);
    exists.then(|| days_from_civil(year, month, day))
}

/// The ISO 8601 spelling of so many days since 1970, to the second; a bare date at midnight.
pub fn format_timestamp(days: f64) -> String {
    // Years past these have no four-digit spelling.
    let seconds = (days.clamp(-719_528.0, 2_932_896.999_99) * SECONDS_PER_DAY).round() as i64;
    let (days, time) = (seconds.div_euclid(86_400), seconds.rem_euclid(86_400));
    let near = 1970 + (days as f64 / 365.2425) as i64;
    let year = (near - 2..=near + 1).rfind(|&year| days_from_civil(year, 1, 1) <= days);
    let year = year.unwrap_or(near);
    let (month, day) = month_and_day(days);
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (time / 3600, time / 60 % 60, time % 60) {
        (0, 0, 0) => date,
        (hour, minute, second) => format!("{date}T{hour:02}:{minute:02}:{second:02}Z"),
    }
}

/// The month, from 1, and the day of the month of so many days since 1970.
#[inline]
pub fn month_and_day(days: i64) -> (i64, i64) {
    // The inverse of `days_from_civil`, within a cycle of 400 years that starts in March.
    let in_cycle = (days + 719_468).rem_euclid(146_097);
    let year = (in_cycle - in_cycle / 1460 + in_cycle / 36_524 - in_cycle / 146_096) / 365;
    let in_year = in_cycle - (365 * year + year / 4 - year / 100);
    let from_march = (5 * in_year + 2) / 153;
    ((from_march + 2) % 12 + 1, in_year - (153 * from_march + 2) / 5 + 1)
}

fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    // Years counted from March end with their leap day, and every five months make 153 days.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    365 * year + leap_days + (153 * month + 2) / 5 + day - 719_469
}
