//! The configs of mmsegmentation 1.x, and folders of classes.

use std::collections::BTreeSet;
use std::sync::Arc;

use boskage_datasets::dataset::{Key, Result};
use boskage_datasets::loader::{Loader, LoaderOptions};
use boskage_datasets::segmentation::transform::{Transform, Transforms};
use boskage_datasets::segmentation::{
    Batch, Image, Sample, build_dataset, check, image_folder, registry,
};
use ndarray::{array, s};
use serde_json::{Value, json};

use super::folder::{gradient, jpeg, merged, suffixed};
use crate::fixtures::{Folder, assert_refused};

/// As `mmseg1.py` describes a sample.
fn outcome(sample: &Sample) -> String {
    let (image, mask) = (sample.size().unwrap(), sample.mask().unwrap());
    let mut crc = flate2::Crc::new();
    crc.update(&Vec::from_iter(mask.iter().map(|&label| label as u8)));
    format!("{} {} {} {} {}", image.height, image.width, mask.nrows(), mask.ncols(), crc.sum())
}

#[test]
fn configs_give_the_sizes_and_masks_that_mmsegmentation_gives() {
    let folder = Folder::pseudo_dataset();
    let cases: Vec<Value> = serde_json::from_str(include_str!("mmseg1.json")).unwrap();
    assert_eq!(cases.len(), 20);
    for case in cases {
        let mut config = merged(case["config"].clone(), json!({"data_root": folder.path("")}));
        for step in config["pipeline"].as_array_mut().unwrap() {
            if step["type"].as_str().unwrap().contains("Resize") {
                step["nearest"] = "floor".into();
            }
        }
        let dataset = build_dataset(&config).unwrap();
        let theirs: BTreeSet<String> = serde_json::from_value(case["outcomes"].clone()).unwrap();
        let draws =
            (0..8 * theirs.len() as u64).map(|seed| dataset.get(0, Key::new(seed)).unwrap());
        let ours = BTreeSet::from_iter(draws.map(|sample| outcome(&sample)));
        assert_eq!((json!(dataset.len()), ours), (case["len"].clone(), theirs), "{config}");
    }
}

fn config(folder: &Folder, steps: &[Value]) -> Value {
    let pipeline = [&[json!({"type": "LoadImageFromFile", "backend_args": null})], steps].concat();
    suffixed(json!({
        "type": "BaseSegDataset",
        "data_root": folder.path(""),
        "data_prefix": {"img_path": "imgs", "seg_map_path": "gts"},
        "pipeline": pipeline,
    }))
}

fn first_batch(config: &Value) -> Batch {
    let dataset = build_dataset(config).unwrap();
    assert!(check(&*dataset).problems.is_empty());
    let options = LoaderOptions { batch_size: 2, ..Default::default() };
    Loader::new(dataset, options).unwrap().epoch(0).next().unwrap().unwrap()
}

#[test]
fn the_preprocessor_normalises_and_pads_for_training_or_for_evaluation() {
    let folder = Folder::pseudo_dataset();
    let (mask, resize) =
        (json!({"type": "LoadAnnotations"}), json!({"type": "Resize", "scale": [20, 12]}));
    let (mean, std) = ([10, 20, 30], [2, 4, 8]);
    let last = json!({
        "type": "SegDataPreProcessor", "mean": mean, "std": std, "bgr_to_rgb": true,
        "size": [14, 30], "pad_val": 0, "seg_pad_val": 255, "test_cfg": {"size_divisor": 8},
    });
    let training = first_batch(&config(&folder, &[mask.clone(), resize.clone(), last.clone()]));
    let old = [
        mask.clone(),
        json!({"type": "Resize", "img_scale": [20, 12]}),
        json!({"type": "Normalize", "mean": mean, "std": std}),
        json!({"type": "Pad", "size": [14, 30]}),
    ];
    let mut old = config(&folder, &old);
    old["pipeline"][0] = json!({"type": "LoadImageFromFile"});
    let old = first_batch(&old);
    assert_eq!((training.images(), training.masks()), (old.images(), old.masks()));

    let evaluation = first_batch(&config(&folder, &[resize, mask, last]));
    assert_eq!(evaluation.images().dim(), (2, 3, 16, 24));
    assert_eq!(evaluation.masks().unwrap().dim(), (2, 1, 24, 40));
    let unpadded = s![.., .., ..12, ..20];
    assert_eq!(evaluation.images().slice(unpadded), training.images().slice(unpadded));
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_place() {
    let folder = Folder::pseudo_dataset();
    let (mask, resize) =
        (json!({"type": "LoadAnnotations"}), json!({"type": "Resize", "scale": 9}));
    let crop = json!({"type": "RandomCrop", "crop_size": 4});
    let first = |config: Value| build_dataset(&config)?.get(0, Key::new(0));
    assert_refused(
        first(config(&folder, &[resize.clone(), crop.clone(), mask.clone()])),
        &["must come before"],
    );
    assert_refused(
        first(config(&folder, &[resize.clone(), mask, crop])),
        &["RandomCrop", "after a resize"],
    );
    for (step, words) in [
        (json!({"type": "Resize", "scale": 9, "interpolation": "bicubic"}), "`interpolation`"),
        (json!({"type": "Resize", "scale": 9, "ratio_range": [1, 2]}), "use RandomResize"),
        (json!({"type": "RandomResize", "scale": [9, 9]}), ".scale: give one with"),
        (json!({"type": "RandomChoiceResize", "scales": []}), ".scales: the list is empty"),
    ] {
        assert_refused(first(config(&folder, &[step])), &["pipeline[1]", words]);
    }
    for (keys, words) in [
        (json!({"img_dir": "imgs"}), "data_prefix.img_path: means the same as `img_dir`"),
        (json!({"data_prefix": {"img": "imgs"}}), "unknown field `img`"),
        (json!({"indices": [5]}), "indices: must pick some of the 5"),
        (json!({"backend_args": {"backend": "petrel"}}), "`backend_args`"),
    ] {
        assert_refused(
            first(merged(config(&folder, std::slice::from_ref(&resize)), keys)),
            &[words],
        );
    }
}

#[test]
fn a_mask_cannot_follow_a_step_of_your_own_that_moves_pixels() {
    #[derive(serde::Deserialize)]
    struct Mirror {}

    impl Transform for Mirror {
        fn apply(&self, sample: &mut Sample, _: Key) -> Result<()> {
            let image =
                Image::from_bytes(sample.image_mut()?.bytes_mut()?.slice(s![.., ..;-1, ..]));
            sample.replace(image?, None)
        }
    }

    let (folder, mut transforms) = (Folder::pseudo_dataset(), Transforms::default());
    transforms.register("Mirror", Ok::<Mirror, _>).unwrap();
    let steps = ["Mirror", "LoadAnnotations", "PackSegInputs"].map(|name| json!({"type": name}));
    let dataset = registry(transforms).build(&config(&folder, &steps)).unwrap();
    assert_refused(dataset.get(0, Key::new(0)), &["LoadAnnotations", "must come before"]);
}

#[test]
fn a_folder_of_classes_gives_images_and_labels() {
    let folder = Folder::new();
    folder.file("cat/a.JPEG", jpeg(&gradient(24, 40), None));
    folder.file("dog/b.jpg", jpeg(&gradient(30, 16), None));
    folder.file("dog/c.jpg", "not an image");
    let steps = json!([
        {"type": "ResizeShortestEdge", "scale": 12, "max_size": 99},
        {"type": "CenterCrop", "crop_size": 10},
    ]);
    let dataset = Arc::new(image_folder(folder.path(""), &steps).unwrap());
    let loader =
        Loader::new(dataset, LoaderOptions { batch_size: 2, ..Default::default() }).unwrap();
    let mut epoch = loader.epoch(0);
    let (batch, labels) = epoch.next().unwrap().unwrap();
    assert_eq!((batch.images().dim(), labels), ((2, 3, 10, 10), array![0, 1]));
    assert_refused(epoch.next().unwrap(), &["c.jpg", "not a JPEG"]);
}

#[test]
fn a_class_of_images_that_cannot_be_decoded_is_not_left_out() {
    let folder = Folder::new();
    folder.file("cat/a.WEBP", "RIFF");
    folder.file("dog/b.jpg", jpeg(&gradient(30, 16), None));
    assert_refused(image_folder(folder.path(""), &json!([])), &["a.WEBP", "only JPEG and PNG"]);
}
