//! Each step of a pipeline, on pixels made in memory.

use std::collections::BTreeSet;

use boskage_datasets::dataset::{Key, Result};
use boskage_datasets::segmentation::transform::{Direction, Transform, Transforms};
use boskage_datasets::segmentation::{Image, Sample, Size};
use ndarray::{Array2, Array3, Axis, array};
use serde::Deserialize;
use serde_json::{Value, json};

use super::folder::merged;
use crate::fixtures::assert_refused;

/// A sample whose blue channel is its labels, with green one higher and red two.
fn sample(labels: &Array2<u16>) -> Sample {
    let shape = (labels.nrows(), labels.ncols(), 3);
    let pixels = Array3::from_shape_fn(shape, |(y, x, c)| (labels[[y, x]] + c as u16) as u8);
    Sample::new("made", Image::from_bytes(pixels.view()).unwrap(), Some(labels.clone())).unwrap()
}

fn try_run(steps: Value, labels: &Array2<u16>, seed: u64) -> Result<Sample> {
    let mut sample = sample(labels);
    Transforms::default().build(&steps)?.apply(&mut sample, Key::new(seed)).map(|()| sample)
}

fn run(step: Value, labels: &Array2<u16>, seed: u64) -> Sample {
    try_run(json!([step]), labels, seed).unwrap()
}

fn blue(sample: &Sample) -> Array2<f32> {
    sample.image().unwrap().to_array().index_axis_move(Axis(0), 0)
}

fn counting(height: usize, width: usize) -> Array2<u16> {
    Array2::from_shape_fn((height, width), |(y, x)| (y * width + x) as u16)
}

/// The heights and widths that a resize makes of 10 rows by 15 columns.
fn resized_sizes(keys: Value) -> BTreeSet<(usize, usize)> {
    let step = merged(json!({"type": "Resize"}), keys);
    (0..60).map(|seed| run(step.clone(), &counting(10, 15), seed).mask().unwrap().dim()).collect()
}

#[test]
fn resize_fits_both_sides_and_rounds_half_up() {
    assert_eq!(resized_sizes(json!({"img_scale": [99, 5]})), [(5, 8)].into());
    assert_eq!(resized_sizes(json!({"img_scale": [20, 21]})), [(14, 21)].into());
    assert_eq!(resized_sizes(json!({"img_scale": [4, 9], "keep_ratio": false})), [(9, 4)].into());
    let too_big = json!([{"type": "Resize", "img_scale": [900_000, 900_000]}]);
    assert_refused(try_run(too_big, &counting(2, 2), 0), &["Resize", "limit"]);
}

#[test]
fn resize_draws_from_a_ratio_a_list_or_a_range() {
    let free = |keys| resized_sizes(merged(json!({"keep_ratio": false}), keys));
    assert_eq!(
        free(json!({"img_scale": [4, 2], "ratio_range": [1, 1.7]})),
        [(2, 4), (2, 5), (3, 6)].into()
    );
    assert_eq!(free(json!({"ratio_range": [2, 2]})), [(20, 30)].into());
    let scales = json!([[8, 2], [9, 3]]);
    assert_eq!(
        free(json!({"img_scale": scales, "multiscale_mode": "value"})),
        [(2, 8), (3, 9)].into()
    );
    assert_eq!(free(json!({"img_scale": scales})), [(2, 8), (2, 9), (3, 8), (3, 9)].into());
}

#[test]
fn the_image_is_bilinear_and_the_mask_nearest_by_either_rule() {
    let resize = |width, keys| {
        let step = json!({"type": "Resize", "img_scale": [width, 1], "keep_ratio": false});
        run(merged(step, keys), &array![[0, 12, 24, 36, 48]], 0)
    };
    assert_eq!(resize(3, json!({})).mask().unwrap(), array![[0, 24, 48]]);
    assert_eq!(resize(3, json!({"nearest": "floor"})).mask().unwrap(), array![[0, 12, 36]]);
    assert_eq!(blue(&resize(3, json!({}))), array![[4.0, 24.0, 44.0]]);
    assert_eq!(
        blue(&resize(10, json!({}))),
        array![[0, 3, 9, 15, 21, 27, 33, 39, 45, 48]].mapv(|v| v as f32)
    );
}

#[test]
fn a_crop_is_uniform_shared_and_never_pads() {
    let step = json!({"type": "RandomCrop", "crop_size": [2, 3]});
    let mut corners = [0u32; 12];
    for seed in 0..400 {
        let cropped = run(step.clone(), &counting(3, 4), seed);
        assert_eq!(cropped.size().unwrap(), Size { height: 2, width: 3 });
        assert_eq!(cropped.mask().unwrap().mapv(f32::from), blue(&cropped));
        corners[usize::from(cropped.mask().unwrap()[[0, 0]])] += 1;
    }
    assert!([0, 1, 4, 5].iter().all(|&corner| corners[corner].abs_diff(100) < 35), "{corners:?}");
    assert_eq!(run(step, &counting(1, 9), 0).size().unwrap(), Size { height: 1, width: 3 });
}

#[test]
fn cat_max_ratio_redraws_ten_times_and_then_takes_what_comes() {
    // Of the 20 windows, one has two classes in equal parts; two more are at the limit of 3 to 1.
    let labels = Array2::from_shape_fn((1, 23), |(_, x)| {
        [1, 2, 255][usize::from(x > 9) + usize::from(x > 15)]
    });
    let step = json!({"type": "RandomCrop", "crop_size": [1, 4], "cat_max_ratio": 0.75});
    let varied =
        |&seed: &u64| run(step.clone(), &labels, seed).mask().unwrap() == array![[1, 1, 2, 2]];
    let expected = 2000.0 * (1.0 - 0.95f64.powi(11));
    let found = (0..2000).filter(varied).count();
    assert!((found as f64 - expected).abs() < 50.0, "{found} against {expected}");
}

#[test]
fn flips_move_both_and_are_recorded() {
    let flip = |keys, seed| run(merged(json!({"type": "RandomFlip"}), keys), &counting(3, 2), seed);
    for (direction, name, expected) in [
        (Direction::Horizontal, "horizontal", array![[1, 0], [3, 2], [5, 4]]),
        (Direction::Vertical, "vertical", array![[4, 5], [2, 3], [0, 1]]),
    ] {
        let flipped = flip(json!({"prob": 1, "direction": name}), 0);
        assert_eq!(flipped.mask().unwrap(), expected);
        assert_eq!(blue(&flipped), expected.mapv(f32::from));
        assert_eq!(flipped.meta.flips, [direction]);
    }
    let flips: usize =
        (0..400).map(|seed| flip(json!({"flip_ratio": 0.25}), seed).meta.flips.len()).sum();
    assert!(flips.abs_diff(100) < 30, "{flips}");
}

#[test]
fn rotation_is_clockwise_and_fills_the_corners() {
    let turn = |keys| merged(json!({"type": "RandomRotate", "prob": 1}), keys);
    let quarter = run(turn(json!({"degree": [90, 90], "auto_bound": true})), &counting(2, 3), 0);
    assert_eq!(quarter.mask().unwrap(), array![[3, 0], [4, 1], [5, 2]]);
    assert_eq!(quarter.mask().unwrap().mapv(f32::from), blue(&quarter));
    let eighth = run(turn(json!({"degree": [45, 45]})), &Array2::from_elem((9, 9), 7), 0);
    assert_eq!([[0, 0], [4, 4]].map(|at| eighth.mask().unwrap()[at]), [255, 7]);
    assert_eq!([[0, 0], [4, 4]].map(|at| blue(&eighth)[at]), [0.0, 7.0]);
    assert_eq!(
        run(turn(json!({"degree": 45, "prob": 0})), &counting(4, 4), 0).mask().unwrap(),
        counting(4, 4)
    );
}

#[test]
fn normalize_reorders_then_scales_and_padding_keeps_its_place_in_the_order() {
    let normalize = json!({"type": "Normalize", "mean": [2, 3, 4], "std": [1, 2, 4]});
    let pad = |width, value| json!({"type": "Pad", "size": [1, width], "pad_val": value});
    let image = |steps| {
        let sample = try_run(steps, &array![[20]], 0).unwrap();
        sample.image().unwrap().to_array().index_axis_move(Axis(1), 0)
    };
    assert_eq!(image(json!([normalize, pad(2, 0)])), array![[20.0, 0.0], [9.0, 0.0], [4.0, 0.0]]);
    assert_eq!(
        image(json!([pad(2, 0), normalize])),
        array![[20.0, -2.0], [9.0, -1.5], [4.0, -1.0]]
    );
    assert_eq!(image(json!([normalize, pad(2, 7), pad(3, 8)])).row(0), array![20.0, 7.0, 8.0]);
    let flip = json!({"type": "RandomFlip", "prob": 1});
    assert_eq!(image(json!([normalize, pad(2, 7), flip])).row(1), array![7.0, 9.0]);
    assert_eq!(image(json!([normalize, normalize])), array![[2.0], [3.0], [4.0]]);
    assert_eq!(
        image(json!([merged(normalize.clone(), json!({"to_rgb": false}))])),
        array![[18.0], [9.0], [4.5]]
    );
    let late = json!([normalize, {"type": "PhotoMetricDistortion"}]);
    assert_refused(try_run(late, &array![[1]], 0), &["PhotoMetricDistortion", "before Normalize"]);
}

#[test]
fn padding_lies_below_and_right() {
    let padded = run(json!({"type": "Pad", "size_divisor": 2}), &array![[1, 2, 3]], 0);
    assert_eq!(padded.mask().unwrap(), array![[1, 2, 3, 255], [255; 4]]);
    assert_eq!(blue(&padded), array![[1.0, 2.0, 3.0, 0.0], [0.0; 4]]);
    assert_eq!(padded.meta.unpadded_size, Size { height: 1, width: 3 });
    let wider =
        run(json!({"type": "Pad", "size": [2, 2], "seg_pad_val": 9}), &array![[1, 2, 3]], 0);
    assert_eq!(wider.mask().unwrap(), array![[1, 2, 3], [9; 3]]);
}

#[derive(Deserialize)]
struct Brighten {
    amount: u8,
}

impl Transform for Brighten {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        sample.image_mut()?.bytes_mut()?.mapv_inplace(|level| level + self.amount);
        Ok(())
    }
}

#[test]
fn a_users_step_registers_like_the_others() {
    let mut transforms = Transforms::default();
    transforms.register("Brighten", Ok::<Brighten, _>).unwrap();
    let mut changed = sample(&array![[1, 2]]);
    let pipeline = transforms.build(&json!([{"type": "Brighten", "amount": 5}])).unwrap();
    pipeline.apply(&mut changed, Key::new(0)).unwrap();
    assert_eq!(blue(&changed), array![[6.0, 7.0]]);
    assert_refused(
        transforms.build(&json!([{"type": "Brighten", "amout": 5}])),
        &["mean `amount`?"],
    );
}

#[test]
fn computing_only_the_cropped_window_changes_nothing() {
    let labels = Array2::from_shape_fn((31, 47), |(y, x)| [0, 0, 90, 255, 0][(y / 9 + x / 20) % 5]);
    let crop = json!({"type": "RandomCrop", "crop_size": [12, 25], "cat_max_ratio": 0.6});
    let nothing = json!({"type": "DefaultFormatBundle"});
    for seed in 0..60 {
        let (ratio, nearest) = (0.3 + seed as f64 / 25.0, ["center", "floor"][seed as usize % 2]);
        let resize = json!({"type": "Resize", "ratio_range": [ratio, ratio], "nearest": nearest});
        let [fused, apart] = [json!([nothing, resize, crop]), json!([resize, nothing, crop])]
            .map(|steps| try_run(steps, &labels, seed).unwrap());
        assert_eq!(
            (fused.mask(), blue(&fused), &fused.meta),
            (apart.mask(), blue(&apart), &apart.meta)
        );
    }
}
