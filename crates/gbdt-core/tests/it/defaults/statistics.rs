//! A model with statistics is scored, explained, stored and exported as any other.

use boskage_gbdt_core::device::conformance::as_sparse;
use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::{Absent, Model};

use ndarray::{Array1, Array2, Axis, array, s};

use super::{Draws, pairs, shops, train};
use crate::common::{ours, rounds, task};

fn crossed() -> Model {
    let model = train(&pairs(Draws { seed: 0, rows: 6000 }), "max_leaves=5 eta=0.7").model;
    assert_eq!(model.parts().derived.last().unwrap().sources(), [0, 1]);
    model
}

/// Rows of codes below `levels` in the two columns that `coded` names, some unseen and some missing.
fn rows(columns: usize, coded: std::ops::Range<usize>, levels: u64) -> Array2<f32> {
    let draws = Draws { seed: 5, rows: 700 };
    let mut rows = Array2::zeros((draws.rows, columns));
    for (mut column, at) in rows.columns_mut().into_iter().zip(0..) {
        let (codes, noise) = (draws.codes(at as u64, levels + 3), draws.noise(at as u64));
        let code = |row: usize| if codes[row] == levels { f32::NAN } else { codes[row] as f32 };
        column.assign(&Array1::from(if coded.contains(&at) { draws.each(code) } else { noise }));
    }
    rows
}

#[test]
fn batches_single_rows_sparse_rows_and_the_saved_file_agree() {
    let (model, rows) = (crossed(), rows(3, 0..2, 40));
    let margins = model.margins(&rows).unwrap();
    assert_eq!(model.margins(rows.slice(s![..3, ..])).unwrap(), margins.slice(s![..3, ..]));
    for (row, &expected) in rows.outer_iter().zip(&margins) {
        let mut margin = [0.0];
        model.margins_row(row.as_slice().unwrap(), &mut margin).unwrap();
        assert_eq!(margin, [expected]);
    }
    let sparse = as_sparse(rows.view(), Absent::Zero);
    assert_eq!(model.margins(&sparse).unwrap(), margins);
    assert_eq!(Model::from_bytes(&model.to_bytes()).unwrap(), model);

    let odd =
        model.margins(&array![[f32::NAN, 3.0, 0.5], [900.0, 3.0, 0.5], [-1.0, 3.0, 0.5]]).unwrap();
    assert!(odd.iter().all(|&margin| margin == odd[[0, 0]]), "an unseen category is missing");
}

#[test]
fn crossed_columns_share_the_credit_and_stop_an_export_by_name() {
    let (model, rows) = (crossed(), rows(3, 0..2, 40));
    let (shap, squares) =
        (model.scorer().shap(&rows).unwrap(), model.scorer().interactions(&rows).unwrap());
    assert_eq!(shap.dim(), (700, 1, 4));
    assert!(
        (shap.sum_axis(Axis(2)) - model.margins(&rows).unwrap()).iter().all(|gap| gap.abs() < 1e-4)
    );
    assert!((squares.sum_axis(Axis(3)) - &shap).iter().all(|gap| gap.abs() < 1e-4));
    let means = model.scorer().mean_abs_shap(&rows).unwrap();
    let gains = Vec::from_iter(model.importance().iter().map(|of| of.total_gain));
    for credit in [means, gains] {
        assert!(
            (credit[0] / credit[1] - 1.0).abs() < 0.2 && credit[2] < credit[0] / 5.0,
            "{credit:?}"
        );
    }
    assert!(model.dump_tree(0).unwrap().contains("mean(user × item) <"));
    let refusal = model.export(Format::XgboostJson).unwrap_err().to_string();
    assert!(refusal.contains("user × item") && refusal.contains("max_crosses=0"), "{refusal}");
}

#[test]
fn an_export_has_sets_for_statistics_and_the_same_margins_and_shap() {
    let table = shops(Draws { seed: 0, rows: 3000 }).build().unwrap();
    let model = task(&table).train(&ours(""), &rounds(10)).unwrap().model;
    let plain = Model::from_bytes(&model.export(Format::XgboostUbjson).unwrap()).unwrap();
    assert_eq!((model.parts().schema.len(), plain.parts().schema.len()), (4, 2));
    let rows = rows(2, 1..2, 300);
    assert_eq!(plain.margins(&rows).unwrap(), model.margins(&rows).unwrap());
    let [ours, theirs] = [&model, &plain].map(|model| model.scorer().interactions(&rows).unwrap());
    assert!((ours - theirs).iter().all(|gap| gap.abs() < 1e-5));
}

#[test]
fn statistics_that_do_not_suit_the_features_are_refused() {
    let sound = crossed().into_parts();
    let (mut too_many, mut shifted) = (sound.clone(), sound);
    too_many.derived.push(too_many.derived[0].clone());
    shifted.derived.pop();
    // Whole numbers may be encoded as categories, but dates may not.
    let mut fields = shifted.schema.fields().to_vec();
    fields[0].kind = boskage_tensor_core::Kind::Timestamp { origin: 0 };
    shifted.schema = boskage_tensor_core::Schema::new(fields);
    for parts in [too_many, shifted] {
        assert!(Model::new(parts).unwrap_err().to_string().contains("does not suit the features"));
    }
}

#[test]
fn a_stored_model_with_statistics_and_a_cross_still_scores_the_same() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../gbdt-model/tests/it/fixtures/version-1-statistics.bsk"
    );
    let model = Model::load(path).unwrap();
    let sources = Vec::from_iter(model.parts().derived.iter().map(|known| known.sources()));
    assert_eq!(sources, [&[0][..], &[1], &[0, 1]]);
    let margins =
        model.margins(&array![[0.0, 0.0], [3.0, 11.0], [7.0, 2.0], [f32::NAN, 2.0]]).unwrap();
    assert_eq!(margins.column(0).to_vec(), [-0.093298405, -0.20150392, -0.84099555, 0.09508163]);
}
