//! Checking a model's parts, and our own file.

use boskage_gbdt_model::{Model, Objective};
use boskage_gbdt_model::{ModelParts, Rule, Split};
use ndarray::array;

use super::{assert_refused, fixture, towns};

#[test]
fn a_version_1_file_still_loads_and_scores_the_same() {
    let model = Model::from_bytes(&fixture("version-1.bsk")).unwrap();
    let x = array![[20.0, 0.0], [40.0, 1.0], [60.0, 2.0], [f32::NAN, f32::NAN]];
    assert_eq!(model.margins(&x).unwrap(), array![[-1.25], [-0.5], [1.125], [-0.875]]);
    assert_eq!(model.parts(), &towns());
}

#[test]
fn saving_replaces_the_file_and_leaves_nothing_else() {
    let (model, folder) = (Model::new(towns()).unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("m.bsk");
    std::fs::write(&path, "an older file").unwrap();
    model.save(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap(), model);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_refused(model.save(folder.path().join("absent/m.bsk")), "absent");
    assert_refused(Model::load(folder.path().join("other.bsk")), "other.bsk");
}

#[test]
fn every_truncation_and_every_flipped_bit_is_noticed() {
    let bytes = Model::new(towns()).unwrap().to_bytes();
    for at in 0..bytes.len() {
        assert_refused(Model::from_bytes(&bytes[..at]), if at < 8 { "not a" } else { "cut short" });
        for bit in 0..8 {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << bit;
            assert!(Model::from_bytes(&flipped).is_err(), "bit {bit} of byte {at}");
        }
    }
    assert_refused(Model::from_bytes(&[&bytes[..], b"\n"].concat()), "damaged");
    assert_refused(Model::from_bytes(&[&bytes[..8], &[3], &bytes[9..]].concat()), "version 3");
}

#[test]
fn files_that_are_no_models_get_a_hint() {
    assert_refused(Model::from_bytes(b""), "empty");
    assert_refused(Model::from_bytes(b"\x80\x04\x95"), "pickle");
    assert_refused(Model::from_bytes(b"booster[0]:\n0:leaf=1"), "use save_model");
    assert_refused(Model::from_bytes(br#"{"name": "tree", "version": "v4"}"#), "with save_model");
}

#[test]
fn malformed_parts_are_refused_with_their_place() {
    fn root(parts: &mut ModelParts) -> &mut Split {
        parts.rounds[1][0].nodes[0].split.as_mut().unwrap()
    }
    let refused = |change: fn(&mut ModelParts), words| {
        let mut parts = towns();
        change(&mut parts);
        assert_refused(Model::new(parts), words);
    };
    refused(|parts| root(parts).right = 1000, "tree 1, node 0: its child is node 1000");
    refused(|parts| root(parts).left = 0, "cycle");
    refused(|parts| root(parts).left = 2, "reached twice");
    refused(|parts| root(parts).feature = 2, "feature 2, but the model has 2");
    refused(|parts| root(parts).rule = Rule::Below(f32::NAN), "not a finite number");
    refused(|parts| root(parts).rule = Rule::OneOf([0].into_iter().collect()), "categories");
    refused(|parts| parts.rounds[0][0].nodes[1].value = f32::INFINITY, "tree 0, node 1");
    refused(|parts| parts.rounds[0][0].nodes[0].split = None, "no path from the root");
    refused(|parts| parts.rounds[0][0].nodes.clear(), "no nodes");
    refused(|parts| parts.rounds[0][0].output = 1, "output 1");
    refused(|parts| parts.objective = Objective::Softmax { classes: 3 }, "1 intercepts");
    refused(|parts| parts.intercepts[0] = f32::NAN, "intercept");
}
