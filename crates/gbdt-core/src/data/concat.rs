//! Joins the rows of tables that have one schema.

use std::borrow::Cow;

use boskage_tensor_core::{Field, Kind, Schema, Table};

use crate::Result;

pub(super) struct Concatenation {
    schema: Schema,
    columns: Vec<Values>,
    /// If not, it keeps exact values only where they decide those that trees see.
    pub(super) keeps_exact: bool,
}

enum Values {
    Rounded(Vec<f32>),
    Exact(Vec<f64>),
}

impl Concatenation {
    /// With space for `rows` rows, and every value as the tables have it.
    pub(super) fn new(schema: &Schema, rows: usize) -> Self {
        let empty = |field: &Field| match field.only_rounds() {
            true => Values::Rounded(Vec::with_capacity(rows)),
            false => Values::Exact(Vec::with_capacity(rows)),
        };
        let columns = schema.fields().iter().map(empty).collect();
        Self { schema: schema.clone(), columns, keeps_exact: true }
    }

    pub(super) fn append(&mut self, table: &Table) {
        for (at, (all, field)) in self.columns.iter_mut().zip(self.schema.fields()).enumerate() {
            let exact = exact_with_words(table, at);
            if let Values::Rounded(earlier) = all
                && exact.is_some()
                && self.keeps_exact
            {
                let mut widened = Vec::with_capacity(earlier.capacity());
                widened.extend(widen(field, earlier));
                *all = Values::Exact(widened);
            }
            match (all, exact) {
                (Values::Rounded(all), _) => all.extend(table.values(at)),
                (Values::Exact(all), Some(exact)) => all.extend_from_slice(&exact),
                (Values::Exact(all), None) => all.extend(widen(field, table.values(at))),
            }
        }
    }

    pub(super) fn finish(self) -> Result<Table> {
        let mut table = Table::builder();
        for (field, values) in self.schema.fields().iter().cloned().zip(self.columns) {
            table = match values {
                Values::Rounded(values) => table.field(field, values),
                Values::Exact(values) => table.exact(field, values),
            };
        }
        Ok(table.build()?)
    }
}

/// The numbers, or the days since 1970, that a column's `f32` values stand for.
fn widen<'a>(field: &Field, values: &'a [f32]) -> impl Iterator<Item = f64> + use<'a> {
    let origin = if let Kind::Timestamp { origin } = field.kind { origin.into() } else { 0.0 };
    values.iter().map(move |&value| origin + f64::from(value))
}

/// A column's exact values as the table's builder takes them, with each word as its code.
pub(super) fn exact_with_words(table: &Table, at: usize) -> Option<Cow<'_, [f64]>> {
    let exact = table.exact(at)?;
    if table.schema().fields()[at].notation.words.is_empty() {
        return Some(exact.into());
    }
    let value =
        |(&exact, &encoded): (&f64, &f32)| if exact.is_nan() { encoded.into() } else { exact };
    Some(exact.iter().zip(table.encoded(at)).map(value).collect())
}
