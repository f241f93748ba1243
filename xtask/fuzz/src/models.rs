//! Model files: ours, XGBoost's and LightGBM's.

use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::{Format, ModelError};
use ndarray::Array2;

use crate::{Target, files, seeds};

pub const TARGETS: &[Target] = &[
    Target { name: "model", seeds: native, run: |bytes| exercise(&sealed(bytes)?) },
    Target { name: "xgboost-json", seeds: || xgboost(true), run: exercise },
    Target { name: "xgboost-ubjson", seeds: || xgboost(false), run: exercise },
    Target { name: "lightgbm", seeds: || seeds(".lightgbm"), run: exercise },
];

pub const FIXTURES: &str = "crates/gbdt-model/tests/it/fixtures";

fn xgboost(as_text: bool) -> Vec<Vec<u8>> {
    let mut models = files(FIXTURES, ".model");
    models.retain(|model| model.starts_with(b"{\"") == as_text);
    models
}

/// The stored files, and the other libraries' models in our format.
fn native() -> Vec<Vec<u8>> {
    let foreign = [xgboost(false), seeds(".lightgbm")].concat();
    let converted = foreign.iter().map(|bytes| Model::from_bytes(bytes).unwrap().to_bytes());
    files(FIXTURES, ".bsk").into_iter().chain(converted).collect()
}

/// Our file with its length and checksum made right, so that the damage reaches what follows.
fn sealed(file: &[u8]) -> Option<Vec<u8>> {
    let (start, body) = (&file.get(..24)?[..12], &file[24..]);
    let (length, checksum) = (body.len() as u64, crc32fast::hash(body));
    Some([start, &length.to_le_bytes(), &checksum.to_le_bytes(), body].concat())
}

fn exercise(bytes: &[u8]) -> Option<()> {
    let model = Model::from_bytes(bytes).ok()?;
    if model.width().saturating_mul(model.outputs()) < 1000 {
        // A large batch is scored by other code than a small one.
        let rows = if crc32fast::hash(bytes).is_multiple_of(8) { 512 } else { 2 };
        let value = |(row, column)| (row * column % 40) as f32;
        let x = Array2::from_shape_fn((rows, model.width()), value);
        match model.predict(&x) {
            // An array holds none of these columns.
            Err(
                ModelError::NeedsText { .. }
                | ModelError::NeedsOffset { .. }
                | ModelError::NeedsExposure { .. },
            ) => {}
            predicted => assert_eq!(predicted.unwrap().nrows(), rows),
        }
        drop((model.scorer().shap(&x), model.dump_tree(0), model.for_decimal_input()));
        drop(model.predict_f64(x.mapv(f64::from)));
        drop((model.predict_intervals(&x, 0.8), model.drift(&x)));
        let cells =
            model.schema().names().zip(["1", "01/02/03", "12:30", "a"].iter().cycle().copied());
        drop(model.row_scorer().predict_pairs(cells, &mut vec![0.0_f32; model.outputs()]));
        drop((model.export(Format::XgboostUbjson), model.export_notes()));
        drop((model.export(Format::Onnx), Format::Onnx.notes(&model)));
        let saved = model.to_bytes();
        assert!(Model::from_bytes(&saved).unwrap().to_bytes() == saved);
    }
    Some(())
}
