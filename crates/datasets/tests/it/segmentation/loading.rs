//! Whole pipelines, through a loader and through `check`.

use boskage_datasets::dataset::{Key, SharedDataset};
use boskage_datasets::loader::{Collate, Loader, LoaderOptions, Sampler};
use boskage_datasets::segmentation::{Sample, Size, build_dataset, check};
use ndarray::{Axis, array, s};
use serde_json::{Value, json};

use super::folder::{gradient, jpeg, suffixed};
use crate::fixtures::{Folder, assert_refused};

pub fn training_pipeline() -> Value {
    json!([
        {"type": "LoadImageFromFile"},
        {"type": "LoadAnnotations"},
        {"type": "Resize", "img_scale": [80, 20], "ratio_range": [0.5, 2.0]},
        {"type": "RandomCrop", "crop_size": [20, 20], "cat_max_ratio": 0.75},
        {"type": "RandomFlip", "prob": 0.5},
        {"type": "RandomRotate", "prob": 0.5, "degree": 20, "center": [9, 9]},
        {"type": "PhotoMetricDistortion", "contrast_range": [0.5, 1.5], "brightness_delta": 32},
        {"type": "Normalize", "mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]},
        {"type": "Pad", "size": [20, 20], "pad_val": 0, "seg_pad_val": 255},
        {"type": "DefaultFormatBundle"},
        {"type": "Collect", "keys": ["img", "gt_semantic_seg"]},
    ])
}

fn in_pairs(dataset: &SharedDataset<Sample>, sampler: Sampler, workers: usize) -> Loader<Sample> {
    let options = LoaderOptions { batch_size: 2, sampler, workers, ..Default::default() };
    Loader::new(dataset.clone(), options).unwrap()
}

#[test]
fn training_batches_depend_on_neither_the_workers_nor_reused_memory() {
    let folder = Folder::pseudo_dataset();
    let dataset = folder.build(suffixed(json!({"pipeline": training_pipeline()}))).unwrap();
    let fresh = in_pairs(&dataset, Sampler::Random, 0);
    let batches = (0..6).flat_map(|epoch| fresh.epoch(epoch));
    let expected: Vec<_> = batches.map(|batch| batch.unwrap().into_arrays()).collect();
    assert_eq!(expected[0].0.shape(), [2, 3, 20, 20]);
    assert_eq!(expected[2].1.as_ref().unwrap().shape(), [1, 1, 20, 20]);
    assert_ne!(expected[0], expected[3]);
    for workers in [0, 1, 3] {
        let loader = in_pairs(&dataset, Sampler::Random, workers);
        let copies = (0..6).flat_map(|epoch| loader.epoch(epoch)).map(|batch| {
            let batch = batch.unwrap();
            (batch.images().to_owned(), batch.masks().map(|masks| masks.to_owned()))
        });
        assert!(copies.eq(expected.iter().cloned()));
    }
}

#[test]
fn smaller_samples_are_padded_to_the_largest_even_in_reused_memory() {
    let sample =
        |labels: &[u16]| Folder::with_labels(labels).first(json!({"ignore_index": 9})).unwrap();
    let spare = Default::default();
    drop(Sample::collate(vec![sample(&[5; 3]); 2], &spare));
    let batch = Sample::collate(vec![sample(&[1]), sample(&[2, 3, 4])], &spare).unwrap();
    assert_eq!(batch.masks().unwrap(), array![[[[1, 9, 9]]], [[[2, 3, 4]]]]);
    assert!(batch.images().slice(s![0, .., .., 1..]).iter().all(|&value| value == 0.0));
    let alone = sample(&[2, 3, 4]).image().unwrap().to_array();
    assert_eq!(batch.images().index_axis(Axis(0), 1), alone);
    assert_eq!(batch.meta()[0].unpadded_size, Size { height: 1, width: 1 });

    let bare = Folder::with_labels(&[1]).first(json!({"test_mode": true})).unwrap();
    assert_refused(Sample::collate(vec![sample(&[1]), bare], &spare), &["a.jpg", "no mask"]);
}

#[test]
fn mmsegmentations_test_pipeline_gives_one_view() {
    let pipeline = json!([
        {"type": "LoadImageFromFile"},
        {"type": "MultiScaleFlipAug", "img_scale": [200, 48], "flip": false, "transforms": [
            {"type": "Resize", "keep_ratio": true},
            {"type": "RandomFlip"},
            {"type": "ImageToTensor", "keys": ["img"]},
            {"type": "Collect", "keys": ["img"]},
        ]},
    ]);
    let sample = Folder::pseudo_dataset().first(suffixed(json!({"pipeline": pipeline}))).unwrap();
    assert_eq!(sample.size().unwrap(), Size { height: 48, width: 80 });
    assert_eq!(sample.meta.original_size, Size { height: 24, width: 40 });
}

#[test]
fn steps_out_of_order_are_errors() {
    let folder = Folder::with_labels(&[1, 2]);
    let flip = json!({"type": "RandomFlip", "prob": 1});
    let late = json!([{"type": "LoadImageFromFile"}, flip, {"type": "LoadAnnotations"}]);
    assert_refused(folder.first(json!({"pipeline": late})), &["LoadAnnotations: must come before"]);
    assert_refused(folder.first(json!({"pipeline": [flip]})), &["LoadImageFromFile"]);
    let dataset = folder.build(json!({"pipeline": [flip]})).unwrap();
    assert!(dataset.get(1, Key::new(0)).is_err());
    assert_refused(check(&*dataset).problems.pop().map_or(Ok(()), Err), &["a.jpg", "RandomFlip"]);
}

#[test]
fn check_and_the_loader_name_every_bad_file() {
    let folder = Folder::pseudo_dataset();
    std::fs::remove_file(folder.path("gts/00000_gt.png")).unwrap();
    folder.file("gts/00001_gt.png", "junk");
    folder.file("imgs/00002_img.jpg", jpeg(&gradient(24, 41), None));
    let config =
        json!({"type": "RepeatDataset", "times": 2, "dataset": folder.config(suffixed(json!({})))});
    let dataset = build_dataset(&config).unwrap();
    let report = check(&*dataset);
    assert_eq!((report.samples, report.problems.len()), (10, 3));
    let expected: [&[&str]; 3] = [
        &["cannot read", "00000_gt.png"],
        &["00001_gt.png", "not a PNG"],
        &["00002_gt.png", "40x24", "00002_img.jpg", "41x24"],
    ];
    for (problem, words) in report.problems.into_iter().zip(expected) {
        assert_refused::<()>(Err(problem), words);
    }
    let loader = in_pairs(&dataset, Sampler::Sequential, 2);
    loader.epoch(0).zip([expected[0], expected[2]]).for_each(|(b, words)| assert_refused(b, words));
}

#[test]
fn check_counts_pixels_after_relabelling_and_before_augmentation() {
    let folder = Folder::with_labels(&[[0; 20].as_slice(), &[3; 37], &[1, 255, 3]].concat());
    let keys = json!({"reduce_zero_label": true, "pipeline": training_pipeline()});
    let config = json!({"type": "RepeatDataset", "times": 10, "dataset": folder.config(keys)});
    let report = check(&*build_dataset(&config).unwrap());
    assert_eq!(report.class_pixels, [(0, 10), (2, 380)].into());
    assert_eq!(report.ignored_pixels, 210);
}
