//! The steps that open a sample's files.

use serde::Deserialize;

use super::{Transform, require};
use crate::dataset::{Error, Key, Result};
use crate::segmentation::Sample;
use crate::segmentation::source::Source;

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
        source(sample)?.load_image(sample)?;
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
    /// Whether it may follow a resize, and then leave the mask at its stored size.
    #[serde(skip)]
    pub may_follow_resize: bool,
}

impl Transform for LoadAnnotations {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        sample.mask_is_stored = sample.moved && self.may_follow_resize;
        let source = source(sample)?;
        if source.rules.test_mode { Ok(()) } else { source.load_mask(sample) }
    }
}

fn source(sample: &Sample) -> Result<Source> {
    match &sample.source {
        None => Err(Error::other("the sample was made in memory and has no files to load")),
        Some(_) if sample.moved && !sample.mask_is_stored => {
            Err(Error::other("must come before the steps that resize, crop, flip, turn or pad"))
        }
        Some(source) => Ok(source.clone()),
    }
}
