//! The exported calls, with no C compiler. `tests/real_tables.py` runs them from C and from Node.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "each pointer is a local's")]

use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use boskage_gbdt_model::{Kind, Link, Model, ModelParts, Schema};

use crate::boundary::{boskage_last_error, status};
use crate::model::*;
use crate::native::*;
use crate::request::*;
use crate::score::*;

/// 150 up to an `area` of 80.5, which three rows in four have, and 400 above.
const ROOMS: &[u8] = include_bytes!("../tests/rooms.lightgbm");

struct Loaded(*mut BoskageModel);

impl Drop for Loaded {
    fn drop(&mut self) {
        unsafe { boskage_model_free(self.0) }
    }
}

fn rooms(change: impl FnOnce(&mut ModelParts)) -> Loaded {
    let mut parts = Model::from_bytes(ROOMS).unwrap().into_parts();
    change(&mut parts);
    let bytes = Model::new(parts).unwrap().to_bytes();
    Loaded(unsafe { boskage_model_from_bytes(bytes.as_ptr().cast(), bytes.len()) })
}

fn text(start: *const c_char) -> String {
    unsafe { CStr::from_ptr(start) }.to_str().unwrap().to_owned()
}

#[track_caller]
fn assert_refused(status: c_int, words: &str) {
    let message = text(boskage_last_error());
    assert!(status == -1 && message.contains(words), "{status}: {message:?} lacks {words:?}");
}

fn request(quantity: BoskageQuantity) -> BoskageRequest {
    BoskageRequest { quantity, level: 0.9, offsets: null() }
}

fn sparse(starts: &[usize], indices: &[u32], values: &[f32]) -> BoskageSparse {
    let (count, entries) = (starts.len() - 1, values.len());
    let (starts, indices, values) = (starts.as_ptr(), indices.as_ptr(), values.as_ptr());
    BoskageSparse { count, columns: 2, entries, starts, indices, values }
}

#[test]
fn every_form_of_rows_gives_the_same_values() {
    let Loaded(model) = &rooms(|_| {});
    let matrix = sparse(&[0, 1, 3], &[0, 0, 1], &[2.0, 5.0, 140.0]);
    let json = cr#"[{"rooms": 2, "area": 0, "tags": []}, {"Area": "140", "rooms": null}]"#;
    let cell = |name: &CStr, text, number| BoskageCell { name: name.as_ptr(), text, number };
    let cells = [(null(), 0.0), (c"140".as_ptr(), 0.0)]
        .map(|(text, number)| [cell(c"area", text, number), cell(c"rooms", null(), f64::NAN)]);
    let shap = [0.0, -62.5, 212.5, 0.0, 187.5, 212.5];
    for (quantity, expected) in [(BOSKAGE_PREDICTIONS, &[150.0, 400.0][..]), (BOSKAGE_SHAP, &shap)]
    {
        let (asked, length) = (&request(quantity), expected.len());
        assert_eq!(unsafe { boskage_score_width(*model, quantity) }, length / 2);
        let dense = [2.0, 0.0, 5.0, 140.0];
        let routes: [&dyn Fn(*mut f64) -> c_int; 4] = unsafe {
            [
                &|out| boskage_score_dense(*model, asked, dense.as_ptr(), 2, 2, out, length),
                &|out| boskage_score_sparse(*model, asked, &matrix, out, length),
                &|out| boskage_score_json(*model, asked, json.as_ptr(), out, length),
                &|out| boskage_score_cells(*model, asked, cells.as_ptr().cast(), 2, 2, out, length),
            ]
        };
        for route in routes {
            let mut out = vec![f64::NAN; length];
            assert_eq!((route(out.as_mut_ptr()), &out[..]), (0, expected));
        }
    }
}

#[test]
fn an_array_takes_its_exposures_beside_it() {
    let Loaded(model) = &rooms(|parts| {
        parts.rounds.clear();
        (parts.columns.offset, parts.columns.offset_is_exposure) = (Some("years".into()), true);
        parts.link = Link::Exp;
    });
    let mut out = [0.0];
    let mut score = |offsets| {
        let asked = BoskageRequest { offsets, ..request(BOSKAGE_PREDICTIONS) };
        unsafe { boskage_score_dense(*model, &asked, [1.0; 2].as_ptr(), 1, 2, out.as_mut_ptr(), 1) }
    };
    assert_eq!(text(unsafe { boskage_model_offset(*model) }), "years");
    assert_refused(score(null()), "\"years\"");
    assert_refused(score(&0.0), "above 0");
    assert_eq!(score(&2.5), 0);
    assert!((out[0] - 2.5).abs() < 1e-6, "{out:?}");
}

#[test]
fn a_model_describes_its_inputs() {
    let Loaded(model) = &rooms(|parts| {
        let mut fields = parts.schema.fields().to_vec();
        fields[0].kind = Kind::Category(["few", "ma\0ny"].map(String::from).into());
        parts.schema = Schema::new(fields);
    });
    let mut input = MaybeUninit::uninit();
    unsafe {
        assert_eq!(boskage_model_input(*model, 0, input.as_mut_ptr()), 0);
        let BoskageInput { name, kind, levels, .. } = input.assume_init();
        assert_eq!((text(name).as_str(), kind, levels), ("rooms", BoskageKind::Category, 2));
        assert_eq!(text(boskage_model_level(*model, 0, 1)), "ma\u{fffd}ny");
        assert!(
            boskage_model_level(*model, 1, 0).is_null() && boskage_model_offset(*model).is_null()
        );
        assert_eq!([boskage_model_inputs(*model), boskage_model_classes(*model)], [2, 0]);
    }
}

#[test]
fn misuse_is_an_error_that_leaves_the_output_alone() {
    let (loaded, row, mut outs) = (rooms(|_| {}), [1.0_f32; 3], ([7.0_f32; 2], [7.0_f64; 2]));
    let (model, row, narrow, wide) =
        (loaded.0, row.as_ptr(), outs.0.as_mut_ptr(), outs.1.as_mut_ptr());
    unsafe {
        assert_refused(boskage_predict_dense(null(), row, 1, 2, narrow), "`model` is null");
        assert_refused(boskage_predict_dense(model, null(), 1, 2, narrow), "`rows` is null");
        assert_refused(boskage_predict_dense(model, row, 1, 2, null_mut()), "`out` is null");
        assert_refused(boskage_predict_dense(model, row.byte_add(1), 1, 2, narrow), "not aligned");
        assert_refused(boskage_predict_dense(model, row, 1, 3, narrow), "expects 2");
        assert_refused(boskage_predict_dense(model, row, usize::MAX / 4, 2, narrow), "cannot have");
        assert_eq!(boskage_predict_dense(model, null(), 0, 2, null_mut()), 0);
        let unsorted = sparse(&[0, 2], &[1, 0], &[1.0, 1.0]);
        assert_refused(boskage_predict_sparse(model, &unsorted, narrow), "row 0");

        let json = |quantity, json: &CStr, length| {
            boskage_score_json(model, &request(quantity), json.as_ptr(), wide, length)
        };
        let one = cr#"{"rooms": 2, "area": 3}"#;
        assert_refused(json(0, one, 2), "has 1 values, but `out_length` is 2");
        assert_refused(json(99, one, 1), "no quantity 99");
        assert_refused(json(BOSKAGE_CLASS, one, 1), "not a classifier");
        assert_refused(json(BOSKAGE_INTERVAL, one, 2), "held-out rows");
        assert_refused(json(0, cr#"{"rooms": 2, "area": 3, "area": 4}"#, 1), "twice");
        assert_refused(json(0, c"\xff", 1), "not UTF-8");
        let second_is_bad = cr#"[{"rooms": 2, "area": 3}, {"rooms": 2, "area": "big"}]"#;
        assert_refused(json(0, second_is_bad, 2), "row 1: column \"area\"");
        assert_refused(json(BOSKAGE_SHAP, second_is_bad, 6), "row 1: column \"area\"");

        assert!(boskage_model_from_bytes(ROOMS.as_ptr().cast(), ROOMS.len() / 2).is_null());
        assert!(text(boskage_last_error()).contains("damaged"));
        assert!(boskage_model_load(c"absent.bsk".as_ptr()).is_null());
        assert!(text(boskage_last_error()).starts_with("cannot read absent.bsk: "));
    }
    assert_eq!(outs, ([7.0; 2], [7.0; 2]));
}

#[test]
fn a_panic_becomes_an_error_of_its_own_thread() {
    assert_refused(status(|| panic!("on purpose")), "a bug in Boskage: on purpose");
    assert_eq!(std::thread::spawn(|| text(boskage_last_error())).join().unwrap(), "");
}
