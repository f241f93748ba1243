//! Times of day and durations, as seconds: `14:45:08`, `2:45 PM`, `3 days 01:00:00`.

use crate::calendar::SECONDS_PER_DAY;

/// What the two numbers of `12:30` count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Half past twelve.
    HoursMinutes,
    /// Twelve and a half minutes, as in the results of a race.
    MinutesSeconds,
}

impl Clock {
    /// Both conventions.
    pub const BOTH: [Self; 2] = [Self::HoursMinutes, Self::MinutesSeconds];
}

/// The seconds in a trimmed cell.
pub fn parse_clock(cell: &str, clock: Clock) -> Option<f64> {
    if cell.len() > 40 {
        return None;
    }
    // pandas writes `-1 days +23:00:00`, and Python `1 day, 2:00:00`.
    if let Some((days, rest)) = cell.split_once(" day") {
        let time = rest.trim_start_matches(['s', ',', ' ', '+']);
        let seconds = if time.is_empty() { 0.0 } else { parse_unsigned(time, clock)? };
        return Some(f64::from(days.parse::<i32>().ok()?) * SECONDS_PER_DAY + seconds);
    }
    match cell.strip_prefix('-') {
        Some(size) => parse_unsigned(size, clock).map(|seconds| -seconds),
        None => parse_unsigned(cell, clock),
    }
}

fn parse_unsigned(text: &str, clock: Clock) -> Option<f64> {
    let (first, rest) = text.split_once(':')?;
    let first = whole(first, 1..=4)?;
    let (rest, suffix) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let rest = rest.trim_end();
    let (rest, fraction) = match rest.split_once(['.', ',']) {
        Some((rest, digits)) => (rest, Some((whole(digits, 1..=9)?, digits.len() as u32))),
        None => (rest, None),
    };
    let below_sixty = |digits| whole(digits, 2..=2).filter(|&value| value < 60);
    let (hours, minutes, seconds) = match (rest.split_once(':'), clock) {
        (Some((minutes, seconds)), _) => (first, below_sixty(minutes)?, below_sixty(seconds)?),
        (None, Clock::HoursMinutes) if fraction.is_none() => (first, below_sixty(rest)?, 0),
        (None, Clock::MinutesSeconds) if suffix.is_empty() => (0, first, below_sixty(rest)?),
        (None, _) => return None,
    };
    let hours = match suffix.as_bytes() {
        [] => hours,
        [b'a' | b'A', b'm' | b'M'] if hours <= 12 => hours % 12,
        [b'p' | b'P', b'm' | b'M'] if hours <= 12 => hours % 12 + 12,
        _ => return None,
    };
    // One division, so that the result is that of ticks stored in Parquet.
    let (ticks, places) = fraction.unwrap_or((0, 0));
    let unit = 10_u64.pow(places);
    Some(((3600 * hours + 60 * minutes + seconds) * unit + ticks) as f64 / unit as f64)
}

fn whole(digits: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<u64> {
    let fits = lengths.contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit());
    fits.then(|| digits.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_seconds_under_each_convention() {
        let both = |seconds| [Some(seconds), Some(seconds)];
        let cases = [
            ("14:45:08", both(53_108.0)),
            ("2:45:08.5 PM", both(53_108.5)),
            ("12:05 am", [Some(300.0), None]),
            ("12:30", [Some(45_000.0), Some(750.0)]),
            ("1:23.25", [None, Some(83.25)]),
            ("-0:00:05", both(-5.0)),
            ("-1 days +23:00:00", both(-3600.0)),
            ("1 day, 2:00:00", both(93_600.0)),
            ("2 days", both(172_800.0)),
        ];
        for (cell, expected) in cases {
            assert_eq!(Clock::BOTH.map(|clock| parse_clock(cell, clock)), expected, "{cell}");
        }
        for word in ["", "3:1", "16:9", "12:60", "13:00 PM", "1:00:00:00", "a:00", "2 daylight"] {
            assert_eq!(Clock::BOTH.map(|clock| parse_clock(word, clock)), [None; 2], "{word}");
        }
    }
}
