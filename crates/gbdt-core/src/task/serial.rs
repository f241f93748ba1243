//! Finds a feature that only numbers the rows, such as a policy or invoice number.
//!
//! Rows that were filed together often share their label, so trees find it from the numbers next to
//! a row's own. New rows have new numbers, and a random hold-out would flatter such a model.

use boskage_tensor_core::Kind;

use super::Task;

use crate::{Error, Features};

/// Only the first rows are looked at, which costs a large table nothing.
const FIRST_ROWS: usize = 1 << 14;
/// Fewer distinct values than this are never taken for ids.
pub(super) const FEWEST_IDS: usize = 20;
/// Measured integers repeat now and then, and assigned ones do not. A column counts as assigned if
/// chance would give this many repeats, and it has no more than a tenth as many.
const ENOUGH_REPEATS: f64 = 10.0;
/// An invoice or order has up to this many lines on average. More are a store's or a room's rows.
const MOST_LINES: usize = 10;

impl Task<'_> {
    /// The position of the first serial number. The only feature that varies is not taken for one,
    /// and nor is any where a time or a group says already which rows belong together.
    pub(super) fn serial_number(&self) -> Result<Option<usize>, Error> {
        let features = self.dataset.features();
        let has_structure = self.times().is_some() || self.dataset.targets().groups().is_some();
        if has_structure || features.columns() < 2 || matches!(features, Features::Sparse(_)) {
            return Ok(None);
        }
        let schema = self.dataset.schema()?;
        let first = self.first_rows(FIRST_ROWS)?;
        let mut serial = None;
        let mut varying = 0;
        for (at, field) in schema.fields().iter().enumerate() {
            let values = first.feature(at);
            varying +=
                usize::from(values.iter().any(|value| value.to_bits() != values[0].to_bits()));
            let exact = values.iter().map(|&value| field.coding.decode(value));
            if serial.is_none() && field.kind == Kind::Number && is_serial(exact, &field.name) {
                serial = Some(at);
            }
        }
        Ok(serial.filter(|_| varying > 1))
    }
}

fn is_serial(values: impl Iterator<Item = f64>, name: &str) -> bool {
    let present = values.filter(|value| !value.is_nan());
    let whole = present.map(|value| (value.fract() == 0.0).then_some(value));
    let Some(mut values) = whole.collect::<Option<Vec<f64>>>() else { return false };
    // The lines of one invoice count once. Without a name, this may be a file sorted by a measurement.
    let runs = values.chunk_by(|a, b| a == b).count();
    if (is_named_as_a_number(name) || is_named_as_an_id(name)) && values.len() <= MOST_LINES * runs
    {
        values.dedup();
    }
    values.sort_unstable_by(f64::total_cmp);
    remove_placeholder(&mut values);
    let cells = values.len() as f64;
    values.dedup();
    if values.len() < FEWEST_IDS {
        return false;
    }
    let repeats = cells - values.len() as f64;
    // Without the outer values, so that a stray one does not widen the range.
    let outer = values.len() / 20;
    let inner = &values[outer..values.len() - outer];
    let range = (inner[inner.len() - 1] - inner[0]) * values.len() as f64 / inner.len() as f64;
    // For even draws from the range. Any other distribution repeats more.
    let by_chance = cells * cells / (2.0 * range + cells);
    let tolerated = if is_named_as_a_number(name) { cells } else { by_chance };
    tolerated >= ENOUGH_REPEATS && repeats * ENOUGH_REPEATS <= tolerated
}

/// Removes a value such as 0 that stands for "no number": it makes up nearly all the repeats, and
/// under half of the cells.
fn remove_placeholder(sorted: &mut Vec<f64>) {
    let runs = || sorted.chunk_by(|a, b| a == b);
    let Some(commonest) = runs().max_by_key(|run| run.len()) else { return };
    let (value, cells) = (commonest[0], commonest.len());
    let other_repeats = sorted.len() - runs().count() - (cells - 1);
    if cells as f64 > ENOUGH_REPEATS * (other_repeats + 1) as f64 && 2 * cells < sorted.len() {
        sorted.retain(|&other| other != value);
    }
}

/// Distinct integers may just as well be a measurement, so only a name makes them an id.
pub(super) fn is_named_as_an_id(name: &str) -> bool {
    let lower = name.to_lowercase();
    let words =
        Vec::from_iter(lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    let is_camel = ["Id", "ID"]
        .iter()
        .any(|end| name.strip_suffix(end).is_some_and(|start| start.ends_with(char::is_lowercase)));
    is_camel
        || matches!(
            words[..],
            [] | [.., "id"]
                | ["id", ..]
                | ["index" | "idx" | "row" | "rowid" | "rownames" | "rownumber"]
                | ["row", "number"]
                | ["unnamed", "0"]
        )
}

fn is_named_as_a_number(name: &str) -> bool {
    const ENDINGS: [&str; 9] = ["number", "num", "no", "nr", "nbr", "key", "ref", "seq", "serial"];
    let name = name.trim_end_matches('.');
    ENDINGS.iter().any(|ending| {
        let Some((start, end)) = name.split_at_checked(name.len().saturating_sub(ending.len()))
        else {
            return false;
        };
        let is_word = !start.ends_with(char::is_alphabetic)
            || (start.ends_with(char::is_lowercase) && end.starts_with(char::is_uppercase));
        is_word && end.eq_ignore_ascii_case(ending)
    })
}

#[cfg(test)]
mod tests {
    use boskage_tensor_core::random::Key;

    use super::*;

    #[test]
    fn only_names_of_ids_are_taken_for_them() {
        for name in
            ["id", "ID", "PassengerId", "customerID", "order_id", "Loan ID", "Unnamed: 0", "index"]
        {
            assert!(is_named_as_an_id(name), "{name}");
        }
        for name in ["paid", "PAID", "grid", "humid", "price index", "0", "idle"] {
            assert!(!is_named_as_an_id(name), "{name}");
        }
    }

    #[test]
    fn numbers_that_were_dealt_out_differ_from_measured_ones() {
        let draws = |range| (0..2000).map(move |row| Key::new(1).below(row, range) as f64);
        assert!(is_serial((0..2000).map(f64::from), "x"));
        assert!(is_serial((0..2000).zip(draws(7)).map(|(row, gap)| f64::from(7 * row) + gap), "x"));
        for range in [100, 2000, 50_000, 1 << 40] {
            assert!(!is_serial(draws(range), "x"), "{range}");
        }
        assert!(is_serial(draws(1 << 40), "InvoiceNo") && !is_serial(draws(1 << 40), "casino"));
        assert!(!is_serial(draws(100), "room_no"));
        assert!(!is_serial((0..2000).map(|row| f64::from(row / 50)), "room_no"));
        assert!(!is_serial((0..2000).map(|row| f64::from(row / 2)), "price"));
    }
}
