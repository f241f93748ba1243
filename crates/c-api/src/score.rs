//! The calls that compute any quantity, as `double`.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use boskage_gbdt_model::ndarray::ArrayView2;
use boskage_gbdt_model::{CsrView, Model, ModelError};

use crate::boundary::{self, Result, deliver, guard, size, status};
use crate::model::BoskageModel;
use crate::named;
use crate::request::{BoskageQuantity, BoskageRequest, Quantity};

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
pub unsafe fn dense<'a, T>(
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
pub unsafe fn sparse<'a>(model: &Model, rows: *const BoskageSparse) -> Result<CsrView<'a>> {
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
pub unsafe fn read_request<'a>(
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

/// Computes a quantity for `count` rows of `columns` numbers each. As `double`, inputs and labels
/// such as Unix seconds keep their digits.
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
        let (quantity, offsets) = read_request(model, request, Some(count))?;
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
        let (quantity, offsets) = read_request(model, request, Some(rows.rows()))?;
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
        let (quantity, _) = read_request(&handle.model, request, None)?;
        let rows = named::json_rows(boundary::text("json", json)?)?;
        deliver(&quantity.of_named(handle, &rows)?, out, out_length)
    })
}
