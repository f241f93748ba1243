//! The scoring calls: short ones for predictions as `float`, and general ones for any quantity.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use boskage_gbdt_model::ndarray::ArrayView2;
use boskage_gbdt_model::{CsrView, Model, ModelError};

use crate::boundary::{self, Result, deliver, guard, size, status};
use crate::model::BoskageModel;
use crate::named::{self, NamedRow, TextOrNumber};
use crate::request::{BoskageQuantity, BoskageRequest, Quantity};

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

/// A sparse matrix in compressed rows (CSR). An absent entry is zero or missing, as in training.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BoskageSparse {
    /// The number of rows.
    pub count: usize,
    /// The number of columns, which is boskage_model_columns.
    pub columns: usize,
    /// The number of entries.
    pub entries: usize,
    /// `count + 1` positions from 0 to `entries`: where each row starts, and where the last ends.
    pub starts: *const usize,
    /// Each entry's column, ascending within its row.
    pub indices: *const u32,
    /// Each entry's value.
    pub values: *const f32,
}

fn check_width(model: &Model, found: usize) -> Result<()> {
    let expected = model.width();
    if found == expected {
        Ok(())
    } else {
        Err(ModelError::FeatureCount { expected, found }.into())
    }
}

/// # Safety
/// The header's rule for pointers.
unsafe fn dense<'a, T>(
    model: &Model,
    rows: *const T,
    count: usize,
    columns: usize,
) -> Result<ArrayView2<'a, T>> {
    check_width(model, columns)?;
    // SAFETY: the caller's promise.
    let values = unsafe { boundary::slice("rows", rows, size(count, columns)?) }?;
    Ok(ArrayView2::from_shape((count, columns), values)?)
}

/// # Safety
/// The header's rule for pointers.
unsafe fn sparse<'a>(model: &Model, rows: *const BoskageSparse) -> Result<CsrView<'a>> {
    // SAFETY: the caller's promise, which covers the pointers in the matrix.
    unsafe {
        let rows = boundary::reference("rows", rows)?;
        check_width(model, rows.columns)?;
        let starts = boundary::slice("starts", rows.starts, rows.count.saturating_add(1))?;
        let indices = boundary::slice("indices", rows.indices, rows.entries)?;
        let values = boundary::slice("values", rows.values, rows.entries)?;
        Ok(CsrView::new(starts, indices, values, rows.columns)?)
    }
}

/// The quantity that a request asks for, and any offsets. `count` is `None` for rows by name.
///
/// # Safety
/// The header's rule for pointers.
unsafe fn asked<'a>(
    model: &Model,
    request: *const BoskageRequest,
    count: Option<usize>,
) -> Result<(Quantity, Option<&'a [f64]>)> {
    if request.is_null() {
        return Ok((Quantity::Predictions, None));
    }
    // SAFETY: the caller's promise.
    let request = unsafe { boundary::reference("request", request) }?;
    let offsets = match count {
        _ if request.offsets.is_null() => None,
        // SAFETY: as above.
        Some(count) => Some(unsafe { boundary::slice("offsets", request.offsets, count) }?),
        None => return Err("rows by name hold their own offsets; leave `offsets` null".into()),
    };
    Ok((Quantity::new(model, request.quantity, request.level)?, offsets))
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

/// How many values of a quantity each row has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_score_width(
    model: *const BoskageModel,
    quantity: BoskageQuantity,
) -> usize {
    guard(0, || {
        // SAFETY: the header's rule for pointers.
        let model = &unsafe { boundary::reference("model", model) }?.model;
        Ok(Quantity::new(model, quantity, f64::NAN)?.width(model))
    })
}

/// Computes a quantity for `count` rows of `columns` numbers each. Here and below, `out_length` must
/// be the number of rows times boskage_score_width, and 0 means success. As `double`, inputs and
/// labels such as Unix seconds keep their digits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_score_dense(
    model: *const BoskageModel,
    request: *const BoskageRequest,
    rows: *const f64,
    count: usize,
    columns: usize,
    out: *mut f64,
    out_length: usize,
) -> c_int {
    // SAFETY: the header's rule for pointers.
    status(|| unsafe {
        let model = &boundary::reference("model", model)?.model;
        let rows = dense(model, rows, count, columns)?;
        let (quantity, offsets) = asked(model, request, Some(count))?;
        deliver(&quantity.of_matrix(model, rows, offsets)?, out, out_length)
    })
}

/// Computes a quantity for a sparse matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_score_sparse(
    model: *const BoskageModel,
    request: *const BoskageRequest,
    rows: *const BoskageSparse,
    out: *mut f64,
    out_length: usize,
) -> c_int {
    // SAFETY: the header's rule for pointers.
    status(|| unsafe {
        let model = &boundary::reference("model", model)?.model;
        let rows = sparse(model, rows)?;
        let (quantity, offsets) = asked(model, request, Some(rows.rows()))?;
        deliver(&quantity.of_matrix(model, rows, offsets)?, out, out_length)
    })
}

/// Computes a quantity for a JSON object as boskage_predict_json takes it, or for an array of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_score_json(
    model: *const BoskageModel,
    request: *const BoskageRequest,
    json: *const c_char,
    out: *mut f64,
    out_length: usize,
) -> c_int {
    // SAFETY: the header's rule for pointers.
    status(|| unsafe {
        let handle = boundary::reference("model", model)?;
        let (quantity, _) = asked(&handle.model, request, None)?;
        let rows = named::json_rows(boundary::text("json", json)?)?;
        deliver(&quantity.of_named(handle, &rows)?, out, out_length)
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
        let (quantity, _) = asked(&handle.model, request, None)?;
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
