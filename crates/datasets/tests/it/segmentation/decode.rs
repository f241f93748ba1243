//! Files to pixels.

use boskage_datasets::dataset::Key;
use boskage_datasets::segmentation::{Size, read_image, read_mask};
use ndarray::{Array2, array};
use png::BitDepth::{Eight, Four, One, Sixteen, Two};
use png::ColorType::{Grayscale, GrayscaleAlpha, Indexed, Rgb, Rgba};
use serde_json::json;

use super::folder::{gradient, jpeg, mask_png, png};
use crate::fixtures::{Folder, assert_refused};

#[test]
fn masks_give_their_stored_numbers_at_every_depth_and_width() {
    let folder = Folder::new();
    let narrow = [One, Two, Four, Eight].into_iter().flat_map(|d| [(Indexed, d), (Grayscale, d)]);
    for (colour, depth) in narrow.chain([(Grayscale, Sixteen)]) {
        for width in [1, 3, 8, 13] {
            let label = |(y, x)| Key::new(1).below((y * 99 + x) as u64, 1 << depth as u8) as u16;
            let labels = Array2::from_shape_fn((5, width), label);
            let path = folder.file("m.png", mask_png(&labels, colour, depth));
            assert_eq!(read_mask(path).unwrap(), labels, "{colour:?} {depth:?}");
        }
    }
    let path = folder.file("m.png", png(1, 2, GrayscaleAlpha, Eight, &[3, 0, 4, 255]));
    assert_eq!(read_mask(path).unwrap(), array![[3, 4]]);
}

#[test]
fn an_interlaced_mask_is_put_back_in_order() {
    // Of a 2x2 picture, the passes hold the top left pixel, the top right, and the bottom row.
    let passes = [0, 0x10, 0, 0x20, 0, 0x34];
    let (mut file, mut info) = (Vec::new(), png::Info::with_size(2, 2));
    (info.color_type, info.bit_depth, info.interlaced) = (Grayscale, Four, true);
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    // One stored deflate block in a zlib stream, and its Adler-32.
    let stream = [&[0x78, 1, 1, 6, 0, !6, !0][..], &passes, &[0, 0xea, 0, 0x65]].concat();
    writer.write_chunk(png::chunk::IDAT, &stream).unwrap();
    drop(writer);
    assert_eq!(read_mask(Folder::new().file("m.png", file)).unwrap(), array![[1, 2], [3, 4]]);
}

#[test]
fn images_arrive_as_bgr_whatever_they_are_called() {
    let folder = Folder::new();
    for (colour, depth, pixel, bgr) in [
        (Rgb, Eight, vec![1, 2, 3], [3, 2, 1]),
        (Rgba, Eight, vec![1, 2, 3, 0], [3, 2, 1]),
        (Rgb, Sixteen, vec![1, 9, 2, 9, 3, 9], [3, 2, 1]),
        (Grayscale, Eight, vec![5], [5; 3]),
        (GrayscaleAlpha, Eight, vec![5, 0], [5; 3]),
        (Grayscale, One, vec![0x80], [255; 3]),
        (Indexed, Eight, vec![1], [77, 9, 254]),
    ] {
        let path = folder.file("really-a-png.jpg", png(1, 1, colour, depth, &pixel));
        assert_eq!(read_image(path).unwrap().bytes_mut().unwrap(), ndarray::arr3(&[[bgr]]));
    }
    let rgb = gradient(21, 35);
    let mut image = read_image(folder.file("a.jpg", jpeg(&rgb, None))).unwrap();
    let bgr = image.bytes_mut().unwrap();
    assert_eq!(bgr.dim(), (21, 35, 3));
    assert!(bgr.indexed_iter().all(|((y, x, c), level)| level.abs_diff(rgb[[y, x, 2 - c]]) < 6));
}

#[test]
fn unusable_files_are_refused_by_name() {
    let folder = Folder::new();
    let photo = jpeg(&gradient(64, 64), None);
    assert_refused(read_mask(folder.file("m.png", &photo)), &["m.png", "JPEG"]);
    assert_refused(read_image(folder.file("a.jpg", "")), &["a.jpg", "not a JPEG or PNG"]);
    assert_refused(read_image(folder.file("a.jpg", &photo[..photo.len() - 200])), &["damaged"]);
    let mut layered = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut layered, 90);
    encoder.set_progressive(true);
    let rgb = gradient(64, 64);
    encoder.encode(rgb.as_slice().unwrap(), 64, 64, jpeg_encoder::ColorType::Rgb).unwrap();
    assert!(read_image(folder.file("a.jpg", &layered)).is_ok());
    assert_refused(read_image(folder.file("a.jpg", &layered[..layered.len() - 30])), &["damaged"]);
    let mask = mask_png(&Array2::ones((9, 9)), Grayscale, Eight);
    assert_refused(read_mask(folder.file("m.png", &mask[..mask.len() - 25])), &["damaged"]);

    let frame = photo.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    let mut huge = photo.clone();
    huge[frame + 5..frame + 9].fill(0xf0);
    assert_refused(read_image(folder.file("a.jpg", huge)), &["61680x61680", "limit"]);
    let untidy = [&photo[..frame], &[1; 9], &photo[frame..], b"trailer"].concat();
    let pixels = |file: &[u8]| read_image(folder.file("a.jpg", file)).unwrap().to_array();
    assert_eq!(pixels(&untidy), pixels(&photo));
    assert_eq!(pixels(&photo[..photo.len() - 2]), pixels(&photo));
}

#[test]
fn an_exif_turn_never_parts_an_image_from_its_mask_in_silence() {
    let folder = Folder::new();
    let size = |orientation, (height, width), keys| {
        folder.file("imgs/a.jpg", jpeg(&gradient(8, 16), Some(orientation)));
        folder.file("gts/a.png", mask_png(&Array2::zeros((height, width)), Grayscale, Eight));
        folder.first(keys)?.size()
    };
    let (stored, turned) = (Size { height: 8, width: 16 }, Size { height: 16, width: 8 });
    assert_eq!(size(1, (8, 16), json!({})).unwrap(), stored);
    assert_eq!(size(6, (8, 16), json!({})).unwrap(), stored);
    assert_eq!(size(6, (16, 8), json!({})).unwrap(), turned);
    assert_eq!(size(6, (8, 16), json!({"ann_dir": null})).unwrap(), turned);
    assert_refused(size(3, (8, 16), json!({})), &["a.jpg", "`exif_orientation`"]);
    let top_left_red = |choice| {
        let sample = folder.first(json!({"exif_orientation": choice})).unwrap();
        sample.image().unwrap().to_array()[[2, 0, 0]]
    };
    assert!(top_left_red("ignore") < 6.0 && top_left_red("apply") > 54.0);
}

#[test]
fn no_mutation_of_a_file_panics() {
    let folder = Folder::new();
    let labels = Array2::from_shape_fn((9, 11), |(y, x)| (x * y % 4) as u16);
    let files = [jpeg(&gradient(9, 11), Some(6)), mask_png(&labels, Indexed, Two)];
    let mut refused = 0;
    for key in (0..1000).map(Key::new) {
        let mut file = files[key.below(0, 2) as usize].clone();
        let at = key.below(1, file.len() as u64) as usize;
        match key.below(2, 4) {
            0 => file.truncate(at),
            _ => file[at] ^= 1 << key.below(3, 8),
        }
        let path = folder.file("file", file);
        refused += usize::from(read_image(&path).is_err());
        assert!(read_mask(&path).map_or(true, |mask| mask == labels));
    }
    assert!((300..1000).contains(&refused), "{refused}");
}
