//! Reads the body of a version 1 file: in postcard, a JSON description, the trees, and then each
//! target encoding.

use serde::Deserialize;

use super::{damaged, wire};
use crate::inputs::{short_decimal, strict_threshold};
use crate::{Field, Lookup, ModelError, ModelParts, Schema, TargetEncoding};

#[derive(Deserialize)]
struct Description {
    schema: Vec<Column>,
    objective: wire::Objective,
    link: wire::Link,
    intercepts: Vec<f32>,
    columns: wire::Columns,
    absent: wire::Absent,
    origin: wire::Origin,
    zero_is_missing: Vec<u32>,
    decimal_shifts: Vec<DecimalShift>,
    best_rounds: Option<usize>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    kind: wire::Kind,
}

#[derive(Deserialize)]
struct Encoding {
    sources: Vec<u32>,
    width: usize,
    keys: Vec<u64>,
    values: Vec<f32>,
}

/// A LightGBM threshold that lies one `f32` away when values are short decimals.
#[derive(Deserialize)]
struct DecimalShift {
    feature: u32,
    threshold_bits: u32,
    up: bool,
}

pub(super) fn read(body: &[u8]) -> Result<ModelParts, ModelError> {
    let ((description, rounds), mut rest): ((&str, Vec<Vec<wire::Tree>>), _) =
        postcard::take_from_bytes(body).map_err(damaged)?;
    let stored: Description = serde_json::from_str(description).map_err(damaged)?;
    let fields =
        stored.schema.into_iter().map(|column| Field::new(column.name, column.kind.into()));
    let mut parts = ModelParts {
        rounds: rounds.into_iter().map(wire::each).collect(),
        link: stored.link.into(),
        columns: stored.columns.into(),
        absent: stored.absent.into(),
        origin: stored.origin.into(),
        zero_is_missing: stored.zero_is_missing,
        best_rounds: stored.best_rounds,
        ..ModelParts::new(Schema::new(fields.collect()), stored.objective.into(), stored.intercepts)
    };
    while !rest.is_empty() {
        let (Encoding { sources, width, keys, values }, later) =
            postcard::take_from_bytes(rest).map_err(damaged)?;
        let table = Lookup { width, keys, values, default: Vec::new() };
        parts.derived.push(TargetEncoding { sources, table }.into());
        rest = later;
    }
    parts.exact_thresholds = exact_thresholds(&stored.decimal_shifts);
    Ok(parts)
}

/// The file did not keep LightGBM's `f64` thresholds. These divide `f32` values and short decimals
/// as those did.
fn exact_thresholds(shifts: &[DecimalShift]) -> Vec<(u32, Vec<f64>)> {
    let exact = |shift: &DecimalShift| {
        let threshold = f32::from_bits(shift.threshold_bits);
        if shift.up { short_decimal(threshold) } else { Some(threshold.next_down().into()) }
    };
    let of_feature = |shifts: &[DecimalShift]| {
        let mut own = Vec::from_iter(shifts.iter().filter_map(exact));
        own.sort_unstable_by(f64::total_cmp);
        own.dedup_by_key(|exact| strict_threshold(*exact));
        (shifts[0].feature, own)
    };
    shifts.chunk_by(|a, b| a.feature == b.feature).map(of_feature).collect()
}
