//! Reads the body of a version 1 file: in postcard, a JSON description, the trees, and then each
//! target encoding.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{damaged, wire};
use crate::inputs::{short_decimal, strict_threshold};
use crate::{Field, Lookup, ModelError, ModelParts, Rule, Schema, TargetEncoding};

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
        parts.statistics.push(TargetEncoding { sources, table });
        rest = later;
    }
    parts.exact_thresholds = exact_thresholds(&parts, &stored.decimal_shifts);
    Ok(parts)
}

/// The file did not keep LightGBM's `f64` thresholds. These divide `f32` values and short decimals
/// as those did.
fn exact_thresholds(parts: &ModelParts, shifts: &[DecimalShift]) -> Vec<(u32, Vec<f64>)> {
    let shifts = shifts.iter().map(|shift| ((shift.feature, shift.threshold_bits), shift.up));
    let shifts = BTreeMap::from_iter(shifts);
    let mut all = BTreeMap::from_iter(shifts.keys().map(|&(feature, _)| (feature, Vec::new())));
    for split in parts.rounds.iter().flatten().flat_map(|tree| tree.splits()) {
        let (Some(own), &Rule::Below(threshold)) = (all.get_mut(&split.feature), &split.rule)
        else {
            continue;
        };
        let below = f64::from(threshold.next_down());
        let exact = match shifts.get(&(split.feature, threshold.to_bits())) {
            Some(true) => short_decimal(threshold).unwrap_or(below),
            Some(false) => below,
            None => below.midpoint(threshold.into()),
        };
        own.extend(
            (threshold.is_finite() && strict_threshold(exact) == threshold).then_some(exact),
        );
    }
    for own in all.values_mut() {
        own.sort_unstable_by(f64::total_cmp);
        own.dedup();
    }
    all.into_iter().filter(|(_, own)| !own.is_empty()).collect()
}
