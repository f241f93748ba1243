//! From a config to a list of files.

use std::path::Path;

use boskage_datasets::dataset::{ConcatDataset, Key, SharedDataset, read_config};
use boskage_datasets::segmentation::{Sample, build_dataset, check};
use serde_json::{Value, json};

use super::folder::{merged, suffixed, test_data};
use crate::fixtures::{Folder, assert_refused};

/// The table of mmsegmentation's builder test, first as it is written, with suffixes that name
/// no existing mask, and then with those under which every sample loads.
fn assert_upstream_counts(root: &Path) {
    let (imgs, gts, train, val) = ("imgs/", "gts/", "splits/train.txt", "splits/val.txt");
    let config =
        |keys| merged(json!({"type": "CustomDataset", "pipeline": [], "data_root": root}), keys);
    for (keys, len) in [
        (json!({"img_dir": [imgs, imgs], "ann_dir": [gts, gts]}), 10),
        (json!({"img_dir": imgs, "ann_dir": gts, "split": [train, val]}), 5),
        (json!({"img_dir": imgs, "ann_dir": [gts, gts], "split": [train, val]}), 5),
        (json!({"img_dir": [imgs, imgs], "test_mode": true}), 10),
        (json!({"img_dir": [imgs, imgs], "split": [val, val], "test_mode": true}), 2),
    ] {
        let dataset = build_dataset(&config(keys.clone())).unwrap();
        assert_eq!(dataset.downcast_ref::<ConcatDataset<Sample>>().unwrap().members().len(), 2);
        assert_eq!(dataset.len(), len);
        let report = check(&*build_dataset(&config(suffixed(keys))).unwrap());
        assert!(report.samples == len && report.problems.is_empty(), "{report:?}");
    }
    for (keys, words) in [
        (json!({"img_dir": [imgs, imgs], "ann_dir": [gts, gts, gts]}), "ann_dir: 3 given"),
        (json!({"img_dir": [imgs, imgs], "split": [val, val, val]}), "split: 3 given"),
        (json!({"img_dir": imgs, "ann_dir": [gts, gts], "split": [val, val, val]}), "ann_dir: 2"),
        (json!({"img_dir": [imgs, imgs], "ann_dir": gts}), "ann_dir: 1 given"),
        (json!({"img_dir": imgs, "ann_dir": [gts, gts]}), "ann_dir: a list here needs"),
        (json!({"img_dir": imgs, "split": []}), "split: the list is empty"),
    ] {
        assert_refused(build_dataset(&config(keys)), &[words]);
    }
}

#[test]
fn upstream_counts_hold_on_a_generated_folder() {
    assert_upstream_counts(&Folder::pseudo_dataset().path(""));
}

#[test]
#[ignore = "needs BOSKAGE_TEST_DATA"]
fn upstream_counts_hold_on_the_upstream_fixture() {
    assert_upstream_counts(&test_data("segmentation/pseudo_dataset"));
}

fn names(folder: &Folder, dataset: &SharedDataset<Sample>) -> Vec<String> {
    let root = folder.path("imgs/").display().to_string();
    (0..dataset.len()).map(|index| dataset.name(index).replace(&root, "")).collect()
}

#[test]
fn images_are_found_recursively_and_sorted_without_being_opened() {
    let folder = Folder::new();
    for name in ["b.jpg", "a/z.jpg", "c.JPG", "a.jpg.jpg", "._b.jpg", ".cache/x.jpg", "d.jpg/e.txt"]
    {
        folder.file(&format!("imgs/{name}"), "not an image");
    }
    let dataset = folder.build(json!({})).unwrap();
    assert_eq!(names(&folder, &dataset), ["a/z.jpg", "a.jpg.jpg", "b.jpg", "c.JPG"]);
    let masks_only = folder.build(json!({"pipeline": [{"type": "LoadAnnotations"}]})).unwrap();
    assert_refused(masks_only.get(1, Key::new(0)), &["cannot read", "gts/a.jpg.png"]);
    assert_refused(folder.build(json!({"img_suffix": ".png"})), &["imgs", "z.jpg", "`img_suffix`"]);
    assert_refused(folder.build(json!({"img_dir": "images"})), &["cannot read", "images"]);
}

#[test]
fn split_and_config_files_read_the_same_however_they_were_saved() {
    let folder = Folder::pseudo_dataset();
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [
        b"00003\n00001".to_vec(),
        "\u{feff} 00003 \r\n\r\n\t00001\r\n\r\n".into(),
        b"00003\r00001\r".to_vec(),
        utf16("00003\r\n00001\r\n"),
    ] {
        folder.file("split.txt", text);
        let dataset = folder.build(suffixed(json!({"split": "split.txt"}))).unwrap();
        assert_eq!(names(&folder, &dataset), ["00003_img.jpg", "00001_img.jpg"]);
    }
    folder.file("split.txt", "\n \n");
    assert_refused(folder.build(json!({"split": "split.txt"})), &["split.txt", "no names"]);
    assert_eq!(read_config(folder.file("c.json", utf16("[1]"))).unwrap(), json!([1]));
    assert_refused(read_config(folder.file("c.json", "{\n\"a\": 1,}")), &["c.json", "line 2"]);
}

#[test]
fn absolute_paths_ignore_the_root() {
    let folder = Folder::pseudo_dataset();
    let [imgs, gts, split] = ["imgs", "gts", "splits/val.txt"].map(|name| folder.path(name));
    let keys = json!({"data_root": "elsewhere", "img_dir": imgs, "ann_dir": gts, "split": split});
    assert_eq!(folder.first(suffixed(keys)).unwrap().mask().unwrap()[[0, 0]], 4);
}

#[test]
fn test_mode_loads_no_mask_but_the_original_still_has_it() {
    let folder = Folder::with_labels(&[1, 2]);
    let dataset = folder.build(json!({"test_mode": true})).unwrap();
    assert!(dataset.get(0, Key::new(0)).unwrap().mask().is_none());
    assert!(dataset.original(0).unwrap().mask().is_some());
    assert!(folder.first(json!({"test_mode": true, "ann_dir": "absent"})).is_ok());
}

#[test]
fn a_concatenation_has_its_first_members_classes() {
    let folder = Folder::with_labels(&[0]);
    let first = folder.config(json!({"classes": ["a"], "palette": [[1, 2, 3]]}));
    let dataset = build_dataset(&json!([first, folder.config(json!({"classes": ["b", "c"]}))]));
    let classes = dataset.unwrap().classes().cloned().unwrap();
    assert_eq!((classes.names, classes.palette), (vec!["a".into()], Some(vec![[1, 2, 3]])));
}

#[test]
fn wrong_settings_are_refused_with_their_place() {
    let folder = Folder::with_labels(&[0]);
    assert_refused(folder.build(json!({"anno_dir": "x"})), &["did you mean `ann_dir`?"]);
    assert_refused(folder.build(json!({"img_dir": null})), &["`img_dir` is missing"]);
    for (step, words) in [
        (json!({"type": "RandomFilp"}), ": unknown type `RandomFilp`; did you mean `RandomFlip`?"),
        (json!({"type": "RandomCrop", "cropsize": [1, 1]}), ": unknown key `cropsize`; did you"),
        (json!({"type": "RandomCrop", "crop_size": [0, 1]}), ".crop_size: each side"),
        (json!({"type": "RandomFlip", "prob": 2}), ".prob: must be between 0 and 1"),
        (json!({"type": "RandomFlip", "prob": 1, "direction": "up"}), ".direction: unknown"),
        (json!({"type": "Pad"}), ": give exactly one"),
        (json!({"type": "Pad", "size": [1, 1], "size_divisor": 2}), ": give exactly one"),
        (json!({"type": "Resize"}), ": give `img_scale`"),
        (json!({"type": "Resize", "ratio_range": [2, 1]}), ".ratio_range: must be"),
        (json!({"type": "Normalize", "mean": [0, 0, 0], "std": [1, 0, 1]}), ".std: must be"),
        (json!({"type": "MultiScaleFlipAug", "flip": true, "transforms": []}), ": only one scale"),
    ] {
        let keys = json!({"pipeline": [{"type": "LoadImageFromFile"}, step]});
        assert_refused(folder.build(keys), &[&format!("pipeline[1]{words}")]);
    }
}

#[test]
fn no_mutation_of_a_config_panics() {
    let folder = Folder::pseudo_dataset();
    let pipeline = super::loading::training_pipeline();
    let valid =
        folder.config(suffixed(json!({"pipeline": pipeline, "ignore_index": 255, "split": null})));
    let odd =
        json!([0, -1, 1, 0.5, 1e300, -1e300, 1e-300, u64::MAX, null, true, "", [], [0, 0], {}]);
    let mut built = 0;
    for key in (0..600).map(Key::new) {
        let (mut config, mut depth) = (valid.clone(), 0);
        let mut place = &mut config;
        if key.below(99, 4) > 0 {
            place = &mut place["pipeline"];
        }
        while place.is_array() || place.is_object() {
            let mut inside: Vec<&mut Value> = match place {
                Value::Array(values) => values.iter_mut().collect(),
                other => other.as_object_mut().unwrap().values_mut().collect(),
            };
            depth += 1;
            place = inside.swap_remove(key.below(depth, inside.len() as u64) as usize);
        }
        *place = odd[key.below(0, 14) as usize].clone();
        if let Ok(dataset) = build_dataset(&config) {
            built += usize::from(dataset.get(0, key).is_ok());
        }
    }
    assert!((20..500).contains(&built), "{built}");
}
