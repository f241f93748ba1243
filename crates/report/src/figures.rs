//! Numbers and small tables for people to read. JSON keeps every digit.

use boskage_gbdt_core::task::Scores;

/// About six significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => "undefined".to_owned(),
        0.0 => "0".to_owned(),
        size @ 1e-4..1e12 => {
            let decimals = (5.0 - size.log10().floor()).clamp(0.0, 6.0) as usize;
            format!("{value:.decimals$}")
        }
        _ => format!("{value:.3e}"),
    }
}

/// A number to so many significant digits, or to the unit if its whole part has more.
pub fn significant(value: f64, digits: i32) -> String {
    let magnitude = value.abs().log10().floor();
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    } else if !(-4.0..16.0).contains(&magnitude) {
        return format!("{value:.3e}");
    }
    let scale = 10_f64.powi((digits - 1 - magnitude as i32).max(0));
    ((value * scale).round() / scale).to_string()
}

/// A share as a percentage with one decimal, or nothing if it is undefined.
pub(crate) fn percent(share: f64) -> String {
    if share.is_nan() { String::new() } else { format!("{:.1}%", 100.0 * share) }
}

/// `1 row`, `2 rows`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Shows a tiny R² as 0. A constant's misses 0 only because the held-out mean differs slightly.
pub(crate) fn tidy(metric: &str, score: f64) -> f64 {
    if metric == "r2" && score.abs() < 1e-4 { 0.0 } else { score }
}

pub(crate) fn scores(scores: &Scores) -> String {
    let named =
        scores.0.iter().map(|(name, value)| format!("{name} {}", number(tidy(name, *value))));
    named.collect::<Vec<_>>().join(", ")
}

/// The first few names.
pub(crate) fn listed(names: &[String], most: usize) -> String {
    let more = (names.len() > most).then(|| format!(", ... ({} in all)", names.len()));
    names[..names.len().min(most)].join(", ") + &more.unwrap_or_default()
}

/// A name from a user's file, with no character left that a terminal would act on.
pub fn printable(name: &str) -> String {
    let show = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    name.chars().map(show).collect()
}

/// Lines that each start with a heading.
pub(crate) fn headed(lines: &[(&str, String)]) -> String {
    lines.iter().map(|(heading, text)| format!("{heading:<12}{}\n", printable(text))).collect()
}

/// Aligned columns: to the right where `is_numeric` says so of a column, else to the left.
pub fn table(rows: &[impl AsRef<[String]>], is_numeric: impl Fn(usize) -> bool) -> String {
    /// A longer cell misaligns its own row, instead of widening the column for every row.
    const WIDEST: usize = 60;
    let cells = |row: &[String]| row.iter().map(|cell| printable(cell)).collect();
    let rows: Vec<Vec<String>> = rows.iter().map(|row| cells(row.as_ref())).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count().min(WIDEST)).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let padded = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            if is_numeric(column) { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        format!("{}\n", padded.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_of_any_size_keep_their_leading_digits() {
        let shown = [0.28830412, 46489.123, -39.51234, 3.2e-7, 0.0, f64::NAN].map(super::number);
        assert_eq!(shown, ["0.288304", "46489.1", "-39.5123", "3.200e-7", "0", "undefined"]);
    }
}
