//! Refuses feature values that cannot be binned.

use boskage_tensor_core::{Kind, MAX_LEVELS, Schema};
use ndarray::s;
use rayon::prelude::*;

use super::{Features, visit_columns};
use crate::{Error, Result};

/// Reports the first row with an infinite value or a bad category code, counting from `first_row`.
pub(crate) fn check_features(
    features: Features<'_>,
    schema: &Schema,
    first_row: usize,
) -> Result<()> {
    const CHUNK: usize = 8192;
    if features.columns() != schema.len() {
        let (expected, found) = (schema.len(), features.columns());
        return Err(Error::Width { what: "features", expected, found });
    }
    // Only a table vouches for the codes of named categories.
    let is_coded = |column: usize| match &schema.fields()[column].kind {
        Kind::Category(_) => !matches!(features, Features::Table(_)),
        kind => *kind == Kind::Code,
    };
    let coded: Vec<usize> = (0..schema.len()).filter(|&column| is_coded(column)).collect();
    let chunks = (0..features.rows().div_ceil(CHUNK)).into_par_iter();
    let suspect =
        chunks.map(|i| i * CHUNK..features.rows().min((i + 1) * CHUNK)).find_first(|rows| {
            let mut found = any_infinite(features, rows.start, rows.end);
            if !coded.is_empty() {
                visit_columns(features, rows.clone(), &coded, |_, run| {
                    found |= any(run, is_bad_code)
                });
            }
            found
        });
    for row in suspect.unwrap_or_default() {
        for (column, value) in cells(features, row) {
            let expected = if is_coded(column) && is_bad_code(value) {
                "a category code, a whole number from 0 to 16777215"
            } else if value.is_infinite() {
                "a finite number, or a missing value"
            } else {
                continue;
            };
            let feature = schema.fields()[column].name.clone();
            return Err(Error::BadFeature { feature, row: first_row + row, value, expected });
        }
    }
    Ok(())
}

fn is_bad_code(value: f32) -> bool {
    !value.is_nan() && (value >= MAX_LEVELS as f32 || (value as u32) as f32 != value)
}

/// Without an early exit, so that it vectorises.
fn any(values: &[f32], wanted: impl Fn(f32) -> bool) -> bool {
    values.iter().fold(false, |found, &value| found | wanted(value))
}

fn any_infinite(features: Features<'_>, start: usize, end: usize) -> bool {
    match features {
        Features::Dense(array) => {
            array.slice(s![start..end, ..]).fold(false, |found, value| found | value.is_infinite())
        }
        Features::Table(table) => (0..features.columns())
            .any(|column| any(&table.encoded(column)[start..end], f32::is_infinite)),
        Features::Sparse(matrix) => {
            (start..end).any(|row| any(matrix.row(row).1, f32::is_infinite))
        }
    }
}

/// The columns and values that one row stores.
pub(crate) fn cells(features: Features<'_>, row: usize) -> Vec<(usize, f32)> {
    match features {
        Features::Dense(array) => array.row(row).iter().copied().enumerate().collect(),
        Features::Table(table) => {
            (0..features.columns()).map(|column| (column, table.encoded(column)[row])).collect()
        }
        Features::Sparse(matrix) => {
            let (columns, values) = matrix.row(row);
            columns.iter().map(|&column| column as usize).zip(values.iter().copied()).collect()
        }
    }
}
