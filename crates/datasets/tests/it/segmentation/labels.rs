//! From stored labels to classes.

use png::{BitDepth, ColorType};
use serde_json::{Value, json};

use super::folder::png;
use crate::fixtures::{Folder, assert_refused};

fn labels(folder: &Folder, keys: Value) -> Vec<u16> {
    folder.first(keys).unwrap().mask().unwrap().iter().copied().collect()
}

#[test]
fn zero_is_reduced_once_wherever_it_is_asked_for() {
    let folder = Folder::with_labels(&[0, 1, 2, 254, 255]);
    assert_eq!(labels(&folder, json!({})), [0, 1, 2, 254, 255]);
    for (outer, inner) in [(true, false), (false, true), (true, true)] {
        let pipeline = json!([{"type": "LoadAnnotations", "reduce_zero_label": inner}]);
        let keys = json!({"reduce_zero_label": outer, "pipeline": pipeline});
        assert_eq!(labels(&folder, keys), [255, 0, 1, 253, 255]);
    }
}

#[test]
fn wide_labels_stay_wide_and_never_fall_onto_the_ignore_index() {
    let folder = Folder::with_labels(&[0, 256, 65535]);
    assert_eq!(labels(&folder, json!({})), [0, 256, 65535]);
    assert_refused(folder.first(json!({"reduce_zero_label": true})), &["a.png", "`ignore_index`"]);
    let keys = json!({"reduce_zero_label": true, "ignore_index": 65535});
    assert_eq!(labels(&folder, keys), [65535, 255, 65535]);
    let keys = json!({"reduce_zero_label": true, "ignore_index": 0});
    assert_refused(Folder::with_labels(&[0, 1]).first(keys), &["a.png", "`ignore_index`"]);
}

#[test]
fn chosen_classes_are_renumbered_in_one_step_and_the_rest_ignored() {
    let all: Vec<String> = (0..10).map(|class| class.to_string()).collect();
    let chosen = ["0", "1", "2", "3", "4", "5", "8", "9", "7", "6"];
    let keys = json!({"all_classes": all, "classes": chosen});
    assert_eq!(labels(&Folder::with_labels(&[6, 9]), keys), [9, 7]);

    let folder = Folder::with_labels(&[0, 1, 2, 3, 255]);
    folder.file("classes.txt", "c\r\na\r\n");
    let keys = json!({
        "all_classes": ["a", "b", "c"],
        "palette": [[1, 1, 1], [2, 2, 2], [3, 3, 3]],
        "classes": "classes.txt",
        "reduce_zero_label": true,
    });
    assert_eq!(labels(&folder, keys.clone()), [255, 1, 255, 0, 255]);
    let classes = folder.build(keys).unwrap().classes().cloned().unwrap();
    assert_eq!(classes.names, ["c", "a"]);
    assert_eq!(classes.palette.unwrap(), [[3; 3], [1; 3]]);
}

#[test]
fn a_preset_knows_its_classes() {
    let folder = Folder::with_labels(&[0, 15, 20]);
    let voc = |classes| json!({"type": "PascalVOCDataset", "classes": classes});
    assert_eq!(labels(&folder, voc(json!(["person", "background"]))), [1, 0, 255]);
    assert_refused(folder.build(voc(json!(["persons"]))), &["classes: ", "mean `person`?"]);
    assert_refused(folder.build(voc(json!(["cat", "cat"]))), &["`cat` is listed twice"]);
}

#[test]
fn a_label_beyond_the_classes_is_an_error() {
    let folder = Folder::with_labels(&[0, 2, 255]);
    assert_refused(folder.first(json!({"classes": ["a", "b"]})), &["a.png", "the label 2"]);
    assert_eq!(labels(&folder, json!({"classes": ["a", "b", "c"]})), [0, 2, 255]);
}

#[test]
fn colour_masks_need_a_table() {
    let folder = Folder::with_labels(&[0; 4]);
    let pixels = [[9, 0, 0], [9, 0, 0], [0, 0, 0], [7, 7, 7]].concat();
    folder.file("gts/a.png", png(1, 4, ColorType::Rgb, BitDepth::Eight, &pixels));
    assert_refused(folder.first(json!({})), &["a.png", "`mask_colors`"]);
    let table = json!([[0, 0, 0], [9, 0, 0]]);
    assert_refused(folder.first(json!({"mask_colors": table})), &["[7, 7, 7]", "column 3"]);
    let keys = json!({"mask_colors": table, "ignore_color": [7, 7, 7]});
    assert_eq!(labels(&folder, keys), [1, 1, 0, 255]);
}
