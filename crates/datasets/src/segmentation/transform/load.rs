//! The steps that open a sample's files.

use serde::Deserialize;

use super::{Transform, require};
use crate::dataset::{Error, Key, Result};
use crate::segmentation::Sample;
use crate::segmentation::files::SampleFiles;
use crate::segmentation::sample::Geometry;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct LoadImageFromFile {
    to_float32: bool,
    color_type: Option<String>,
    /// Picks among Python's decoders; there is one here.
    #[serde(rename = "imdecode_backend")]
    _backend: String,
}

impl LoadImageFromFile {
    pub fn checked(self) -> Result<Self> {
        let is_colour = self.color_type.as_deref().is_none_or(|name| name == "color");
        require(is_colour, "color_type", "only \"color\" is supported")?;
        Ok(self)
    }
}

impl Transform for LoadImageFromFile {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        sample.load_image(&files(sample, Geometry::Original)?)?;
        if self.to_float32 {
            sample.image_mut()?.floats_mut();
        }
        Ok(())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct LoadAnnotations {
    /// Read by the data set, which relabels in one place.
    pub reduce_zero_label: bool,
    #[serde(rename = "imdecode_backend")]
    _backend: String,
    /// Whether it may follow a resize, as in 1.x, which evaluates against the mask as it is stored.
    #[serde(skip)]
    pub may_follow_resize: bool,
}

impl Transform for LoadAnnotations {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        let allowed = if self.may_follow_resize { Geometry::Rescaled } else { Geometry::Original };
        let files = files(sample, allowed)?;
        sample.mask_is_stored = sample.geometry == Geometry::Rescaled;
        if files.rules.test_mode { Ok(()) } else { sample.load_mask(&files) }
    }
}

fn files(sample: &Sample, allowed: Geometry) -> Result<SampleFiles> {
    match &sample.files {
        None => Err(Error::other("the sample was made in memory and has no files to load")),
        Some(_) if sample.geometry > allowed => {
            Err(Error::other("must come before the steps that resize, crop, flip, rotate or pad"))
        }
        Some(files) => Ok(files.clone()),
    }
}
