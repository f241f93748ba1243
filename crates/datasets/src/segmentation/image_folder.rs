//! Images to classify, through the same steps as images to segment.

use std::path::Path;

use serde_json::Value;

use super::transform::{Transform, Transforms};
use super::{Sample, read_image};
use crate::dataset::{ClassFolder, Result};

/// The JPEG and PNG files of a folder of classes. Each is loaded and then passes through `steps`,
/// a JSON list of built-in steps. For steps of your own, give [`ClassFolder::new`] a function.
///
/// # Errors
/// When a step is wrong, or as [`ClassFolder::new`].
pub fn image_folder(root: impl AsRef<Path>, steps: &Value) -> Result<ClassFolder<Sample>> {
    let pipeline = Transforms::default().build(steps)?.without_loading();
    ClassFolder::new(root, &[".jpg", ".jpeg", ".png"], move |path, key| {
        let mut sample = Sample::new(path, read_image(path)?, None)?;
        pipeline.apply(&mut sample, key).map(|()| sample)
    })
}
