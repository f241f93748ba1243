//! Images to classify, through the same steps as images to segment.

use std::path::Path;

use serde_json::Value;

use super::transform::{Transform, Transforms};
use super::{Sample, read_image};
use crate::dataset::listing::has_suffix;
use crate::dataset::{ClassFolder, Error, Result};

const DECODED: [&str; 3] = [".jpg", ".jpeg", ".png"];
/// The other images that torchvision lists. Skipping them would lose samples, or whole classes.
const REFUSED: [&str; 6] = [".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp"];

/// The JPEG and PNG files of a folder of classes. Each is loaded and then passes through `steps`,
/// a JSON list of built-in steps. For steps of your own, give [`ClassFolder::new`] a function.
///
/// # Errors
/// When a step is wrong, when a class has an image of another format, or as [`ClassFolder::new`].
pub fn image_folder(root: impl AsRef<Path>, steps: &Value) -> Result<ClassFolder<Sample>> {
    let pipeline = Transforms::default().build(steps)?.without_loading();
    let folder = ClassFolder::new(root, &[&DECODED[..], &REFUSED].concat(), move |path, key| {
        let mut sample = Sample::new(path, read_image(path)?, None)?;
        pipeline.apply(&mut sample, key).map(|()| sample)
    })?;
    match folder.files().iter().find(|(path, _)| REFUSED.iter().any(|end| has_suffix(path, end))) {
        Some((path, _)) => Err(Error::content(
            path,
            "only JPEG and PNG are decoded; convert it, or give `ClassFolder::new` a decoder",
        )),
        None => Ok(folder),
    }
}
