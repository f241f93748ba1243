//! Agreement with Pillow's mask indices and with OpenCV's decoding and transforms.

use std::collections::BTreeSet;

use boskage_datasets::dataset::{Key, read_config};
use boskage_datasets::segmentation::build_dataset;

use super::folder::test_data;
use crate::fixtures::{Folder, python};

#[test]
#[ignore = "needs BOSKAGE_PYTHON and BOSKAGE_TEST_DATA"]
fn real_images_match_pillow_and_opencv() {
    let folder = Folder::new();
    python("segmentation/peers.py", &[test_data("segmentation"), folder.path("")]);
    let cases = read_config(folder.path("cases.json")).unwrap();
    assert_eq!(cases.as_array().unwrap().len(), 28);

    for (number, case) in cases.as_array().unwrap().iter().enumerate() {
        let limits = ["most", "mean", "mask_share"].map(|name| case[name].as_f64().unwrap() as f32);
        let read = |outcome: u64, kind: &str| -> Vec<f32> {
            let bytes = std::fs::read(folder.path(&format!("{number}-{outcome}.{kind}"))).unwrap();
            bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
        };
        let dataset = build_dataset(&case["config"]).unwrap();
        let outcomes = case["outcomes"].as_u64().unwrap();
        let mut seen = BTreeSet::new();
        for seed in 0..if outcomes == 1 { 1 } else { 6 } {
            let sample = dataset.get(0, Key::new(seed)).unwrap();
            let image = sample.image().unwrap().to_array().into_raw_vec_and_offset().0;
            let mask: Vec<f32> = sample.mask().into_iter().flatten().map(|&l| l.into()).collect();
            let errors = (0..outcomes).map(|outcome| {
                let [most, mean, _] = differences(&image, &read(outcome, "image"));
                (outcome, [most, mean, differences(&mask, &read(outcome, "mask"))[2]])
            });
            let (nearest, errors) = errors.min_by(|a, b| a.1[1].total_cmp(&b.1[1])).unwrap();
            let within = errors.iter().zip(limits).all(|(&error, limit)| error <= limit);
            assert!(within, "{}: {errors:?} against {limits:?}", case["what"]);
            seen.insert(nearest);
        }
        assert_eq!(seen.len() > 1, outcomes > 1, "{} never changed a pixel", case["what"]);
    }
}

/// The largest difference, the mean one, and the share of values that differ.
fn differences(ours: &[f32], theirs: &[f32]) -> [f32; 3] {
    assert_eq!(ours.len(), theirs.len());
    let (mut most, mut sum, mut count) = (0.0f32, 0.0, 0.0);
    for (a, b) in ours.iter().zip(theirs) {
        most = most.max((a - b).abs());
        (sum, count) = (sum + (a - b).abs(), count + f32::from(a != b));
    }
    let len = ours.len().max(1) as f32;
    [most, sum / len, count / len]
}
