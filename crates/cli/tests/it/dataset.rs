//! `boskage dataset check`.

use serde_json::json;

use crate::sandbox::Sandbox;

/// A grey PNG of one row, which serves as an image or as a mask.
fn row_png(levels: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let encoder = png::Encoder::new(&mut file, levels.len() as u32, 1);
    encoder.write_header().unwrap().write_image_data(levels).unwrap();
    file
}

fn three_samples() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["a", "b", "c"] {
        sandbox.write(&format!("{name}_img.png"), row_png(&[9; 4]));
        sandbox.write(&format!("{name}_gt.png"), row_png(&[0, 2, 2, 255]));
    }
    let config = json!({
        "type": "CustomDataset", "classes": ["road", "sky", "car"],
        "img_dir": ".", "img_suffix": "_img.png", "ann_dir": ".", "seg_map_suffix": "_gt.png",
    });
    sandbox.write("config.json", config.to_string());
    sandbox.write("whole.json", json!({"data": {"train": config}}).to_string());
    sandbox
}

#[test]
fn counts_samples_and_pixels() {
    let sandbox = three_samples();
    let expected = json!({
        "samples": 3, "class_pixels": {"0": 3, "2": 6}, "ignored_pixels": 3,
        "classes": ["road", "sky", "car"],
    });
    assert_eq!(sandbox.json("dataset check config.json"), expected);
    assert_eq!(sandbox.json("dataset check whole.json --at data.train"), expected);
    let text = sandbox.ok("dataset check config.json").stdout;
    assert!(text.contains("0.00%  sky") && text.contains("6   50.00%  car"), "{text}");
}

#[test]
fn names_every_bad_mask() {
    let sandbox = three_samples();
    std::fs::remove_file(sandbox.path("a_gt.png")).unwrap();
    sandbox.write("b_gt.png", "junk");
    sandbox.write("c_gt.png", row_png(&[0; 5]));
    let words = ["a_gt.png", "b_gt.png", "c_gt.png: the mask is 5x1", "c_img.png is 4x1", "3 of"];
    sandbox.refuses("dataset check config.json --json", &words);
}

#[test]
fn says_how_to_mend_a_config() {
    let sandbox = three_samples();
    sandbox.write("typo.json", r#"{"type": "CustomDataset", "imgdir": "."}"#);
    sandbox.refuses("dataset check typo.json", &["typo.json", "did you mean `img_dir`?"]);
    sandbox.refuses("dataset check whole.json", &["--at data.train"]);
    sandbox.refuses("dataset check whole.json --at data.val", &["`val`"]);
    std::fs::create_dir_all(sandbox.path("sets/images")).unwrap();
    sandbox.write("sets/a.json", r#"{"type": "CustomDataset", "img_dir": "images"}"#);
    sandbox.refuses("dataset check sets/a.json", &["cannot read images", "run this in sets"]);
}
