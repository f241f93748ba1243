//! Applies the reading options to a table that is already in memory.

use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Field, Kind, Levels, Schema, Table};

use super::ReadOptions;
use crate::Result;

/// The table as a reader with these options would have given it. The `ranks` share its rows.
pub fn reread(
    table: &Table,
    options: &ReadOptions,
    categorical: &[String],
    ranks: Ranks<'_>,
) -> Result<Table> {
    let mut fields = table.schema().fields().to_vec();
    for name in &options.numeric {
        let field = &mut fields[table.position(name)?];
        if matches!(field.kind, Kind::Category(_)) {
            field.kind = Kind::Number;
        }
    }
    for name in categorical {
        let at = table.position(name)?;
        if fields[at].kind == Kind::Number {
            let mut field =
                Field::new(fields[at].name.clone(), Kind::Category(levels(table, at, ranks)?));
            field.notation.markers = fields[at].notation.markers.clone();
            fields[at] = field;
        }
    }
    for field in &mut fields {
        options.add_markers(field);
        let is_marker = |level: &str| options.missing.iter().any(|marker| marker == level);
        if let Kind::Category(levels) = &mut field.kind
            && levels.iter().any(is_marker)
        {
            *levels = levels.iter().filter(|level| !is_marker(level)).collect();
        }
    }
    Ok(table.align(&Schema::new(fields))?.table)
}

/// The distinct numbers of a column, in order and in their shortest spelling.
fn levels(table: &Table, column: usize, ranks: Ranks<'_>) -> Result<Levels> {
    let exact = table.exact(column);
    let rounded = || table.values(column).iter().copied().map(f64::from).collect();
    let distinct = |mut numbers: Vec<f64>| {
        numbers.retain(|number| !number.is_nan());
        numbers.sort_unstable_by(f64::total_cmp);
        numbers.dedup();
        numbers
    };
    let numbers = distinct(ranks.gather(&distinct(exact.map_or_else(rounded, <[f64]>::to_vec)))?);
    let name = |number: f64| match exact.is_some() || number.fract() == 0.0 {
        true => number.to_string(),
        false => (number as f32).to_string(),
    };
    Ok(numbers.into_iter().map(name).collect())
}
