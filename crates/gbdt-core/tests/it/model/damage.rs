//! Seeded mutations of each format: a file either is refused or gives a model that works.

use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::Format;
use boskage_tensor_core::random::Key;
use ndarray::Array2;

use super::imports::LIGHTGBM;
use super::{fixture, towns};

const TOKENS: [&[u8]; 12] =
    [b"-1", b"0", b"1", b"2", b"7", b"99999", b"4294967295", b"1e99", b"NaN", b"\n", b"\xff", b""];

fn mutate(bytes: &[u8], key: Key) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for edit in 0..=key.below(0, 2) {
        let draw = |counter, bound: usize| key.child(edit).below(counter, bound as u64) as usize;
        let at = draw(0, bytes.len());
        // Most edits go to a digit, which leaves a text file well formed and its meaning wrong.
        let digit = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
        match draw(1, 6) {
            0 => bytes[at] = draw(2, 256) as u8,
            1 => bytes[at] ^= 1 << draw(2, 8),
            2 => drop(bytes.drain(at..bytes.len().min(at + draw(2, 30)))),
            _ => drop(bytes.splice(digit..=digit, TOKENS[draw(2, TOKENS.len())].iter().copied())),
        }
    }
    bytes
}

fn survives_mutation(original: &[u8], seal: impl Fn(&mut [u8])) {
    let mut accepted = 0;
    for seed in 0..1200 {
        let mut bytes = mutate(original, Key::new(seed));
        seal(&mut bytes);
        let Ok(model) = Model::from_bytes(&bytes) else { continue };
        accepted += 1;
        if model.schema().len() * model.outputs() < 1000 {
            let shape = (if seed % 8 == 0 { 512 } else { 2 }, model.schema().len());
            let x = Array2::from_shape_fn(shape, |(row, column)| (row * column % 40) as f32);
            assert_eq!(model.predict(&x).unwrap().nrows(), x.nrows());
            drop((model.scorer().shap(&x), model.dump_tree(0), model.for_decimal_input()));
            drop(model.export(Format::XgboostUbjson));
        }
    }
    assert!((20..1100).contains(&accepted), "{accepted} mutants were accepted");
}

#[test]
fn our_file_survives_mutation_behind_a_correct_checksum() {
    survives_mutation(&Model::new(towns()).unwrap().to_bytes(), |bytes| {
        let (length, checksum) = (bytes.len() as u64 - 24, crc32fast::hash(&bytes[24..]));
        bytes[12..20].copy_from_slice(&length.to_le_bytes());
        bytes[20..24].copy_from_slice(&checksum.to_le_bytes());
    });
}

#[test]
fn xgboost_json_survives_mutation() {
    for name in ["1.7.6-categories", "3.2.0-vectors", "3.2.0-dart"] {
        survives_mutation(&fixture(&format!("xgboost-{name}.model")), |_| {});
    }
}

#[test]
fn xgboost_ubjson_survives_mutation() {
    for name in ["2.1.4-vectors", "3.2.0-named"] {
        survives_mutation(&fixture(&format!("xgboost-{name}.model")), |_| {});
    }
}

#[test]
fn lightgbm_text_survives_mutation() {
    let categorical = LIGHTGBM
        .replacen("num_cat=0", "num_cat=1\ncat_boundaries=0 2\ncat_threshold=5 1", 1)
        .replace("12345.6789\ndecision_type=2", "0\ndecision_type=1")
        .replace("[0:20000]", "-1:0:1:2:32");
    for text in [LIGHTGBM, &categorical] {
        Model::from_bytes(text.as_bytes()).unwrap();
        survives_mutation(text.as_bytes(), |_| {});
    }
}
