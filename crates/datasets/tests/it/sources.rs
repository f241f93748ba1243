//! Data sets over arrays and folders, and the batches that they make.

use std::fs;
use std::sync::Arc;

use boskage_datasets::dataset::{Arrays, ClassFolder, Dataset, Error, Key};
use boskage_datasets::loader::{Loader, LoaderOptions, Position, Sampler};
use ndarray::{Array3, Axis, array};

use crate::fixtures::{Folder, assert_refused};

#[test]
fn arrays_and_vectors_make_a_tuple_of_batches() {
    let images = Array3::from_shape_fn((3, 2, 2), |(n, y, x)| (4 * n + 2 * y + x) as f32);
    let tokens = vec![vec![1u32], vec![], vec![2, 3]];
    let arrays =
        (images.clone(), array![7i64, 8, 9].into_shared(), tokens, vec![true, false, true]);
    let dataset = Arc::new(Arrays::new(arrays).unwrap());
    assert!(matches!(dataset.get(3, Key::new(0)), Err(Error::Index { index: 3, len: 3 })));
    let loader =
        Loader::new(dataset, LoaderOptions { batch_size: 2, ..Default::default() }).unwrap();
    let batches: Vec<_> = loader.epoch(0).map(Result::unwrap).collect();
    let rows = |rows: &[usize]| images.select(Axis(0), rows);
    assert_eq!(
        batches[0],
        (rows(&[0, 1]), array![7, 8], vec![vec![1], vec![]], array![true, false])
    );
    assert_eq!(batches[1..], [(rows(&[2]), array![9], vec![vec![2, 3]], array![true])]);

    assert_refused(Arrays::new((images, vec![0; 2])), &["[3, 2] rows"]);
}

#[test]
fn a_position_resumes_after_a_round_trip_through_json() {
    let dataset = Arc::new(Arrays::new(Vec::from_iter(0..9u8)).unwrap());
    let options = LoaderOptions { sampler: Sampler::Random, ..Default::default() };
    let loader = Loader::new(dataset, options).unwrap();
    let mut epoch = loader.epoch(3);
    epoch.nth(3);
    let saved = serde_json::to_string(&epoch.position()).unwrap();
    assert_eq!(saved, r#"{"epoch":3,"batch":4}"#);
    let resumed = loader.resume(serde_json::from_str::<Position>(&saved).unwrap());
    assert!(resumed.len() == 5 && resumed.map(Result::unwrap).eq(epoch.map(Result::unwrap)));
}

#[test]
fn a_folders_classes_are_sorted_or_follow_another_folders() {
    let root = Folder::new();
    for name in ["dog/1.txt", "cat/deep/2.TXT", "cat/1.txt", "cat/.3.txt", "docs/a.md", "top.txt"] {
        root.file(name, name);
    }
    let open = |suffix| {
        ClassFolder::new(root.path(""), &[suffix], |path, _| {
            fs::read_to_string(path).map_err(Error::other)
        })
    };
    let samples = |folder: &ClassFolder<String>| {
        Vec::from_iter((0..folder.len()).map(|at| folder.get(at, Key::new(0)).unwrap()))
    };
    let folder = open(".txt").unwrap();
    assert_eq!(folder.classes().unwrap().names, ["cat", "dog"]);
    let labelled = |[cat, dog]: [usize; 2]| {
        [("cat/1.txt".into(), cat), ("cat/deep/2.TXT".into(), cat), ("dog/1.txt".into(), dog)]
    };
    assert_eq!(samples(&folder), labelled([0, 1]));
    let folder = folder.with_classes(&["dog", "bird", "cat"]).unwrap();
    assert_eq!(samples(&folder), labelled([2, 0]));
    assert_refused(folder.with_classes(&["dog", "bird", "cats"]), &["`cat`"]);
    assert_refused(open(".wav"), &["give each class a folder"]);
}

#[test]
fn an_empty_class_keeps_its_number() {
    let root = Folder::new();
    for name in ["__MACOSX/cow/._1.txt", "bee/.gitkeep", "cow/1.txt"] {
        root.file(name, "");
    }
    let folder = ClassFolder::new(root.path(""), &[".txt"], |_, _| Ok(())).unwrap();
    assert_eq!(folder.classes().unwrap().names, ["bee", "cow"]);
    assert_eq!(folder.files(), [(root.path("cow/1.txt"), 1)]);
}
