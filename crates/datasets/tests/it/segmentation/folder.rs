//! Scratch folders of images and masks.

use std::path::PathBuf;

use boskage_datasets::dataset::{Key, Result, SharedDataset};
use boskage_datasets::segmentation::{Sample, build_dataset};
use ndarray::{Array2, Array3};
use png::{BitDepth, ColorType};
use serde_json::{Value, json};

use crate::fixtures::{Folder, outside};

impl Folder {
    /// The layout of mmsegmentation's `pseudo_dataset`.
    pub fn pseudo_dataset() -> Self {
        let folder = Self::new();
        for index in 0..5 {
            let labels =
                Array2::from_shape_fn((24, 40), |(y, x)| ((y / 8 + x / 10) % 4 + index) as u16);
            folder.file(&format!("imgs/{index:05}_img.jpg"), jpeg(&gradient(24, 40), None));
            let mask = mask_png(&labels, ColorType::Indexed, BitDepth::Four);
            folder.file(&format!("gts/{index:05}_gt.png"), mask);
        }
        folder.file("splits/train.txt", "00000\n00001\n00002\n00003\n");
        folder.file("splits/val.txt", "00004\n");
        folder
    }

    /// `imgs/a.jpg`, and `gts/a.png` with one row of labels.
    pub fn with_labels(labels: &[u16]) -> Self {
        let folder = Self::new();
        folder.file("imgs/a.jpg", jpeg(&gradient(1, labels.len()), None));
        let labels = Array2::from_shape_vec((1, labels.len()), labels.to_vec()).unwrap();
        folder.file("gts/a.png", mask_png(&labels, ColorType::Grayscale, BitDepth::Sixteen));
        folder
    }

    /// A `CustomDataset` over `imgs` and `gts`, with `keys` on top.
    pub fn config(&self, keys: Value) -> Value {
        let root = self.path("");
        merged(
            json!({"type": "CustomDataset", "data_root": root, "img_dir": "imgs", "ann_dir": "gts"}),
            keys,
        )
    }

    pub fn build(&self, keys: Value) -> Result<SharedDataset<Sample>> {
        build_dataset(&self.config(keys))
    }

    pub fn first(&self, keys: Value) -> Result<Sample> {
        self.build(keys)?.get(0, Key::new(0))
    }
}

pub fn merged(mut object: Value, keys: Value) -> Value {
    object.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    object
}

/// `keys`, with the suffixes that the pseudo data set's files have.
pub fn suffixed(keys: Value) -> Value {
    merged(json!({"img_suffix": "_img.jpg", "seg_map_suffix": "_gt.png"}), keys)
}

/// A file under the folder of real data.
pub fn test_data(name: &str) -> PathBuf {
    outside("BOSKAGE_TEST_DATA").join(name)
}

/// RGB, with red growing to the right and blue downwards.
pub fn gradient(height: usize, width: usize) -> Array3<u8> {
    Array3::from_shape_fn((height, width, 3), |(y, x, channel)| [4 * x, 128, 4 * y][channel] as u8)
}

pub fn jpeg(rgb: &Array3<u8>, orientation: Option<u8>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 98);
    if let Some(value) = orientation {
        // A little-endian TIFF header, then a directory of one entry: tag 0x0112, one short.
        let start = b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
        encoder.add_app_segment(1, [&start[..], &[value], &[0; 7]].concat()).unwrap();
    }
    let (height, width, _) = rgb.dim();
    let colour = jpeg_encoder::ColorType::Rgb;
    encoder.encode(rgb.as_slice().unwrap(), width as u16, height as u16, colour).unwrap();
    file
}

/// A palette is given colours, transparency and gamma that would all spoil the indices.
pub fn png(
    height: usize,
    width: usize,
    colour: ColorType,
    depth: BitDepth,
    rows: &[u8],
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.set_source_gamma(png::ScaledFloat::new(0.3));
    if colour == ColorType::Indexed {
        let entries = (0..=255).rev().take(1 << depth as u8);
        encoder.set_palette(entries.flat_map(|red| [red, 9, 77]).collect::<Vec<u8>>());
        encoder.set_trns(vec![0, 128]);
    }
    encoder.write_header().unwrap().write_image_data(rows).unwrap();
    file
}

pub fn mask_png(labels: &Array2<u16>, colour: ColorType, depth: BitDepth) -> Vec<u8> {
    let mut rows = Vec::new();
    for row in labels.rows() {
        let width = depth as usize;
        let bits: String = row.iter().map(|label| format!("{label:0width$b}")).collect();
        let byte = |bits| u8::from_str_radix(&format!("{:0<8}", str::from_utf8(bits).unwrap()), 2);
        rows.extend(bits.as_bytes().chunks(8).map(|bits| byte(bits).unwrap()));
    }
    png(labels.nrows(), labels.ncols(), colour, depth, &rows)
}
