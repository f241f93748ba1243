//! Rows divided by the values of one column.

use std::collections::BTreeMap;

use boskage_gbdt_core::model::field_value;
use boskage_tensor_core::calendar::format_timestamp;
use boskage_tensor_core::{Field, Kind};

/// Up to this many distinct numbers get a segment each. More are cut into about `BANDS` quantiles.
const FEW_NUMBERS: usize = 12;
const BANDS: usize = 10;

/// The rows, ascending, of each value or band of values of a column, under its name and in order.
///
/// `cells` are encoded by `field`. Numbers go in equally full bands, and dates by day, month or year.
/// Past `most` categories, the rarest share a segment. Missing cells come last.
pub fn segments(field: &Field, cells: &[f32], most: usize) -> Vec<(String, Vec<usize>)> {
    let (missing, mut rows): (Vec<_>, Vec<_>) =
        (0..cells.len()).partition(|&at| cells[at].is_nan());
    rows.sort_by(|&a, &b| cells[a].total_cmp(&cells[b]));
    let name = |row: usize| field_value(field, cells[row]);
    let runs = Vec::from_iter(rows.chunk_by(|&a, &b| cells[a] == cells[b]));
    let alone = |run: &&[usize]| (unambiguous(name(run[0])), run.to_vec());

    let mut segments = match field.kind {
        Kind::Category(_) | Kind::Code if runs.len() > most => {
            let mut by_size = runs;
            by_size.sort_by_key(|run| std::cmp::Reverse(run.len()));
            let rare = by_size.split_off(most.saturating_sub(1));
            let others = (format!("({} others)", rare.len()), rare.concat());
            by_size.iter().map(alone).chain([others]).collect()
        }
        Kind::Category(_) | Kind::Code => {
            let mut all = Vec::from_iter(runs.iter().map(alone));
            let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
            all.sort_by(|a, b| number(&a.0).total_cmp(&number(&b.0)).then(a.0.cmp(&b.0)));
            all
        }
        Kind::Timestamp { origin } => {
            let day = |run: &&[usize]| f64::from(origin) + field.coding.decode(cells[run[0]]);
            periods(&runs, &Vec::from_iter(runs.iter().map(day)), most)
        }
        Kind::Number if runs.len() <= FEW_NUMBERS => runs.iter().map(alone).collect(),
        Kind::Number => {
            let mut bands = Vec::new();
            let mut rest = &rows[..];
            while !rest.is_empty() {
                let last = cells[rest[rest.len().div_ceil((BANDS - bands.len()).max(1)) - 1]];
                let end = rest.partition_point(|&row| cells[row] <= last);
                let band = rest.split_off(..end).expect("the band is among the rest");
                let (low, high) = (name(band[0]), name(band[end - 1]));
                let name = if low == high { low } else { format!("{low} to {high}") };
                bands.push((name, band.to_vec()));
            }
            bands
        }
    };
    segments.extend((!missing.is_empty()).then(|| ("(missing)".to_owned(), missing)));
    segments.iter_mut().for_each(|(_, rows)| rows.sort_unstable());
    segments
}

/// Quotes a category that is named like the pooled or missing rows, or like a report's total.
fn unambiguous(name: String) -> String {
    let is_pool = name.starts_with('(') && name.ends_with(" others)");
    if is_pool || name == "(missing)" || name == "(all)" { format!("\"{name}\"") } else { name }
}

/// Groups dates by the shortest of days, months and years that gives few enough segments.
fn periods(runs: &[&[usize]], days: &[f64], most: usize) -> Vec<(String, Vec<usize>)> {
    const MOST_PERIODS: usize = 36;
    let dates = Vec::from_iter(days.iter().map(|day| format_timestamp(day.floor())));
    let mut periods = BTreeMap::<&str, Vec<usize>>::new();
    for length in ["2024-01-31", "2024-01", "2024"].map(str::len) {
        periods.clear();
        for (date, run) in dates.iter().zip(runs) {
            periods.entry(&date[..length]).or_default().extend(*run);
        }
        if periods.len() <= MOST_PERIODS.min(most) {
            break;
        }
    }
    periods.into_iter().map(|(name, rows)| (name.to_owned(), rows)).collect()
}
