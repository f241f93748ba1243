//! The calls that JavaScript has no use for: files, predictions as `float`, and cells.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use boskage_gbdt_model::Model;
use serde::Serialize;

use crate::boundary::{self, Result, deliver, guard, size, status};
use crate::model::BoskageModel;
use crate::named::{self, NamedRow};
use crate::request::BoskageRequest;
use crate::score::{BoskageSparse, dense, read_request, sparse};

/// One value of a row, under its column's name.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BoskageCell {
    /// The column's name.
    pub name: *const c_char,
    /// A category, a date or a number, which is read as in a file; or NULL, to use `number`.
    pub text: *const c_char,
    /// NaN is a missing value.
    pub number: f64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum TextOrNumber<'a> {
    Text(&'a str),
    Number(f64),
}

/// Reads a model file of Boskage, XGBoost (JSON or UBJSON) or LightGBM (text). NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_load(path: *const c_char) -> *mut BoskageModel {
    guard(null_mut(), || {
        // SAFETY: the header's rule for pointers.
        let path = unsafe { boundary::text("path", path) }?;
        Ok(BoskageModel::into_raw(Model::load(path)?))
    })
}

/// Predicts `count` rows of `columns` numbers each, which lie one after another. NaN is a missing
/// value. `out` gets boskage_model_outputs values for each row. 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_predict_dense(
    model: *const BoskageModel,
    rows: *const f32,
    count: usize,
    columns: usize,
    out: *mut f32,
) -> c_int {
    // SAFETY: the header's rule for pointers.
    status(|| unsafe {
        let model = &boundary::reference("model", model)?.model;
        let rows = dense(model, rows, count, columns)?;
        let predictions = match rows.to_slice() {
            Some(row) if count == 1 => {
                let mut predictions = vec![0.0; model.outputs()];
                model.predict_row(row, &mut predictions)?;
                predictions
            }
            _ => model.predict(rows)?.into_raw_vec_and_offset().0,
        };
        deliver(&predictions, out, predictions.len())
    })
}

/// As boskage_predict_dense, for a sparse matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_predict_sparse(
    model: *const BoskageModel,
    rows: *const BoskageSparse,
    out: *mut f32,
) -> c_int {
    // SAFETY: the header's rule for pointers.
    status(|| unsafe {
        let model = &boundary::reference("model", model)?.model;
        let predictions = model.predict(sparse(model, rows)?)?.into_raw_vec_and_offset().0;
        deliver(&predictions, out, predictions.len())
    })
}

/// Predicts one row by column name, such as {"carrier": "UA", "date": "2024-01-31", "miles": null}.
/// Every input and any offset must be named, and other names are ignored. `out` gets
/// boskage_model_outputs values. 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_predict_json(
    model: *const BoskageModel,
    object: *const c_char,
    out: *mut f32,
) -> c_int {
    // SAFETY: the header's rule for pointers.
    status(|| unsafe {
        let handle = boundary::reference("model", model)?;
        let row = named::json_row(boundary::text("object", object)?)?;
        let mut predictions = vec![0.0; handle.model.outputs()];
        handle.predictions.predict(&row, &mut predictions)?;
        deliver(&predictions, out, predictions.len())
    })
}

/// Computes a quantity for `count` rows of `columns` named cells each, with no JSON to write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_score_cells(
    model: *const BoskageModel,
    request: *const BoskageRequest,
    cells: *const BoskageCell,
    count: usize,
    columns: usize,
    out: *mut f64,
    out_length: usize,
) -> c_int {
    // SAFETY: the header's rule for pointers, which covers those in the cells.
    status(|| unsafe {
        let handle = boundary::reference("model", model)?;
        let (quantity, _) = read_request(&handle.model, request, None)?;
        let cells = boundary::slice("cells", cells, size(count, columns)?)?;
        if columns == 0 {
            return Err("a row needs at least one cell".into());
        }
        let pair = |cell: &BoskageCell| {
            let value = if cell.text.is_null() {
                TextOrNumber::Number(cell.number)
            } else {
                TextOrNumber::Text(boundary::text("text", cell.text)?)
            };
            Ok((boundary::text("name", cell.name)?, value))
        };
        let row =
            |cells: &[BoskageCell]| cells.iter().map(pair).collect::<Result<_>>().map(NamedRow);
        let rows = cells.chunks(columns).map(row).collect::<Result<Vec<_>>>()?;
        deliver(&quantity.of_named(handle, &rows)?, out, out_length)
    })
}
