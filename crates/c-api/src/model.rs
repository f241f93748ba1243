//! Loading a model, and asking what it takes and gives.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use boskage_gbdt_model::{Field, Kind, Model, RowScorer};

use crate::boundary::{self, Result, c_text, guard, status};

/// A loaded model. It never changes, so threads can share it.
pub struct BoskageModel {
    pub(crate) model: Model,
    pub(crate) predictions: RowScorer,
    pub(crate) margins: RowScorer,
    inputs: Vec<InputNames>,
    outputs: Vec<CString>,
    classes: Vec<CString>,
    offset: Option<CString>,
}

struct InputNames {
    name: CString,
    /// Copied when first asked for, since there can be millions.
    levels: OnceLock<Vec<CString>>,
}

/// What a column holds.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoskageKind {
    /// Numbers.
    Number = 0,
    /// Named categories. In an array, a category is its position among the levels.
    Category = 1,
    /// Categories that are only whole numbers from 0.
    Code = 2,
    /// Dates or moments. In an array, they are days since the input's `origin`.
    Date = 3,
    /// Free text, which only rows by name can hold.
    Text = 4,
}

/// One column that a model needs.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BoskageInput {
    /// Its name. A model that was trained on an array has "0", "1" and so on.
    pub name: *const c_char,
    /// Its position in a row of an array.
    pub column: usize,
    /// How many named categories it has.
    pub levels: usize,
    /// What it holds.
    pub kind: BoskageKind,
    /// The day that an array counts its dates from, in days since 1970-01-01 UTC.
    pub origin: i32,
}

impl BoskageModel {
    pub(crate) fn into_raw(model: Model) -> *mut Self {
        let all = |names: &[String]| names.iter().map(|name| c_text(name)).collect();
        let input = |name| InputNames { name: c_text(name), levels: OnceLock::new() };
        let predictions = model.row_scorer();
        Box::into_raw(Box::new(Self {
            margins: predictions.clone().margins(),
            predictions,
            inputs: model.schema().names().map(input).collect(),
            outputs: all(&model.output_names()),
            classes: all(&model.classes().unwrap_or_default()),
            offset: model.parts().columns.offset.as_deref().map(c_text),
            model,
        }))
    }

    fn field(&self, input: usize) -> Result<&Field> {
        pick("input", self.model.schema().fields(), input)
    }
}

fn pick<'a, T>(what: &str, all: &'a [T], index: usize) -> Result<&'a T> {
    Ok(all.get(index).ok_or_else(|| format!("there is no {what} {index} among {}", all.len()))?)
}

/// Answers a question about a model that the caller holds.
///
/// # Safety
/// `model` is null, or a model that has not been freed.
unsafe fn ask<T>(
    model: *const BoskageModel,
    failed: T,
    question: impl FnOnce(&BoskageModel) -> Result<T>,
) -> T {
    // SAFETY: the caller's promise.
    guard(failed, || question(unsafe { boundary::reference("model", model) }?))
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn boskage_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Reads a model from the contents of a file that boskage_model_load takes. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_from_bytes(
    bytes: *const c_void,
    length: usize,
) -> *mut BoskageModel {
    guard(null_mut(), || {
        // SAFETY: the header's rule for pointers.
        let bytes = unsafe { boundary::slice("bytes", bytes.cast(), length) }?;
        // The other libraries' readers would take the module past 1 MB.
        let is_wasm = cfg!(target_arch = "wasm32");
        let read = if is_wasm { Model::from_native_bytes } else { Model::from_bytes };
        Ok(BoskageModel::into_raw(read(bytes)?))
    })
}

/// Frees a model that no thread is using. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_free(model: *mut BoskageModel) {
    if !model.is_null() {
        // SAFETY: by the header's rule it came from `into_raw`, and has not been freed.
        drop(unsafe { Box::from_raw(model) });
    }
}

/// How many inputs the model has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_inputs(model: *const BoskageModel) -> usize {
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, 0, |model| Ok(model.inputs.len())) }
}

/// How many columns an array must have. That is more than the inputs only if training had over
/// 65,536 numbered columns, of which the model keeps those that it uses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_columns(model: *const BoskageModel) -> usize {
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, 0, |model| Ok(model.model.width())) }
}

/// Describes an input, counted from 0. 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_input(
    model: *const BoskageModel,
    input: usize,
    out: *mut BoskageInput,
) -> c_int {
    status(|| {
        // SAFETY: the header's rule for pointers.
        let model = unsafe { boundary::reference("model", model) }?;
        let field = model.field(input)?;
        let (kind, origin) = match field.kind {
            Kind::Number => (BoskageKind::Number, 0),
            Kind::Category(_) if field.is_free_text() => (BoskageKind::Text, 0),
            Kind::Category(_) => (BoskageKind::Category, 0),
            Kind::Code => (BoskageKind::Code, 0),
            Kind::Timestamp { origin } => (BoskageKind::Date, origin),
        };
        let positions = model.model.parts().positions.as_ref();
        let described = BoskageInput {
            name: model.inputs[input].name.as_ptr(),
            column: positions.map_or(input, |positions| positions.columns[input] as usize),
            levels: field.kind.levels().len(),
            kind,
            origin,
        };
        // SAFETY: as above.
        unsafe { boundary::deliver(&[described], out, 1) }
    })
}

/// The name of one of an input's categories, counted from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_level(
    model: *const BoskageModel,
    input: usize,
    level: usize,
) -> *const c_char {
    let name = |model: &BoskageModel| {
        let levels = model.field(input)?.kind.levels().iter().map(c_text);
        let levels = model.inputs[input].levels.get_or_init(|| levels.collect());
        Ok(pick("level", levels, level)?.as_ptr())
    };
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, null(), name) }
}

/// The name of the offset or exposure column that rows need beside the inputs, or NULL if the
/// model has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_offset(model: *const BoskageModel) -> *const c_char {
    let name = |model: &BoskageModel| Ok(model.offset.as_ref().map_or(null(), |it| it.as_ptr()));
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, null(), name) }
}

/// How many values it predicts for a row: one for each target, quantile or class. Two classes have
/// only one, the probability of the second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_outputs(model: *const BoskageModel) -> usize {
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, 0, |model| Ok(model.outputs.len())) }
}

/// The class, quantile or label that an output is for, counted from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_output_name(
    model: *const BoskageModel,
    output: usize,
) -> *const c_char {
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, null(), |model| Ok(pick("output", &model.outputs, output)?.as_ptr())) }
}

/// How many classes it chooses among; 0 if it is not a classifier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_classes(model: *const BoskageModel) -> usize {
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, 0, |model| Ok(model.classes.len())) }
}

/// The name of a class, counted from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_model_class_name(
    model: *const BoskageModel,
    index: usize,
) -> *const c_char {
    // SAFETY: the header's rule for pointers.
    unsafe { ask(model, null(), |model| Ok(pick("class", &model.classes, index)?.as_ptr())) }
}
